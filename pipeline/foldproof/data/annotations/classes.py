"""The annotation that gives each sample one class."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from foldproof.data.annotations.base import Annotation, LabelSources
from foldproof.data.manifest.classes import NO_CLASS, number_classes
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.tables import Manifest
from foldproof.data.names import name_key
from foldproof.data.problems import DatasetProblem

NO_CLASS_REASON = "no class"


class ClassAnnotation(Annotation):
    """Each sample's label becomes its `class_id`. An unlabelled sample is excluded.

    Re-identification extends this class and sets `classes_are_groups`. There a sample without a
    class is a distractor, which stays in the gallery.
    """

    name = "classes"
    export_columns = ("class_id", "class_name")
    one_class_per_sample = True

    def assign_classes(self, labels: LabelledSamples, sources: LabelSources) -> LabelledSamples:
        samples = labels.samples.drop(columns=["annotation", "annotation_data"])
        samples["class_id"], classes = number_classes(
            samples.label,
            sources.settings.classes or _declared_classes(samples.label, sources),
            sources.aliases,
            sources.sort_as_text,
        )
        # A dataset without any labels can still be audited.
        if len(classes) and not self.classes_are_groups:
            samples.loc[samples.class_id == NO_CLASS, "excluded"] = NO_CLASS_REASON
        return replace(labels, samples=samples, classes=classes)

    def problems(self, manifest: Manifest) -> Iterator[DatasetProblem]:
        if len(manifest.classes) and not self.classes_are_groups:
            unlabelled = manifest.by_id.index[manifest.by_id.class_id == NO_CLASS]
            yield DatasetProblem("missing-class", "sample", "without a class", unlabelled)


def _declared_classes(labels: pd.Series, sources: LabelSources) -> list[str] | None:
    """Return the classes in the order that the sources declare, if that covers every label.

    The class ids then mean what they mean to other tools that read the download.
    """
    names = (name for contents in sources.contents for name in contents.classes)
    classes = [sources.aliases.get(name_key(name), name) for name in names]
    class_by_key = {name_key(name): name for name in classes}
    used = (sources.aliases.get(name_key(label), label) for label in set(labels) - {""})
    if classes and all(name_key(name) in class_by_key for name in used):
        return list(class_by_key.values())
    return None
