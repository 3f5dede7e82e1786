"""People as classes: each is a group too, and distractors are neither."""

import pandas as pd

from foldproof.data.layouts.roles import ENTITY
from foldproof.data.manifest.groups import entity_columns, scoped_groups
from foldproof.data.manifest.settings import Identities
from foldproof.data.names import name_key

JUNK = "junk"


def with_identities(
    samples: pd.DataFrame, identities: Identities, scope: str | None
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The samples, and the reason for leaving some out."""
    keys = samples.label.map({name: _key(name) for name in samples.label.unique()})
    is_junk, is_distractor = (
        keys.isin(list(map(_key, names))) for names in (identities.junk, identities.distractors)
    )
    reasons = dict.fromkeys(samples.index[samples.label == ""], "no class")
    people = samples.label.mask(is_junk | is_distractor, "")
    # Cameras share people. Only an outer level, such as the dataset, may number its own.
    has_outer_level = samples.domain_id.str.contains("/").any()
    people = scoped_groups(
        people, samples.domain_id, scope or (None if has_outer_level else "global")
    )
    samples = samples.assign(label=people, tracklet=samples.get("tracklet", ""))
    samples[f"{ENTITY}identity"] = people
    samples.loc[people == "", entity_columns(samples)] = ""
    return samples, reasons | dict.fromkeys(samples.index[is_junk], JUNK)


def _key(name: str) -> str:
    """YAML reads 0000 without quotes as 0."""
    return name.lstrip("0") or "0" if name.isdecimal() else name_key(name)
