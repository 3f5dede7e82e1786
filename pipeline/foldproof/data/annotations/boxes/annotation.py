"""The annotation that gives each object in an image a box and a class."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from foldproof.data.annotations.base import Annotation, LabelSources
from foldproof.data.annotations.boxes import CORNERS, placement
from foldproof.data.annotations.boxes.convert_dataset import NO_ANNOTATION, convert_boxes
from foldproof.data.annotations.overlays import Boxes, class_colour
from foldproof.data.manifest.classes import NO_CLASS, number_classes
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.manifest.tables import Manifest
from foldproof.data.names import name_key
from foldproof.data.problems import DatasetProblem
from foldproof.utils.text import format_count

# How the finding with each code describes the images concerned.
_DESCRIPTIONS = {
    placement.EMPTY: "with a box of no width or height",
    placement.REPEATED: "with the same box more than once",
    placement.INVERTED: "with a box that ends before it starts",
    placement.OUTSIDE: "with a box that leaves the frame",
    placement.WRONG_SIZE: "whose annotation states another size",
    placement.REORIENTED: "that EXIF turns, with boxes on the stored pixels",
    placement.UNKNOWN_FRAME: "that EXIF turns, with boxes that fit both ways",
}


class BoxAnnotation(Annotation):
    """Boxes of every raw format become the rows of the manifest's `boxes`."""

    name = "boxes"
    columns = ("annotation", "annotation_sha", "boxes_sha", "coco_id", "source")
    exclusion_reasons = (NO_ANNOTATION, *placement.EXCLUSION_REASONS.values())
    counting_rule = "Each image counts once for every class that it has a box of."

    def assign_classes(self, labels: LabelledSamples, sources: LabelSources) -> LabelledSamples:
        samples = labels.samples
        self._require_no_class_labels(samples)
        classes = _number_box_classes(samples, sources)
        info = replace(
            labels.info,
            orphan_boxes=sources.orphans(samples),
            category_ids=_category_ids(classes, sources),
        )
        return replace(
            labels, samples=samples.assign(class_id=NO_CLASS), classes=classes, info=info
        )

    def convert(
        self, labels: LabelledSamples, settings: DatasetSettings, raw: Path, folder: Path
    ) -> LabelledSamples:
        return convert_boxes(labels, settings, raw)

    def describe_conversion(self, labels: LabelledSamples, folder: Path) -> list[str]:
        return [f"Read {format_count(len(_boxes(labels)), 'box', 'boxes')}."]

    def fingerprints(self, samples: pd.DataFrame) -> pd.Series:
        return samples.boxes_sha

    def class_rows(self, labels: LabelledSamples | Manifest, samples: pd.DataFrame) -> pd.DataFrame:
        return _boxes(labels)

    def class_areas(self, manifest: Manifest, sizes: pd.Series) -> pd.DataFrame:
        by_class = _boxes(manifest).groupby(["sample_id", "class_id"], as_index=False)
        return by_class.agg(pixels=("area", "sum"))

    def counted_rows(self, manifest: Manifest) -> pd.DataFrame:
        return _boxes(manifest)

    def problems(self, manifest: Manifest) -> Iterator[DatasetProblem]:
        samples, info = manifest.by_id, manifest.info
        unannotated = samples.index[samples.excluded == NO_ANNOTATION]
        yield DatasetProblem("missing-annotation", "image", "without an annotation", unannotated)
        orphans = info.orphan_boxes or []
        yield DatasetProblem("orphan-annotation", "annotation", "without an image", orphans)
        empty = pd.Index(self.gallery_ids(manifest)).difference(_boxes(manifest).sample_id)
        yield DatasetProblem("no-objects", "image", "without objects", empty)
        for code, ids in (info.box_problems or {}).items():
            yield DatasetProblem(code, "image", _DESCRIPTIONS[code], ids)

    def overlay(self, manifest: Manifest, sample_id: str) -> Boxes | None:
        table = _boxes(manifest)
        boxes = table[table.sample_id == sample_id]
        if boxes.empty:
            return None
        sample = manifest.by_id.loc[sample_id]
        colours = [class_colour(class_id) for class_id in boxes.class_id]
        legend = dict(zip(manifest.classes.canonical_name[boxes.class_id], colours, strict=True))
        corners = boxes[CORNERS].to_numpy() / ([sample.width or 1, sample.height or 1] * 2)
        return Boxes(corners, colours, legend)

    def gallery_ids(self, manifest: Manifest) -> list[str]:
        return manifest.members.index[manifest.members.boxes_sha != ""].tolist()


def _boxes(dataset: LabelledSamples | Manifest) -> pd.DataFrame:
    assert dataset.boxes is not None
    return dataset.boxes


def _number_box_classes(samples: pd.DataFrame, sources: LabelSources) -> pd.DataFrame:
    """Return the table of classes: those that the annotation files declare, then any others."""
    annotated = samples.annotation_data.dropna()
    files = samples.annotation.where(samples.annotation != "", samples.rel_path)[annotated.index]
    pairs = [
        (file, box.name)
        for file, image in zip(files, annotated, strict=True)
        for box in image.boxes
    ]
    # Indexed by file, so that an error can say where an unknown class occurs.
    names = pd.Series([name for _, name in pairs], [file for file, _ in pairs], dtype=str)
    declared = sources.declared_classes
    aliases = sources.aliases
    if declared:
        declared_keys = set(map(name_key, declared))
        used = {name_key(aliases.get(name_key(name), name)): name for name in sorted(set(names))}
        declared += [name for key, name in used.items() if key not in declared_keys]
    ordered = sources.settings.classes or declared or None
    return number_classes(names, ordered, aliases, sources.sort_as_text)[1]


def _category_ids(classes: pd.DataFrame, sources: LabelSources) -> list[int]:
    """Return the download's own COCO ids if each class has a distinct one, else 1, 2, 3 and so on.

    A detector that was trained on the download's own JSON then means the same by an id.
    """
    declared = {name: id_ for source in sources.contents for name, id_ in source.classes.items()}
    ids = [id_ for name in classes.canonical_name if (id_ := declared.get(name)) is not None]
    return ids if len(set(ids)) == len(classes) else list(range(1, len(classes) + 1))
