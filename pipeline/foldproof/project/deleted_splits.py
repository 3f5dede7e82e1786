"""Detecting that a frozen split was deleted, so that its version is not drawn differently."""

import subprocess
from pathlib import Path
from typing import Any

from foldproof.project.paths import Project
from foldproof.splits.model import DRAFT, Split
from foldproof.utils.errors import CheckError
from foldproof.utils.files import read_json, write_json


def refuse_deleted(project: Project, benchmark: str) -> None:
    """Raise a `CheckError` if a frozen split that git tracks is missing from the workspace.

    One that was removed with `git rm` is meant to go, and passes.
    """
    folder = project.splits(benchmark).relative_to(project.root)
    command = ["git", "ls-files", "--deleted", "--", f"{folder.as_posix()}/v*.json"]
    listing = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=False)
    if deleted := listing.stdout.split():
        path = Path(deleted[0])
        raise CheckError(
            f"Expected the frozen split {project.root / path}, found it gone [split-deleted]. "
            f"Restore it with `git checkout -- {path}`, or give it up with `git rm {path}`."
        )


def known_fingerprint(project: Project, benchmark: str, version: str) -> str | None:
    """Return the fingerprint that `version` has had, which covers a split that git has never seen.

    A private project keeps its splits in DVC's storage, so a clone may lack them. Drawing a new
    version without the earlier ones could move trained samples to test, and is refused.
    """
    fingerprints = _recorded_fingerprints(project, benchmark)
    other_splits = [project.split(benchmark, other) for other in fingerprints if other != version]
    missing = [path for path in other_splits if not path.exists()]
    if missing and project.is_private:
        raise CheckError(
            f"Expected the frozen split {missing[0]}, found it gone [split-deleted]. Fetch it "
            f"with `dvc pull`. To start afresh, remove {project.benchmark_results(benchmark)}."
        )
    return fingerprints.get(version)


def record_versions(project: Project, benchmark: str, split: Split) -> None:
    """In a private project, note each frozen split's fingerprint in a file that git tracks."""
    if project.is_private and split.version != DRAFT:
        fingerprints = _recorded_fingerprints(project, benchmark)
        fingerprints[split.version] = split.fingerprint
        versions = dict(sorted(fingerprints.items()))
        write_json(project.drawn_versions(benchmark), {"versions": versions})


def _recorded_fingerprints(project: Project, benchmark: str) -> dict[str, str]:
    """Return the fingerprint of each frozen version that a file under metrics/ mentions."""
    records = [_read_if_present(project.findings(benchmark))]
    drawn_versions = {}
    if project.is_private:
        provenance = _read_if_present(project.benchmark_results(benchmark) / "provenance.json")
        records.append(provenance.get("split", {}))
        drawn_versions = _read_if_present(project.drawn_versions(benchmark)).get("versions", {})
    frozen = (record for record in records if record.get("version", DRAFT) != DRAFT)
    return {record["version"]: record["fingerprint"] for record in frozen} | drawn_versions


def _read_if_present(path: Path) -> dict[str, Any]:
    return read_json(path) if path.is_file() else {}
