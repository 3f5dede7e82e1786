"""Loading a stored result, from the workspace or from a git revision."""

import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
lazy import dvc.api

from foldproof.project.paths import Project, metrics_file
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
class StoredResult:
    """One model's scores on a benchmark, with the split and the task that they belong to."""

    # What tables call it: its name, or its revision.
    title: str
    metrics: dict[str, Any]
    provenance: dict[str, Any]
    split: Split
    task: Task
    # The rows of scores.csv from which the headline score is computed.
    rows: pd.DataFrame
    # The result's name if it comes from the workspace, where it may be stale.
    workspace_name: str | None = None

    @property
    def part(self) -> str:
        """Return the part of the split that was scored."""
        return self.metrics.get("result", {}).get("part", "test")

    @property
    def training_size(self) -> int:
        """Return the mean number of training samples in a fold."""
        return self.metrics["split"]["samples_per_fold"]["train"]

    @property
    def leaks(self) -> set[str]:
        """Return the codes of the leaks that the split has and allows."""
        return set(self.metrics["split"]["allowed_leaks"].split(";")) - {""}


def scoring_choices(metrics: dict[str, Any]) -> dict[str, Any]:
    """Return the `scoring` settings that a metrics file records."""
    return {key: value for key, value in metrics["scoring"].items() if key != "fingerprint"}


def load_result(
    project: Project, benchmark: str, name: str, revision: str | None, title: str
) -> StoredResult:
    """Read a result and verify its hashes. Without a `revision`, it comes from the workspace."""
    folder = project.result(benchmark, name)
    with TemporaryDirectory() as scratch:
        fetch = partial(_fetch, project, revision, Path(scratch))
        metrics_path = fetch(metrics_file(folder))
        metrics = read_json(metrics_path)
        if "headline" not in metrics:
            raise InputError(f"{title}: expected scores, found a benchmark with no baseline.")
        provenance = read_json(fetch(folder / "provenance.json"))
        scores_path = fetch(folder / "scores.csv")
        split = read_split(fetch(project.split(benchmark, metrics["split"]["version"])))
        hashed_files = {"metrics": metrics_path, "scores": scores_path}
        altered = [key for key, path in hashed_files.items() if hash_file(path) != provenance[key]]
        if altered or split.fingerprint != metrics["split"]["fingerprint"]:
            raise CheckError(
                f"{title}: expected the files that provenance.json names, found other "
                f"{' and '.join(altered) or 'split data'}. Score it again."
            )
        rows = read_csv(scores_path)
    task = TASKS.require(provenance["task"])(None)
    numeric = [column for column in rows if column not in (*_ID_COLUMNS, *task.text_columns)]
    rows = rows.assign(**{column: pd.to_numeric(rows[column]) for column in numeric})
    rows = task.headline_rows(rows[rows.fold.isin(split.final_folds)])
    workspace_name = None if revision else name
    return StoredResult(title, metrics, provenance, split, task, rows, workspace_name)


def _fetch(project: Project, revision: str | None, scratch: Path, path: Path) -> Path:
    """Return `path` itself, or a copy in `scratch` of what it held at `revision`."""
    if revision is not None:
        copy = scratch / path.name
        copy.write_bytes(_read_at_revision(project, path, revision))
        return copy
    if not path.is_file():
        raise InputError(
            f"Expected {path}, found nothing. If a run has failed, earlier metrics are "
            "stale. `dvc repro` makes the baseline's result, and `score` a named one."
        )
    return path


def _read_at_revision(project: Project, path: Path, revision: str) -> bytes:
    relative = path.relative_to(project.root).as_posix()
    command = ["git", "show", "--end-of-options", f"{revision}:./{relative}"]
    process = subprocess.run(command, cwd=project.root, capture_output=True, check=False)
    if process.returncode == 0:
        return process.stdout
    # A private project keeps such files in DVC's storage.
    try:
        return dvc.api.read(relative, repo=str(project.root.resolve()), rev=revision, mode="rb")
    except Exception:  # DVC raises its own errors, and those of its git and storage libraries
        raise InputError(
            f"Expected {relative} in the revision '{revision}', found it neither in git nor in "
            "DVC's storage. Check the revision, commit the result, or run `dvc fetch`."
        ) from None
