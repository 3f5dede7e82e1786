"""The `lists` format: <fold>/train.txt, val.txt and test.txt, with one raw path on each line."""

from collections.abc import Iterable
from pathlib import Path

from foldproof.project.benchmark import Benchmark
from foldproof.project.export.shared import all_subsets, write_groups
from foldproof.project.results.saving import write_stamp
from foldproof.utils.files import write_text


def write(benchmark: Benchmark, out: Path) -> None:
    samples = benchmark.manifest.by_id
    # The rows of a table and the windows of a signal share a file, so they are listed by id.
    paths = samples.rel_path if samples.rel_path.is_unique else samples.sample_id
    for subset in all_subsets(benchmark):
        folder = out / subset.fold_name
        _write_lines(folder / f"{subset.part}.txt", paths[subset.ids])
        if subset.queries:
            query_ids = subset.fold.queries[subset.part]
            _write_lines(folder / f"{subset.part}-queries.txt", paths[query_ids])
        write_stamp(folder, benchmark, subset.fold_name)
    write_groups(out / "groups.csv", benchmark, dict(zip(paths, paths.index, strict=True)))


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))
