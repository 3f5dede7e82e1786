"""Giving labelled rows their boxes, in one table and one convention."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from foldproof.data.annotations.boxes import BOX_COLUMNS, ImageBoxes
from foldproof.data.annotations.boxes.placement import REPEATED, PlacedBoxes, place_boxes
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.modalities.image.decode import orientation
from foldproof.utils.errors import UnreadableError
from foldproof.utils.hashing import hash_file, hash_value
from foldproof.utils.parallel import map_chunks

NO_ANNOTATION = "no annotation"


def with_boxes(
    labels: LabelledSamples, settings: DatasetSettings, raw: Path, folder: Path
) -> LabelledSamples:
    """An image whose boxes cannot be trusted is excluded; one without objects is kept."""
    samples, classes = labels.samples.set_index("sample_id"), labels.classes
    class_ids = {
        spelling: row.class_id
        for row in classes.itertuples()
        for spelling in (*row.aliases.split(";"), row.canonical_name)
    }
    is_wanted = (samples.err == "") & (samples.excluded == "")
    samples.loc[is_wanted & samples.annotation_data.isna(), "excluded"] = NO_ANNOTATION
    marked = samples[is_wanted & samples.annotation_data.notna()]
    frames = {s.display_name: getattr(s, "box_frame", None) for s in settings.used_sources}
    jobs = [(row.rel_path, row.annotation_data, frames[row.source]) for row in marked.itertuples()]
    chunks = map_chunks(partial(_place, raw.resolve()), jobs, "Placing boxes", prefer="threads")
    placed = dict(zip(marked.index, (each for chunk in chunks for each in chunk), strict=True))

    rows: list[tuple[Any, ...]] = []
    shas, problems = {}, defaultdict(list)
    for (sample_id, each), marks in zip(placed.items(), marked.annotation_data, strict=True):
        own = []
        for at, (left, top, right, bottom) in zip(each.kept, each.corners.tolist(), strict=True):
            box = marks.boxes[at]
            area = round(float(box.area or (right - left) * (bottom - top)), 3)
            own.append(
                (box.name, left, top, right, bottom, area, int(box.crowd), int(box.difficult))
            )
        # No detector can find one object twice. The hash below is of the boxes as annotated.
        distinct: dict[tuple[Any, ...], tuple[Any, ...]] = {}
        for name, *rest in own:
            distinct.setdefault((class_ids[name], *rest[:4]), (sample_id, class_ids[name], *rest))
        rows += distinct.values()
        if len(distinct) < len(own):
            problems[REPEATED].append(sample_id)
        shas[sample_id] = hash_value([(classes.canonical_name[class_ids[n]], *r) for n, *r in own])
        for code in each.findings:
            problems[code].append(sample_id)
    samples.loc[list(placed), "excluded"] = [each.withheld for each in placed.values()]

    shared = labels.info.shared_files
    is_own = samples.annotation.isin(set(samples.annotation) - shared.keys() - {""})
    is_own &= samples.annotation.map(lambda path: (raw / path).is_file())
    samples = samples.assign(
        annotation_sha=[
            hash_file(raw / p) if own else ""
            for p, own in zip(samples.annotation, is_own, strict=True)
        ],
        boxes_sha=[shas.get(sample_id, "") for sample_id in samples.index],
        coco_id=_coco_ids(samples),
    )
    return replace(
        labels,
        info=replace(labels.info, box_problems=dict(sorted(problems.items()))),
        samples=samples.reset_index(),
        boxes=pd.DataFrame(rows, columns=BOX_COLUMNS),
    )


def _place(raw: Path, jobs: Sequence[tuple[str, ImageBoxes, str | None]]) -> list[PlacedBoxes]:
    found = []
    for path, marks, frame in jobs:
        try:
            found.append(place_boxes(marks, *orientation(raw / path), frame))
        except UnreadableError, OSError:
            found.append(PlacedBoxes([]))  # The scan reports the image.
    return found


def _coco_ids(samples: pd.DataFrame) -> list[str]:
    """The download's own where they are distinct; else hashes, which added images cannot shift."""
    own: dict[str, Any] = {
        id_: marks.coco_id for id_, marks in samples.annotation_data.dropna().items()
    }
    if None in own.values() or len(set(map(str, own.values()))) < len(own):
        own = {}
    return [str(own.get(id_, int(hash_value(id_)[:12], 16))) for id_ in samples.index]
