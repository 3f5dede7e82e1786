"""The annotation of re-identification: each class is a person, and so a group too."""

from dataclasses import replace

import pandas as pd

from foldproof.data.annotations.base import LabelSources
from foldproof.data.annotations.classes import NO_CLASS_REASON, ClassAnnotation
from foldproof.data.layouts.roles import ID_PREFIX
from foldproof.data.manifest.groups import apply_group_scope, id_columns
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import Identities
from foldproof.data.names import name_key

JUNK = "junk"


class IdentityAnnotation(ClassAnnotation):
    """Distractors get no class and stay in the gallery. Junk is excluded."""

    name = "identities"
    classes_are_groups = True

    def assign_classes(self, labels: LabelledSamples, sources: LabelSources) -> LabelledSamples:
        samples = labels.samples.copy()
        identities = sources.settings.identities or Identities()
        keys = samples.label.map({name: _label_key(name) for name in samples.label.unique()})
        is_junk = keys.isin([_label_key(name) for name in identities.junk])
        is_distractor = keys.isin([_label_key(name) for name in identities.distractors])
        samples.loc[samples.label == "", "excluded"] = NO_CLASS_REASON
        samples.loc[is_junk, "excluded"] = JUNK

        # Cameras share people. Only an outer level, such as the dataset, may number its own.
        has_outer_level = samples.domain_id.str.contains("/").any()
        scope = sources.settings.group_scope or (None if has_outer_level else "global")
        people = apply_group_scope(
            samples.label.mask(is_junk | is_distractor, ""), samples.domain_id, scope
        )
        samples = samples.assign(label=people, tracklet=samples.get("tracklet", ""))
        samples[f"{ID_PREFIX}identity"] = people
        samples.loc[people == "", id_columns(samples)] = ""
        # Nobody gives scores by the position of a person, so the order need not be by value.
        return super().assign_classes(
            replace(labels, samples=samples), sources._replace(sort_as_text=True)
        )

    def fingerprints(self, samples: pd.DataFrame) -> pd.Series | str:
        return samples.get("tracklet", "")


def _label_key(name: str) -> str:
    """Return a key for comparing labels. 0000 equals 0, as YAML reads it so without quotes."""
    if name.isdecimal():
        return name.lstrip("0") or "0"
    return name_key(name)
