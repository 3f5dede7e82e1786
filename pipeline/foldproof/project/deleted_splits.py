"""Frozen splits that are gone, as git and the last check remember them."""

import subprocess
from pathlib import Path
from typing import Any

from foldproof.project.paths import Project
from foldproof.splits.model import DRAFT, Split
from foldproof.utils.errors import CheckError
from foldproof.utils.files import read_json, write_json


def refuse_deleted(project: Project, benchmark: str) -> None:
    """`git rm` says that a version is meant to go."""
    folder = project.splits(benchmark).relative_to(project.root)
    command = ["git", "ls-files", "--deleted", "--", f"{folder.as_posix()}/v*.json"]
    listed = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=False)
    for path in map(Path, listed.stdout.split()):
        raise CheckError(
            f"Expected the frozen split {project.root / path}, found it gone [split-deleted]. "
            f"Restore it with `git checkout -- {path}`, or give it up with `git rm {path}`."
        )


def known_fingerprint(project: Project, benchmark: str, version: str) -> str | None:
    """Return the fingerprint that `version` has had, which covers a split that git has never seen.

    A private project keeps its splits in DVC's storage, so a clone may lack them. Drawing a new
    version without the earlier ones could move trained samples to test, and is refused.
    """
    known = _recorded_fingerprints(project, benchmark)
    absent = [name for name in known if not project.split(benchmark, name).exists()]
    if project.is_private and (others := [name for name in absent if name != version]):
        raise CheckError(
            f"Expected the frozen split {project.split(benchmark, others[0])}, found it gone "
            f"[split-deleted]. Fetch it with `dvc pull`. To start afresh, remove "
            f"{project.details(benchmark)}."
        )
    return known.get(version)


def record_versions(project: Project, benchmark: str, split: Split) -> None:
    """In a private project, note each frozen split's fingerprint in a file that git tracks."""
    if project.is_private and split.version != DRAFT:
        known = _recorded_fingerprints(project, benchmark) | {split.version: split.fingerprint}
        write_json(project.drawn_versions(benchmark), {"versions": dict(sorted(known.items()))})


def _recorded_fingerprints(project: Project, benchmark: str) -> dict[str, str]:
    def content(path: Path) -> dict[str, Any]:
        return read_json(path) if path.is_file() else {}

    records, known = [content(project.findings(benchmark))], {}
    if project.is_private:
        records.append(content(project.details(benchmark) / "provenance.json").get("split", {}))
        known = content(project.drawn_versions(benchmark)).get("versions", {})
    frozen = (record for record in records if record.get("version", DRAFT) != DRAFT)
    return {record["version"]: record["fingerprint"] for record in frozen} | known
