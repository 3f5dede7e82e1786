"""The tables that checks and reports work on: which samples are linked, and which part has each."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foldproof.data.manifest.tables import Manifest
from foldproof.links.groups import connected_sets
from foldproof.links.table import COPY_KINDS
from foldproof.splits.model import Fold


def with_connected_sets(manifest: Manifest) -> pd.DataFrame:
    """Return the samples by id, with five columns that name a set by its first member.

    `exact_set` joins exact copies, and `copy_set` joins exact and edited ones. `overlap_set` also
    joins samples that overlap, and `view_set` also the views of one object. `run` joins
    consecutive frames, and is empty outside a run.
    """
    samples = manifest.by_id
    links = manifest.links

    def sets_joined_by(*kinds: str) -> np.ndarray:
        return connected_sets(samples.index, links[links.kind.isin(kinds)])

    # A copy of a frame belongs to that frame's run.
    linked_set = pd.Series(sets_joined_by(*COPY_KINDS, "sequence"), samples.index)
    is_in_run = linked_set.isin(linked_set[links.a[links.kind == "sequence"]])
    return samples.assign(
        exact_set=sets_joined_by("exact"),
        copy_set=sets_joined_by(*COPY_KINDS),
        overlap_set=sets_joined_by(*COPY_KINDS, "overlap"),
        view_set=sets_joined_by(*COPY_KINDS, "overlap", "view"),
        run=linked_set.where(is_in_run, ""),
    )


def place_samples(samples: pd.DataFrame, fold: Fold) -> pd.DataFrame:
    """Return a row of `samples`, with a `part` column, for each part that lists the sample.

    An id that one part lists twice gets one row, and an unknown id gets none.
    """
    rows_by_part = []
    for ids in fold.parts.values():
        rows = samples.index.get_indexer(pd.Index(ids, object))
        # This gives the sorted distinct rows, in linear time.
        rows_by_part.append(np.flatnonzero(np.bincount(rows[rows >= 0])))
    part_codes = np.repeat(range(len(rows_by_part)), [len(rows) for rows in rows_by_part])
    parts = pd.Categorical.from_codes(part_codes, fold.parts)
    return samples.iloc[np.concatenate(rows_by_part)].reset_index(drop=True).assign(part=parts)


def is_in_domains(samples: pd.DataFrame, domains: Sequence[str]) -> pd.Series:
    """Return whether each row is in one of `domains`, or in a domain nested inside one."""
    prefixes = tuple(f"{domain}/" for domain in domains)
    matching = [name for name in samples.domain_id.unique() if f"{name}/".startswith(prefixes)]
    return samples.domain_id.isin(matching)
