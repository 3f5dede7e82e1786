"""From labelled rows to all that is converted: contents, masks and boxes."""

from pathlib import Path

from foldproof.data.annotations.boxes.annotation import NO_ANNOTATION, with_boxes
from foldproof.data.annotations.boxes.placement import WITHHELD_FOR
from foldproof.data.annotations.masks.annotation import with_masks
from foldproof.data.annotations.masks.convert import BROKEN_MASK, NO_MASK, WRONG_GRID, WRONG_SIZE
from foldproof.data.manifest.contents import with_contents
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.utils.hashing import hash_file

# Why a conversion, and not a person, leaves a sample out.
CONVERSION_REASONS = (
    *(NO_MASK, BROKEN_MASK, WRONG_SIZE, WRONG_GRID, NO_ANNOTATION),
    *WITHHELD_FOR.values(),
)
_TARGETS = {"masks": with_masks, "boxes": with_boxes}


def converted(
    labels: LabelledSamples, settings: DatasetSettings, raw: Path, folder: Path
) -> LabelledSamples:
    if shared := labels.notes.get("shared_files"):
        labels = labels.changed({"shared_files": {path: hash_file(raw / path) for path in shared}})
    if labels.modality != "image":
        labels = with_contents(labels, settings, raw, folder)
    if convert := _TARGETS.get(labels.target):
        labels = convert(labels, settings, raw, folder)
    return labels.changed(
        {}, samples=labels.samples.drop(columns=["marks", "content"], errors="ignore")
    )
