"""Protecting a stage from other runs, from killed runs, and from inputs that change under it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from foldproof.project.paths import Project
from foldproof.project.stages import DATASET_STAGES
from foldproof.utils.errors import CheckError
from foldproof.utils.files import PARTIAL_SUFFIX
from foldproof.utils.text import format_list, safe_name
from foldproof.utils.yaml_files import read_yaml


@contextmanager
def guarded(project: Project, stage: str, name: str) -> Iterator[None]:
    """Run the body under a lock, and raise a `CheckError` if the stage's inputs change meanwhile.

    DVC hashes the inputs after a stage ends, so it would record ones that the stage never read.
    """
    with _lock(project, name):
        _remove_partial_files(project, name)
        before = _input_states(project, stage, name)
        yield
        after = _input_states(project, stage, name)
        changed = sorted(path for path in {*before, *after} if before.get(path) != after.get(path))
        if changed:
            raise CheckError(
                f"Expected the inputs of {stage} to stay as they were while it ran, found a change "
                f"in {format_list(changed, 3)}. Run `dvc repro` again."
            )


@contextmanager
def _lock(project: Project, name: str) -> Iterator[None]:
    """Wait until no other process works on this dataset or benchmark, and keep others out.

    DVC's own lock is not enough, since killing DVC leaves its stage running.
    """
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


def _remove_partial_files(project: Project, name: str) -> None:
    """Remove the files that a killed run has left half-written."""
    name = safe_name(name)
    details = project.benchmark_results(name)
    folders = (project.splits(name), details, project.manifest(name))
    leftovers = [path for folder in folders for path in folder.glob(f".*.[0-9]*{PARTIAL_SUFFIX}")]
    leftovers += details.parent.glob(f".{name}.json.*{PARTIAL_SUFFIX}")
    for path in leftovers:
        if path.is_file():
            path.unlink(missing_ok=True)


def _input_states(project: Project, stage: str, name: str) -> dict[str, object]:
    """Return, for the path of each input, a value that changes when the input does.

    For params.yaml it is the stage's entry. For a raw or curated file it is the size and time.
    """
    is_dataset_stage = stage in DATASET_STAGES
    entries = read_yaml(project.params).get("datasets" if is_dataset_stage else "benchmarks")
    entry = entries.get(name) if isinstance(entries, dict) else None
    states: dict[str, object] = {str(project.params): entry}
    if is_dataset_stage:
        states |= _sizes_and_times(project.raw(name)) | _sizes_and_times(project.curated(name))
    return states


def _sizes_and_times(root: Path) -> dict[str, tuple[int, int]]:
    states = {}
    for folder, _, file_names in os.walk(root):
        for file_name in file_names:
            path = f"{folder}/{file_name}"
            with suppress(OSError):
                stat = Path(path).stat()
                states[path] = (stat.st_size, stat.st_mtime_ns)
    return states
