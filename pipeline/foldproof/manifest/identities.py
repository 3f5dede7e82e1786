"""People as classes: each is a group too, and distractors are neither."""

import pandas as pd

from foldproof.manifest.groups import entity_columns, scoped_groups
from foldproof.manifest.settings import Identities
from foldproof.names import name_key
from foldproof.sources.roles import ENTITY

JUNK = "junk"


def with_identities(
    samples: pd.DataFrame, identities: Identities, scope: str | None
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The samples, and the reason for leaving some out."""
    keys = samples.label.map({name: name_key(name) for name in samples.label.unique()})
    is_junk, is_distractor = (
        keys.isin([name_key(name) for name in names])
        for names in (identities.junk, identities.distractors)
    )
    reasons = dict.fromkeys(samples.index[samples.label == ""], "no class")
    people = samples.label.mask(is_junk | is_distractor, "")
    # Cameras share people. Only an outer level, such as the dataset, may number its own.
    has_outer_level = samples.domain_id.str.contains("/").any()
    people = scoped_groups(
        people, samples.domain_id, scope or (None if has_outer_level else "global")
    )
    has_other_ids = entity_columns(samples) or (samples.group != "").any()
    column = f"{ENTITY}identity" if has_other_ids else "group"
    samples = samples.assign(label=people, tracklet=samples.get("tracklet", ""), **{column: people})
    samples.loc[people == "", ["group", *entity_columns(samples)]] = ""
    return samples, reasons | dict.fromkeys(samples.index[is_junk], JUNK)
