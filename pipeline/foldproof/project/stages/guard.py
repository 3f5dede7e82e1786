"""What keeps a stage right when others run beside it, or its inputs change under it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from foldproof.project.paths import Project
from foldproof.project.stages import DATASET_STAGES
from foldproof.utils.errors import CheckError
from foldproof.utils.files import PARTIAL_SUFFIX
from foldproof.utils.text import format_list, safe_name
from foldproof.utils.yaml_files import read_yaml


@contextmanager
def guarded(project: Project, stage: str, name: str) -> Iterator[None]:
    """DVC records its inputs' hashes after a stage, and so would vouch for what it never read."""
    with _alone(project, name):
        _sweep(project, name)
        before = _inputs(project, stage, name)
        yield
        now = _inputs(project, stage, name)
        if changed := sorted(key for key in {*before, *now} if before.get(key) != now.get(key)):
            raise CheckError(
                f"Expected the inputs of {stage} to stay as they were while it ran, found a change "
                f"in {format_list(changed, 3)}. Run `dvc repro` again."
            )


@contextmanager
def _alone(project: Project, name: str) -> Iterator[None]:
    """Killing DVC leaves its stage running, and DVC's own lock then protects nothing."""
    project.locks.mkdir(parents=True, exist_ok=True)
    lock = FileLock(project.locks / f"{safe_name(name)}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        print(f"Waiting for another run that works on {name}.", flush=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _sweep(project: Project, name: str) -> None:
    """Remove what a killed run has left half-written."""
    details = project.details(name := safe_name(name))
    folders = (project.splits(name), details, project.manifest(name))
    leftovers = [path for folder in folders for path in folder.glob(f".*.[0-9]*{PARTIAL_SUFFIX}")]
    for path in (*leftovers, *details.parent.glob(f".{name}.json.*{PARTIAL_SUFFIX}")):
        if path.is_file():
            path.unlink(missing_ok=True)


def _inputs(project: Project, stage: str, name: str) -> dict[str, Any]:
    section = "datasets" if stage in DATASET_STAGES else "benchmarks"
    entries = read_yaml(project.params).get(section)
    found: dict[str, Any] = {str(project.params): isinstance(entries, dict) and entries.get(name)}
    for root in (project.raw(name), project.curated(name)) if stage in DATASET_STAGES else ():
        for folder, _, names in os.walk(root):
            for path in (f"{folder}/{each}" for each in names):
                with suppress(OSError):
                    found[path] = ((stat := Path(path).stat()).st_size, stat.st_mtime_ns)
    return found
