"""Dealing whole groups into parts, in proportion and stratified."""

import math
from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd

from foldproof.utils.hashing import hash_bytes

UNDECIDED = -1


def assign_groups(
    samples: pd.DataFrame, shares: Sequence[float], seed: str, known: pd.Series
) -> pd.Series:
    """The part (an index into `shares`) of each sample, from its `unit`, `domain_id`, `class_name`.

    A unit is never divided. Each goes to the part that is furthest behind its share of that
    unit's domains and classes, large units first. Chance comes from hashing `seed` with the
    unit's name, so neither row order nor a library's random generator can change the result.

    `known` holds parts given earlier, by sample id. Those samples stay, and the rest of their
    unit joins them. Where they lie in several parts, the rest of the unit is UNDECIDED.
    """
    earlier = np.full(len(samples), UNDECIDED)
    if len(known):
        earlier = known.reindex(samples.index, fill_value=UNDECIDED).to_numpy(int)
    unit, names = pd.factorize(samples.unit)
    domain, label = (pd.factorize(column)[0] for column in (samples.domain_id, samples.class_name))
    cell = pd.factorize(domain * len(samples) + label)[0]
    # Each sample counts in three strata: all, its domain, and its class in that domain.
    strata = np.column_stack([0 * cell, 1 + domain, 2 + domain.max(initial=0) + cell])
    count = strata.max(initial=0) + 1

    is_known = earlier != UNDECIDED
    lowest, highest = np.full(len(names), len(shares)), np.full(len(names), UNDECIDED)
    np.minimum.at(lowest, unit[is_known], earlier[is_known])
    np.maximum.at(highest, unit[is_known], earlier[is_known])
    parts = np.where(is_known, earlier, np.where(lowest == highest, highest, UNDECIDED)[unit])
    filled = np.zeros((count, len(shares)), int)
    np.add.at(filled, (strata[parts != UNDECIDED], parts[parts != UNDECIDED, None]), 1)

    new = np.flatnonzero(highest == UNDECIDED)
    hashes = (hash_bytes(f"{seed}\0{name}".encode()) for name in names[new].tolist())
    chance = np.array([int(each[:12], 16) for each in hashes]) / 16**12
    # Sizes are blurred, or the seed would have no say among units of distinct sizes.
    order = new[np.argsort(-np.bincount(unit)[new] * (0.5 + chance), kind="stable")]
    turn = np.full(len(names), UNDECIDED)
    turn[order] = range(len(order))
    is_new = (turn := turn[unit]) != UNDECIDED
    keys, sizes = np.unique(turn[is_new, None] * count + strata[is_new], return_counts=True)
    dealt = _assign_greedily(
        np.bincount(keys // count), keys % count, sizes, filled.tolist(), shares
    )
    parts[is_new] = np.array(dealt, int)[turn[is_new]]
    return pd.Series(parts, samples.index)


def _assign_greedily(
    lengths: np.ndarray,
    strata: np.ndarray,
    sizes: np.ndarray,
    filled: list[list[int]],
    shares: Sequence[float],
) -> list[int]:
    """Each unit has the next `lengths` of `strata`, and `sizes` samples in those."""
    pending = zip(map(filled.__getitem__, strata.tolist()), sizes.tolist(), strict=True)
    empty, dealt = [part for part, count in enumerate(filled[0]) if not count], []
    for left, length in zip(range(len(lengths), 0, -1), lengths.tolist(), strict=True):
        own, least = list(islice(pending, length)), math.inf
        for part in empty if left <= len(empty) else range(len(shares)):
            growth = 0
            for counts, size in own:
                growth += size * (2 * counts[part] + size)
            if (cost := growth / shares[part]) < least:
                best, least = part, cost
        for counts, size in own:
            counts[best] += size
        if best in empty:
            empty.remove(best)
        dealt.append(best)
    return dealt
