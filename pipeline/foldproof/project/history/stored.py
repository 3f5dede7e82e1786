"""A result as it is stored, in the workspace or in a git revision."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
lazy import dvc.api

from foldproof.project.paths import Project, metrics_of
from foldproof.splits.model import Split
from foldproof.splits.storage import read_split
from foldproof.tasks import TASKS
from foldproof.tasks.base import Task
from foldproof.utils.csv_files import read_csv
from foldproof.utils.errors import CheckError, InputError
from foldproof.utils.files import read_json
from foldproof.utils.hashing import hash_file

_ID_COLUMNS = ("fold", "sample_id", "domain", "group")


@dataclass(frozen=True)
class Result:
    """`rows` are those that the headline is made of."""

    label: str
    metrics: dict[str, Any]
    provenance: dict[str, Any]
    split: Split
    task: Task
    rows: pd.DataFrame
    # Its name, if it comes from the workspace and so may be stale.
    current: str | None = None


def load_result(
    project: Project, benchmark: str, name: str, revision: str | None, label: str
) -> Result:
    with TemporaryDirectory() as scratch:

        def fetch(path: Path) -> Path:
            if revision is not None:
                copy = Path(scratch, path.name)
                copy.write_bytes(_at_revision(project, path, revision))
                return copy
            if not path.is_file():
                raise InputError(
                    f"Expected {path}, found nothing. If a run has failed, earlier metrics are "
                    "stale. `dvc repro` makes the baseline's result, and `score` a named one."
                )
            return path

        folder = project.result(benchmark, name)
        files = {"metrics": fetch(metrics_of(folder))}
        if "headline" not in (metrics := read_json(files["metrics"])):
            raise InputError(f"{label}: expected scores, found a benchmark with no baseline.")
        provenance = read_json(fetch(folder / "provenance.json"))
        files["scores"] = fetch(folder / "scores.csv")
        split = read_split(fetch(project.split(benchmark, metrics["split"]["version"])))
        altered = [kind for kind, path in files.items() if hash_file(path) != provenance[kind]]
        if altered or split.fingerprint != metrics["split"]["fingerprint"]:
            raise CheckError(
                f"{label}: expected the files that provenance.json names, found other "
                f"{' and '.join(altered) or 'split data'}. Score it again."
            )
        rows = read_csv(files["scores"])
    task = TASKS.require(provenance["task"])(None)
    numbers = [name for name in rows if name not in (*_ID_COLUMNS, *task.text_columns)]
    rows = rows.assign(**{name: pd.to_numeric(rows[name]) for name in numbers})
    final = rows[rows.fold.isin(split.final_folds)]
    return Result(
        label,
        metrics,
        provenance,
        split,
        task,
        task.headline_rows(final),
        None if revision else name,
    )


def _at_revision(project: Project, path: Path, revision: str) -> bytes:
    place = path.relative_to(project.root).as_posix()
    command = ["git", "show", "--end-of-options", f"{revision}:./{place}"]
    shown = subprocess.run(command, cwd=project.root, capture_output=True, check=False)
    if shown.returncode == 0:
        return shown.stdout
    # A private project keeps such files in DVC's storage.
    try:
        return dvc.api.read(place, repo=str(project.root.resolve()), rev=revision, mode="rb")
    except Exception:  # DVC raises its own errors, and those of its git and storage libraries
        raise InputError(
            f"Expected {place} in the revision '{revision}', found it neither in git nor in DVC's "
            "storage. Check the revision, commit the result, or run `dvc fetch`."
        ) from None
