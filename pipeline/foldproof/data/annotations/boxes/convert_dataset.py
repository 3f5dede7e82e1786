"""Convert the raw boxes of a whole dataset into the rows of boxes.csv."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from foldproof.data.annotations.boxes import BOX_COLUMNS, ImageBoxes
from foldproof.data.annotations.boxes.placement import REPEATED, PlacedBoxes, place_boxes
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.modalities.image.decode import read_orientation
from foldproof.utils.errors import UnreadableError
from foldproof.utils.hashing import hash_file, hash_value
from foldproof.utils.parallel import map_chunks

NO_ANNOTATION = "no annotation"
# An id of this many hexadecimal digits is exact in JSON readers that know only floats.
_COCO_ID_DIGITS = 12


class _Job(NamedTuple):
    """One image whose boxes are to be placed. `frame` is its source's `box_frame`."""

    rel_path: str
    boxes: ImageBoxes
    frame: str | None


class _Box(NamedTuple):
    """A row of boxes.csv, without its sample id."""

    class_id: int
    x_min: float
    y_min: float
    x_max: float
    y_max: float
    area: float
    crowd: int
    difficult: int


def convert_boxes(labels: LabelledSamples, settings: DatasetSettings, raw: Path) -> LabelledSamples:
    """Return `labels` with the table of boxes, and the hashes of each sample's annotation.

    An image whose boxes cannot be trusted is excluded. One without objects is kept.
    """
    samples = labels.samples.set_index("sample_id")
    class_names = labels.classes.canonical_name
    class_ids = {
        spelling: row.class_id
        for row in labels.classes.itertuples()
        for spelling in (*row.aliases.split(";"), row.canonical_name)
    }
    is_usable = (samples.err == "") & (samples.excluded == "")
    samples.loc[is_usable & samples.annotation_data.isna(), "excluded"] = NO_ANNOTATION
    annotated = samples[is_usable & samples.annotation_data.notna()]
    placements = _place_in_parallel(annotated, settings, raw)

    rows = []
    boxes_shas = {}
    ids_by_problem = defaultdict(list)
    for sample_id, raw_boxes, placed in zip(
        annotated.index, annotated.annotation_data, placements, strict=True
    ):
        boxes = _table_rows(raw_boxes, placed, class_ids)
        # The hash is of the boxes as annotated, with any repeats, and with names for class ids.
        boxes_shas[sample_id] = hash_value([(class_names[box.class_id], *box[1:]) for box in boxes])
        distinct = _drop_repeats(boxes)
        rows += [(sample_id, *box) for box in distinct]
        if len(distinct) < len(boxes):
            ids_by_problem[REPEATED].append(sample_id)
        for code in placed.findings:
            ids_by_problem[code].append(sample_id)
    samples.loc[list(annotated.index), "excluded"] = [placed.exclusion for placed in placements]

    samples = samples.assign(
        annotation_sha=_hash_annotation_files(samples.annotation, labels.info.shared_files, raw),
        boxes_sha=[boxes_shas.get(sample_id, "") for sample_id in samples.index],
        coco_id=_coco_ids(samples),
    )
    return replace(
        labels,
        info=replace(labels.info, box_problems=dict(sorted(ids_by_problem.items()))),
        samples=samples.reset_index(),
        boxes=pd.DataFrame(rows, columns=BOX_COLUMNS),
    )


def _place_in_parallel(
    samples: pd.DataFrame, settings: DatasetSettings, raw: Path
) -> list[PlacedBoxes]:
    """Return the boxes of each of `samples` in the pixels of its upright image."""
    frames = {
        source.display_name: getattr(source, "box_frame", None) for source in settings.used_sources
    }
    jobs = [
        _Job(row.rel_path, row.annotation_data, frames[row.source]) for row in samples.itertuples()
    ]
    work = partial(_place_chunk, raw.resolve())
    return list(chain.from_iterable(map_chunks(work, jobs, "Placing boxes", prefer="threads")))


def _place_chunk(raw: Path, jobs: Sequence[_Job]) -> list[PlacedBoxes]:
    placements = []
    for job in jobs:
        try:
            placements.append(
                place_boxes(job.boxes, *read_orientation(raw / job.rel_path), job.frame)
            )
        except UnreadableError, OSError:
            placements.append(PlacedBoxes(findings=[]))  # The scan reports the image.
    return placements


def _table_rows(
    raw_boxes: ImageBoxes, placed: PlacedBoxes, class_ids: Mapping[str, int]
) -> list[_Box]:
    """Combine each placed box's corners with the class and flags of its raw box."""
    boxes = []
    for index, corners in zip(placed.raw_indices, placed.corners.tolist(), strict=True):
        box = raw_boxes.boxes[index]
        left, top, right, bottom = corners
        area = round(float(box.area or (right - left) * (bottom - top)), 3)
        crowd, difficult = int(box.crowd), int(box.difficult)
        boxes.append(_Box(class_ids[box.name], left, top, right, bottom, area, crowd, difficult))
    return boxes


def _drop_repeats(boxes: list[_Box]) -> list[_Box]:
    """Keep the first of boxes with equal class and corners: no detector finds an object twice."""
    distinct: dict[tuple[float, ...], _Box] = {}
    for box in boxes:
        distinct.setdefault((box.class_id, box.x_min, box.y_min, box.x_max, box.y_max), box)
    return list(distinct.values())


def _hash_annotation_files(paths: pd.Series, shared: Container[str], raw: Path) -> list[str]:
    """Return the hash of each sample's own annotation file, or "" if it is shared or absent."""
    return [
        hash_file(raw / path) if path and path not in shared and (raw / path).is_file() else ""
        for path in paths
    ]


def _coco_ids(samples: pd.DataFrame) -> list[str]:
    """Return each sample's COCO image id: the download's own, if all are there and distinct.

    Otherwise ids are hashes of the sample ids, so that adding images shifts none.
    """
    stated = {id_: boxes.coco_id for id_, boxes in samples.annotation_data.dropna().items()}
    if None in stated.values() or len(set(map(str, stated.values()))) < len(stated):
        stated = {}
    return [
        str(stated.get(id_, int(hash_value(id_)[:_COCO_ID_DIGITS], 16))) for id_ in samples.index
    ]
