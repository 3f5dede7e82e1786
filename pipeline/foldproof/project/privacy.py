"""Keeping files that name or show people out of git."""

from pathlib import Path

from foldproof.project.paths import Project
from foldproof.utils.errors import InputError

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
    """Return whether `path` is inside a project that was made with `init --private`."""
    try:
        return Project.find(path).is_private
    except InputError:
        return False
