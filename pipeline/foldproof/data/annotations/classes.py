"""The annotation that gives each sample one class."""

from collections.abc import Iterator
from dataclasses import replace

from foldproof.data.annotations.base import Annotation, LabelSources
from foldproof.data.manifest.classes import NO_CLASS, number_classes
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.tables import Manifest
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
            samples.label, sources.settings.classes, sources.aliases, sources.sort_as_text
        )
        # A dataset without any labels can still be audited.
        if len(classes) and not self.classes_are_groups:
            samples.loc[samples.class_id == NO_CLASS, "excluded"] = NO_CLASS_REASON
        return replace(labels, samples=samples, classes=classes)

    def problems(self, manifest: Manifest) -> Iterator[DatasetProblem]:
        if len(manifest.classes) and not self.classes_are_groups:
            unlabelled = manifest.by_id.index[manifest.by_id.class_id == NO_CLASS]
            yield DatasetProblem("missing-class", "sample", "without a class", unlabelled)
