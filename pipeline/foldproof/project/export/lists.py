"""`lists`: <fold>/train.txt, val.txt and test.txt, with one path from the raw folder a line."""

from pathlib import Path

from foldproof.project.benchmark import Benchmark
from foldproof.project.export.shared import subsets, write_groups
from foldproof.project.results.saving import write_stamp
from foldproof.utils.files import write_text


def write(benchmark: Benchmark, out: Path) -> None:
    samples = benchmark.manifest.by_id
    # Rows and windows share their file, and go by their ids.
    paths = samples.rel_path if samples.rel_path.is_unique else samples.sample_id
    for subset in subsets(benchmark):
        folder = out / subset.fold_name
        write_text(
            folder / f"{subset.part}.txt", "".join(f"{path}\n" for path in paths[subset.ids])
        )
        if subset.queries:
            lines = "".join(f"{path}\n" for path in paths[subset.fold.queries[subset.part]])
            write_text(folder / f"{subset.part}-queries.txt", lines)
        write_stamp(folder, benchmark, subset.fold_name)
    write_groups(out / "groups.csv", benchmark, dict(zip(paths, paths.index, strict=True)))
