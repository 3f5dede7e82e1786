"""Frozen splits that are gone, as git and the last check remember them."""

import subprocess
from pathlib import Path

from foldproof.errors import CheckError
from foldproof.files import read_json
from foldproof.project import Project
from foldproof.splits.model import DRAFT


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


def checked_fingerprint(project: Project, benchmark: str, version: str) -> str | None:
    """What that version was when it was last checked, which covers one that git has never seen."""
    path = project.findings(benchmark)
    verdict = read_json(path) if path.is_file() and version != DRAFT else {}
    return verdict["fingerprint"] if verdict.get("version") == version else None
