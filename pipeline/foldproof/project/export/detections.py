"""What the formats for detectors share."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from foldproof.data.names import plain_names
from foldproof.project.benchmark import Benchmark
from foldproof.project.export.shared import (
    Copier,
    require_annotation,
    write_groups,
)
from foldproof.project.results.saving import write_stamp
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.parts import PARTS


def with_images(
    benchmark: Benchmark, out: Path, format_name: str
) -> Iterator[tuple[FoldSubset, Path, list[tuple[Any, str]]]]:
    """Fill <fold>/images/<part>/, and give each exam, its fold's folder, and its samples' files."""
    require_annotation(benchmark, format_name, "boxes")
    modality = benchmark.manifest.modality
    names, copier = plain_names(benchmark.manifest.samples.sample_id.tolist()), Copier()
    for fold in benchmark.split.folds:
        places = {}
        for subset in (benchmark.subset(fold, part) for part in PARTS):
            files, ids = [], list(subset.samples)
            for id_, file in zip(ids, benchmark.raw_files(ids), strict=True):
                sample = subset.samples[id_]
                name = names[id_] + modality.export_suffix(file, sample, False)
                places[place := f"images/{subset.part}/{name}"] = id_
                write = partial(modality.export_file, file, sample, False)
                copier.put(file, out / fold / place, write)
                files.append((subset.samples[id_], name))
            yield subset, out / fold, files
        write_stamp(out / fold, benchmark, fold)
        write_groups(out / fold / "groups.csv", benchmark, places)
