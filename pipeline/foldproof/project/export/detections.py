"""What the formats for detectors share."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from foldproof.data.names import plain_names
from foldproof.project.benchmark import Benchmark
from foldproof.project.export.shared import (
    Copier,
    copy_file,
    is_portable,
    write_decoded,
    write_groups,
)
from foldproof.project.results.saving import write_stamp
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError
from foldproof.utils.parts import PARTS


def with_images(
    benchmark: Benchmark, out: Path, format_name: str
) -> Iterator[tuple[FoldSubset, Path, list[tuple[Any, str]]]]:
    """Fill <fold>/images/<part>/, and give each exam, its fold's folder, and its samples' files."""
    if benchmark.manifest.boxes is None:
        raise InputError(
            f"--format {format_name}: expected a dataset with boxes, found none. Use another."
        )
    names, copier = plain_names(benchmark.manifest.samples.sample_id.tolist()), Copier()
    for fold in benchmark.split.folds:
        places = {}
        for subset in (benchmark.subset(fold, part) for part in PARTS):
            files, ids = [], list(subset.samples)
            for id_, file in zip(ids, benchmark.raw_files(ids), strict=True):
                suffix = file.path.suffix.lower()
                as_it_is = is_portable(file, subset.samples[id_].mode)
                name = names[id_] + (suffix if as_it_is else ".png")
                places[place := f"images/{subset.part}/{name}"] = id_
                write = partial(copy_file if as_it_is else write_decoded, file)
                copier.put(file, out / fold / place, write)
                files.append((subset.samples[id_], name))
            yield subset, out / fold, files
        write_stamp(out / fold, benchmark, fold)
        write_groups(out / fold / "groups.csv", benchmark, places)
