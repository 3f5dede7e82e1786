"""Keeping files that name or show people out of git."""

from collections.abc import Iterable
from pathlib import Path

from foldproof.errors import InputError
from foldproof.files import add_lines
from foldproof.project import Project

# DVC ignores an output only once its stage has succeeded, and a failed check lists samples too.
PRIVATE_PATHS = [
    "/data/manifests/",
    "/data/splits/",
    "/metrics/*/findings.json",
    "/metrics/**/scores.csv",
    "/metrics/**/tables/",
    "*.partial",
]


def lies_in_private_project(path: Path) -> bool:
    try:
        return Project.find(path).is_private
    except InputError:
        return False


def ignore_in_git(folder: Path, names: Iterable[str] = ("*",)) -> None:
    """Make git ignore the named files of `folder`, or all of them."""
    add_lines(folder / ".gitignore", [f"/{name}" for name in names])
