"""What several formats need."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import pandas as pd

from foldproof.project.benchmark import Benchmark
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.csv_files import write_csv
from foldproof.utils.errors import InputError
from foldproof.utils.parts import PARTS


def subsets(benchmark: Benchmark) -> Iterator[FoldSubset]:
    return (benchmark.subset(fold, part) for fold in benchmark.split.folds for part in PARTS)


def refuse_episodes(benchmark: Benchmark, format_name: str) -> None:
    if benchmark.split.has_episodes:
        raise InputError(
            f"--format {format_name}: expected a benchmark of samples, found one of episodes, "
            "which it cannot hold. Use --format csv."
        )


def require_annotation(benchmark: Benchmark, format_name: str, annotation: str) -> None:
    """Raise an error unless the dataset has the annotation that this format is made for."""
    if benchmark.manifest.info.annotation != annotation:
        raise InputError(
            f"--format {format_name}: expected a dataset with {annotation}, found none. Use another."
        )


def write_groups(path: Path, benchmark: Benchmark, places: Mapping[str, str]) -> None:
    """For `foldproof audit --groups`. `places` gives the sample that each exported file is."""
    groups = benchmark.manifest.by_id.group[list(places.values())].tolist()
    write_csv(
        path, pd.DataFrame({"path": list(places), "group": groups, "of": list(places.values())})
    )


class Copier:
    """Folds share one copy through hard links. A link to raw data would let a tool write to it."""

    def __init__(self) -> None:
        self._first: dict[object, Path] = {}

    def put(self, what: object, path: Path, write: Callable[[Path], object]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if (first := self._first.setdefault(what, path)) == path:
            write(path)
            return
        try:
            os.link(first, path)
        except OSError:  # not every file system has hard links
            shutil.copyfile(first, path)
