"""The interface of an annotation: how labels of one kind are read, checked and drawn."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

import pandas as pd

from foldproof.data.annotations.masks.files import MaskFile
from foldproof.data.annotations.overlays import Overlay
from foldproof.data.layouts.base import SourceContents
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.manifest.tables import AREA_COLUMNS, Manifest
from foldproof.data.names import name_key
from foldproof.data.problems import DatasetProblem
from foldproof.utils.errors import InputError


class LabelSources(NamedTuple):
    """Everything that decides a dataset's classes, besides the samples' own labels."""

    settings: DatasetSettings
    contents: Sequence[SourceContents]
    # The class name for the `name_key` of each alias.
    aliases: Mapping[str, str]
    # Whether to sort numbers as text, as projects stored by release 0.2.0 do.
    sort_as_text: bool

    @property
    def declared_classes(self) -> list[str]:
        """The classes that the annotation files declare, each once and under its canonical name."""
        names = (name for source in self.contents for name in source.classes)
        canonical = (self.aliases.get(name_key(name), name) for name in names)
        return list({name_key(name): name for name in canonical}.values())

    def orphans(self, samples: pd.DataFrame) -> list[str]:
        """Return the annotation files that belong to none of `samples`."""
        unpaired = {path for source in self.contents for path in source.orphans}
        return sorted(unpaired - set(samples.annotation))


class Annotation(ABC):
    """A kind of label, such as a class, a mask or boxes."""

    # Its key in `ANNOTATIONS`, which is also how messages name it.
    name: ClassVar[str]
    # The columns that it adds to samples.csv.
    columns: ClassVar[tuple[str, ...]] = ()
    # The columns of samples.csv that an exported table needs for it.
    export_columns: ClassVar[tuple[str, ...]] = ()
    # The reasons for which `convert` may exclude a sample.
    exclusion_reasons: ClassVar[tuple[str, ...]] = ()
    # Whether each sample has exactly one class.
    one_class_per_sample: ClassVar[bool] = False
    # Whether it gives each pixel a class, so that one class can be hidden in a sample.
    labels_pixels: ClassVar[bool] = False
    # Whether each class is also a group, as a person is. Domains then share groups and need not
    # share classes, and a sample without a class is a distractor.
    classes_are_groups: ClassVar[bool] = False
    # How the dataset's card counts a sample that has several classes.
    counting_rule: ClassVar[str] = ""

    # Reading.

    @abstractmethod
    def assign_classes(self, labels: LabelledSamples, sources: LabelSources) -> LabelledSamples:
        """Fill in `labels.classes`, and each sample's `class_id`, from the `label` column."""

    def convert(
        self, labels: LabelledSamples, settings: DatasetSettings, raw: Path, folder: Path
    ) -> LabelledSamples:
        """Bring the raw annotations into foldproof's own form, writing any files into `folder`."""
        return labels

    def describe_conversion(self, labels: LabelledSamples, folder: Path) -> list[str]:
        """Return the lines that the `convert` stage prints about the annotations."""
        return []

    def converted_files(self, manifest: Manifest, folder: Path) -> list[MaskFile]:
        """Return the files that `convert` wrote, each with its hash."""
        return []

    def fingerprints(self, samples: pd.DataFrame) -> pd.Series | str:
        """Return what a frozen split records of each sample's annotation, beyond its class."""
        return ""

    # Counting.

    def class_rows(self, labels: LabelledSamples | Manifest, samples: pd.DataFrame) -> pd.DataFrame:
        """Return a `sample_id` and a `class_id` for each labelled thing in `samples`."""
        return samples

    def class_areas(self, manifest: Manifest, sizes: pd.Series) -> pd.DataFrame:
        """Return how many pixels each sample has of each class. `sizes` are the whole samples'."""
        return manifest.by_id.loc[sizes.index].assign(pixels=sizes)[AREA_COLUMNS]

    def counted_rows(self, manifest: Manifest) -> pd.DataFrame:
        """Return a `sample_id` and a `class_id` for each thing that a report counts."""
        return manifest.samples

    def object_classes(self, manifest: Manifest) -> list[str]:
        """Return the classes, without any that only stands for the background."""
        return list(manifest.class_ids)

    # Checking and drawing.

    def problems(self, manifest: Manifest) -> Iterator[DatasetProblem]:
        """Yield the faults of the annotations."""
        yield from ()

    def overlay(self, manifest: Manifest, sample_id: str) -> Overlay | None:
        """Return what a report draws on every preview of this sample."""
        return None

    def gallery_ids(self, manifest: Manifest) -> list[str]:
        """Return the samples that a report may show only so that people can check the overlays."""
        return []

    def _require_no_class_labels(self, samples: pd.DataFrame) -> None:
        """Raise an error if the samples have a class of their own beside this annotation."""
        if (samples.label != "").any():
            raise InputError(
                f"params.yaml: expected the classes of a dataset with {self.name} to be those in "
                f"its {self.name}, found a class for each image too. To balance and report by it, "
                'make it the source\'s `domain`; else set `class: ""` on a table, or write * for '
                "{class} in a pattern."
            )
