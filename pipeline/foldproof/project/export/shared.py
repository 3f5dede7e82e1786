"""Checks and writers that several export formats use."""

import os
import shutil
from collections.abc import Callable, Hashable, Iterator, Mapping
from pathlib import Path

import pandas as pd

from foldproof.data.raw_files import RawFile
from foldproof.project.benchmark import Benchmark
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.csv_files import write_csv
from foldproof.utils.errors import InputError
from foldproof.utils.parts import PARTS


def all_subsets(benchmark: Benchmark) -> Iterator[FoldSubset]:
    """Yield each part of each fold."""
    return (benchmark.subset(fold, part) for fold in benchmark.split.folds for part in PARTS)


def files_by_id(benchmark: Benchmark, subset: FoldSubset) -> dict[str, RawFile]:
    """Return the raw file of each sample. One that the part lists twice is there once."""
    ids = list(subset.samples)
    return dict(zip(ids, benchmark.raw_files(ids), strict=True))


def refuse_episodes(benchmark: Benchmark, format_name: str) -> None:
    """Raise an error if the benchmark is few-shot, since this format cannot hold episodes."""
    if benchmark.split.has_episodes:
        raise InputError(
            f"--format {format_name}: expected a benchmark of samples, found one of episodes, "
            "which it cannot hold. Use --format csv."
        )


def require_annotation(benchmark: Benchmark, format_name: str, annotation: str) -> None:
    """Raise an error unless the dataset has the annotation that this format is made for."""
    if benchmark.manifest.info.annotation != annotation:
        raise InputError(
            f"--format {format_name}: expected a dataset with {annotation}, found none. "
            "Use another."
        )


def write_groups(path: Path, benchmark: Benchmark, ids_by_path: Mapping[str, str]) -> None:
    """Write the group and the sample id of each exported file, for `foldproof audit --groups`."""
    ids = list(ids_by_path.values())
    groups = benchmark.manifest.by_id.group[ids].tolist()
    write_csv(path, pd.DataFrame({"path": list(ids_by_path), "group": groups, "of": ids}))


class SharedFileWriter:
    """Writes each file once, and gives the other folds that need it a hard link to that copy.

    The raw file itself is never linked, since a tool could then write to it.
    """

    def __init__(self) -> None:
        self._first_paths: dict[Hashable, Path] = {}

    def write(self, key: Hashable, path: Path, write_file: Callable[[Path], object]) -> None:
        """Create `path` with `write_file`, or as a link if `key` has been written before."""
        path.parent.mkdir(parents=True, exist_ok=True)
        first_path = self._first_paths.setdefault(key, path)
        if first_path == path:
            write_file(path)
            return
        try:
            os.link(first_path, path)
        except OSError:  # not every file system has hard links
            shutil.copyfile(first_path, path)
