"""What the formats for detectors share."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from foldproof.benchmark import Benchmark
from foldproof.errors import InputError
from foldproof.export.shared import Copier, copy_file, is_portable, write_decoded, write_groups
from foldproof.names import plain_names
from foldproof.parts import PARTS
from foldproof.predictions.model import write_stamp
from foldproof.tasks.exam import Exam


def with_images(
    benchmark: Benchmark, out: Path, format_name: str
) -> Iterator[tuple[Exam, Path, list[tuple[Any, str]]]]:
    """Fill <fold>/images/<part>/, and give each exam, its fold's folder, and its samples' files."""
    if benchmark.manifest.boxes is None:
        raise InputError(
            f"--format {format_name}: expected a dataset with boxes, found none. Use another."
        )
    names, copier = plain_names(benchmark.manifest.samples.sample_id.tolist()), Copier()
    for fold in benchmark.split.folds:
        places = {}
        for exam in (benchmark.exam(fold, part) for part in PARTS):
            files, ids = [], list(exam.samples)
            for id_, file in zip(ids, benchmark.raw_files(ids), strict=True):
                suffix = file.path.suffix.lower()
                as_it_is = is_portable(file, exam.samples[id_].mode)
                name = names[id_] + (suffix if as_it_is else ".png")
                places[place := f"images/{exam.part}/{name}"] = id_
                write = partial(copy_file if as_it_is else write_decoded, file)
                copier.put(file, out / fold / place, write)
                files.append((exam.samples[id_], name))
            yield exam, out / fold, files
        write_stamp(out / fold, benchmark, fold)
        write_groups(out / fold / "groups.csv", benchmark, places)
