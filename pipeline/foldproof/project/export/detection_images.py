"""Exporting the images of a detection benchmark, which COCO and YOLO lay out in the same way."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from foldproof.data.names import plain_file_names
from foldproof.project.benchmark import Benchmark
from foldproof.project.export.shared import (
    SharedFileWriter,
    files_by_id,
    require_annotation,
    write_groups,
)
from foldproof.project.results.saving import write_stamp
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.parts import PARTS


class ExportedPart(NamedTuple):
    """One part of a fold whose images have been written."""

    subset: FoldSubset
    fold_folder: Path
    # The name of each sample's image, by sample id.
    file_names: dict[str, str]


def export_images(benchmark: Benchmark, out: Path, format_name: str) -> Iterator[ExportedPart]:
    """Fill <fold>/images/<part>/, and yield each part so that the caller can write its boxes."""
    require_annotation(benchmark, format_name, "boxes")
    modality = benchmark.manifest.modality
    stems = plain_file_names(benchmark.manifest.samples.sample_id.tolist())
    writer = SharedFileWriter()
    with_mask = False
    for fold in benchmark.split.folds:
        folder = out / fold
        ids_by_path = {}
        for part in PARTS:
            subset = benchmark.subset(fold, part)
            file_names = {}
            for sample_id, file in files_by_id(benchmark, subset).items():
                sample = subset.samples[sample_id]
                file_name = stems[sample_id] + modality.export_suffix(file, sample, with_mask)
                path = f"images/{part}/{file_name}"
                write_image = partial(modality.export_file, file, sample, with_mask)
                writer.write(file, folder / path, write_image)
                file_names[sample_id] = file_name
                ids_by_path[path] = sample_id
            yield ExportedPart(subset, folder, file_names)
        write_stamp(folder, benchmark, fold)
        write_groups(folder / "groups.csv", benchmark, ids_by_path)
