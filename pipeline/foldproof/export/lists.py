"""`lists`: <fold>/train.txt, val.txt and test.txt, with one path from the raw folder a line."""

from pathlib import Path

from foldproof.benchmark import Benchmark
from foldproof.export.shared import exams, write_groups
from foldproof.files import write_text
from foldproof.predictions.model import write_stamp


def write(benchmark: Benchmark, out: Path) -> None:
    samples = benchmark.manifest.by_id
    # Rows and windows share their file, and go by their ids.
    paths = samples.rel_path if samples.rel_path.is_unique else samples.sample_id
    for exam in exams(benchmark):
        folder = out / exam.fold_name
        write_text(folder / f"{exam.part}.txt", "".join(f"{path}\n" for path in paths[exam.ids]))
        if exam.queries:
            lines = "".join(f"{path}\n" for path in paths[exam.fold.queries[exam.part]])
            write_text(folder / f"{exam.part}-queries.txt", lines)
        write_stamp(folder, benchmark, exam.fold_name)
    write_groups(out / "groups.csv", benchmark, dict(zip(paths, paths.index, strict=True)))
