"""Accept the matches between two tables together, where they are far more than chance makes.

A match that proves little alone may be one of hundreds. The largest table's matches with itself,
under the same tolerance, say how many of those are coincidences.
"""

from collections.abc import Iterator

import numpy as np

from foldproof.links.pairs import Pair
from foldproof.links.rows.chance import surprise_by_column
from foldproof.links.rows.comparisons import Comparison
from foldproof.links.rows.matching import find_matches

_MAX_SHARE_BY_CHANCE = 0.02


def excess_matches(
    comparison: Comparison, table: np.ndarray, reference: np.ndarray
) -> Iterator[Pair]:
    """Yield all the matches of the rows `table` among the rows `reference`, or none.

    Every row must be a query of the `comparison`.
    """
    pairs = _matching_pairs(comparison.of(table), reference)
    # The pairs between the tables, for each pair within the reference.
    scale = 2 * len(table) / len(reference)
    # Many matches of one row count once: a wrong map can send a whole table to it.
    allowed = _MAX_SHARE_BY_CHANCE * np.isin(reference, pairs).sum()
    if scale > allowed:
        return
    # Seeing no coincidence does not make them impossible, so one is added.
    observed = scale * (1 + len(_matching_pairs(comparison.of(reference), reference)))
    # A table that was rid of its equal rows shows none, however coarse its columns are.
    chances = np.exp(-surprise_by_column(comparison, table).sum(axis=1))
    by_chance = max(observed, len(reference) * chances.sum())
    if by_chance <= allowed:
        yield from (Pair(a, b, 1 - by_chance / len(pairs)) for a, b in pairs.tolist())


def _matching_pairs(comparison: Comparison, among: np.ndarray) -> np.ndarray:
    matches = find_matches(comparison, among)
    rows = np.column_stack([comparison.queries[matches.query], matches.row])
    return np.unique(np.sort(rows[matches.distance <= 1], axis=1), axis=0)
