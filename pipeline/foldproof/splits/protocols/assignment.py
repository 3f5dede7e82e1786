"""Assign whole groups to blocks of given sizes, stratified by domain and class.

A block is a part or a fold. A unit is a group of samples that must not be divided. A stratum is a
set of samples, such as one domain, of which each block should get its share.
"""

import math
from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd

from foldproof.utils.hashing import hash_bytes

UNDECIDED = -1
# The leading hexadecimal digits of a hash that are read as a random number.
_HASH_DIGITS = 12


def assign_groups(
    samples: pd.DataFrame, shares: Sequence[float], seed: str, earlier_blocks: pd.Series
) -> pd.Series:
    """Return each sample's block, as an index into `shares`.

    `samples` needs the columns `unit`, `domain_id` and `class_name`. Each unit goes to the block
    that is furthest behind its share of that unit's domains and classes, large units first.

    `earlier_blocks` holds blocks that were given before, by sample id. Those samples stay, and the
    rest of their unit joins them. Where they lie in several blocks, the rest is UNDECIDED.
    """
    earlier = np.full(len(samples), UNDECIDED)
    if len(earlier_blocks):
        earlier = earlier_blocks.reindex(samples.index, fill_value=UNDECIDED).to_numpy(int)
    units, unit_names = pd.factorize(samples.unit)
    strata = _strata(samples)
    n_strata = strata.max(initial=0) + 1

    # A unit's earlier samples agree on a block if the lowest of their blocks is also the highest.
    is_known = earlier != UNDECIDED
    lowest = np.full(len(unit_names), len(shares))
    highest = np.full(len(unit_names), UNDECIDED)
    np.minimum.at(lowest, units[is_known], earlier[is_known])
    np.maximum.at(highest, units[is_known], earlier[is_known])
    agreed_block = np.where(lowest == highest, highest, UNDECIDED)
    blocks = np.where(is_known, earlier, agreed_block[units])
    is_placed = blocks != UNDECIDED
    counts = np.zeros((n_strata, len(shares)), int)
    np.add.at(counts, (strata[is_placed], blocks[is_placed, None]), 1)

    # The rank is the position of a sample's unit in the order in which new units are assigned.
    new_units = np.flatnonzero(highest == UNDECIDED)
    noise = _uniform_by_name(unit_names[new_units].tolist(), seed)
    # Sizes are blurred, or the seed would have no effect among units of distinct sizes.
    blurred_sizes = np.bincount(units)[new_units] * (0.5 + noise)
    unit_ranks = np.full(len(unit_names), UNDECIDED)
    unit_ranks[new_units[np.argsort(-blurred_sizes, kind="stable")]] = range(len(new_units))
    ranks = unit_ranks[units]
    is_new = ranks != UNDECIDED

    # Count the samples of each pair of rank and stratum, packed into one integer.
    pairs, sizes = np.unique(ranks[is_new, None] * n_strata + strata[is_new], return_counts=True)
    strata_per_unit = np.bincount(pairs // n_strata)
    assigned = _assign_greedily(strata_per_unit, pairs % n_strata, sizes, counts.tolist(), shares)
    blocks[is_new] = np.array(assigned, int)[ranks[is_new]]
    return pd.Series(blocks, samples.index)


def _strata(samples: pd.DataFrame) -> np.ndarray:
    """Return each sample's three strata: everything (0), its domain, and its class in that domain.

    The shape is (samples, 3), and no number is used in two columns.
    """
    domains = pd.factorize(samples.domain_id)[0]
    classes = pd.factorize(samples.class_name)[0]
    cells = pd.factorize(domains * len(samples) + classes)[0]
    return np.column_stack([np.zeros_like(cells), 1 + domains, 2 + domains.max(initial=0) + cells])


def _uniform_by_name(names: Sequence[str], seed: str) -> np.ndarray:
    """Return a random number in [0, 1) for each name.

    It comes from a hash, so neither row order nor a library's random generator can change it.
    """
    hashes = (hash_bytes(f"{seed}\0{name}".encode()) for name in names)
    return np.array([int(digest[:_HASH_DIGITS], 16) for digest in hashes]) / 16**_HASH_DIGITS


def _assign_greedily(
    strata_per_unit: np.ndarray,
    strata: np.ndarray,
    sizes: np.ndarray,
    counts: list[list[int]],
    shares: Sequence[float],
) -> list[int]:
    """Return the block of each unit in turn, and add its samples to `counts[stratum][block]`.

    `strata` and `sizes` list each unit's strata and its number of samples in them, one unit after
    another. A unit goes where the sum of count² / share grows least, since that sum is smallest
    when the counts are in proportion to the shares.
    """
    # This loop runs once for each unit, so it works on plain lists and calls no helper.
    entries = zip(map(counts.__getitem__, strata.tolist()), sizes.tolist(), strict=True)
    all_blocks = range(len(shares))
    empty_blocks = [block for block, count in enumerate(counts[0]) if not count]
    assigned = []
    units_left = len(strata_per_unit)
    for n_entries in strata_per_unit.tolist():
        unit_entries = list(islice(entries, n_entries))
        lowest_cost = math.inf
        # The last units are kept for the blocks that would otherwise stay empty.
        for block in empty_blocks if units_left <= len(empty_blocks) else all_blocks:
            growth = 0
            for stratum_counts, size in unit_entries:
                growth += size * (2 * stratum_counts[block] + size)
            cost = growth / shares[block]
            if cost < lowest_cost:
                best_block = block
                lowest_cost = cost
        for stratum_counts, size in unit_entries:
            stratum_counts[best_block] += size
        if best_block in empty_blocks:
            empty_blocks.remove(best_block)
        assigned.append(best_block)
        units_left -= 1
    return assigned
