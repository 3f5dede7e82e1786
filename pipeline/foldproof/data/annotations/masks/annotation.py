"""The annotation that gives each pixel or voxel a class."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from foldproof.data.annotations.base import Annotation, LabelSources
from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.annotations.masks.convert import BROKEN_MASK, NO_MASK, WRONG_GRID, WRONG_SIZE
from foldproof.data.annotations.masks.convert_dataset import convert_masks
from foldproof.data.annotations.masks.files import MaskFile
from foldproof.data.annotations.masks.mask_values import default_classes
from foldproof.data.manifest.classes import NO_CLASS, number_classes
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.manifest.tables import Manifest
from foldproof.data.names import name_key
from foldproof.data.problems import DatasetProblem
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_count

# For each reason to exclude a sample: the finding's code, and its description.
_EXCLUSIONS = {
    NO_MASK: ("missing-mask", "without a mask"),
    BROKEN_MASK: ("broken-mask", "whose mask cannot be read"),
    WRONG_SIZE: ("mask-size-mismatch", "whose mask has another size"),
    WRONG_GRID: ("mask-grid-mismatch", "whose mask has another spacing or position"),
}


class MaskAnnotation(Annotation):
    """Masks become files of class ids, and the manifest's `areas` counts each class's pixels."""

    name = "masks"
    columns = ("annotation", "annotation_sha", "mask", "mask_sha", "mask_reading", "source")
    export_columns = ("mask",)
    exclusion_reasons = tuple(_EXCLUSIONS)
    labels_pixels = True
    counting_rule = "Each image counts for every class in its mask."

    def assign_classes(self, labels: LabelledSamples, sources: LabelSources) -> LabelledSamples:
        samples = labels.samples
        self._require_no_class_labels(samples)
        return replace(
            labels,
            samples=samples.assign(class_id=NO_CLASS),
            classes=number_classes(samples.label, _class_names(sources), {})[1],
            info=replace(labels.info, orphan_masks=sources.orphans(samples)),
        )

    def convert(
        self, labels: LabelledSamples, settings: DatasetSettings, raw: Path, folder: Path
    ) -> LabelledSamples:
        return convert_masks(labels, settings, raw, folder)

    def describe_conversion(self, labels: LabelledSamples, folder: Path) -> list[str]:
        count = _areas(labels).sample_id.nunique()
        return [f"Converted {format_count(count, 'mask')} into {folder}."]

    def converted_files(self, manifest: Manifest, folder: Path) -> list[MaskFile]:
        rows = manifest.samples[manifest.samples.mask_sha != ""]
        return [
            MaskFile(folder / name, sha)
            for name, sha in zip(rows["mask"], rows.mask_sha, strict=True)
        ]

    def fingerprints(self, samples: pd.DataFrame) -> pd.Series:
        # Not the converted mask's hash: JPEG decoders differ a little, and a split must not.
        return (samples.annotation_sha + " " + samples.mask_reading).str.strip()

    def class_rows(self, labels: LabelledSamples | Manifest, samples: pd.DataFrame) -> pd.DataFrame:
        return _areas(labels)

    def class_areas(self, manifest: Manifest, sizes: pd.Series) -> pd.DataFrame:
        return _areas(manifest)

    def counted_rows(self, manifest: Manifest) -> pd.DataFrame:
        return manifest.class_shares

    def object_classes(self, manifest: Manifest) -> list[str]:
        return [name for name in manifest.class_ids if name_key(name) != "background"]

    def problems(self, manifest: Manifest) -> Iterator[DatasetProblem]:
        samples, info, noun = manifest.by_id, manifest.info, manifest.modality.noun
        for reason, (code, description) in _EXCLUSIONS.items():
            yield DatasetProblem(code, noun, description, samples.index[samples.excluded == reason])
        yield DatasetProblem("orphan-mask", "mask", "without an image", info.orphan_masks or [])

        # Where class 0 is a class like any other, such as the sky, it marks something too.
        areas = _areas(manifest)
        class_count = len(manifest.classes)
        has_background = class_count == 2 or len(self.object_classes(manifest)) < class_count
        blank_ids = (0, IGNORE_ID) if has_background else (IGNORE_ID,)
        empty = set(areas.sample_id) - set(areas.sample_id[~areas.class_id.isin(blank_ids)])
        yield DatasetProblem("empty-mask", noun, "with an empty mask", sorted(empty))
        inverted = info.inverted_masks or []
        yield DatasetProblem("inverted-mask", "image", "whose mask is probably inverted", inverted)


def _areas(dataset: LabelledSamples | Manifest) -> pd.DataFrame:
    assert dataset.areas is not None
    return dataset.areas


def _class_names(sources: LabelSources) -> list[str]:
    """Return the classes in the order of their ids: the dataset's own list, or the sources'."""
    settings, declared = sources.settings, sources.declared_classes
    classes = settings.classes or declared
    if not settings.classes and not all(source.classes for source in sources.contents):
        defaults = default_classes([source.mask_values for source in settings.used_sources])
        classes = list({name_key(name): name for name in [*defaults, *declared]}.values())
    if len(classes) > IGNORE_ID:
        raise InputError(
            f"params.yaml: expected at most {IGNORE_ID} classes in masks, found {len(classes):,}. "
            "Merge some with `mask_values` or `class_map`."
        )
    return classes
