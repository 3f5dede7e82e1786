"""Tell copies from rows that agree by coincidence, using the table itself as the measure.

The evidence for a match is minus the logarithm of its chance. Columns depend on each other, so it
is counted only in the columns where the match beats its best rival among the other rows.
"""

from typing import NamedTuple

import numpy as np

from foldproof.links.rows.comparisons import Comparison
from foldproof.links.rows.matching import NEAR_MISS, Matches, differences

# The share of links that may be coincidences. It is also the chance of any link in a sound table.
_FALSE_DISCOVERY_RATE = 0.005
# Near misses predict all of the matches that chance makes. Real tables also hold a few rows that
# were entered twice with a slip, so a comparison is distrusted only beyond this share.
_MAX_PREDICTED_FALSE = 0.1
_N_SAMPLED_RIVALS = 256
# Rows that were recorded one after the other are alike, so these neighbours are rivals too.
_NEIGHBOUR_OFFSETS = (-3, -2, -1, 1, 2, 3)
_VALUES_PER_BLOCK = 1 << 18
_N_ROWS_FOR_RANK = 2048
# In standard deviations. What varies less than this beside the other columns is their rounding.
_MIN_FREE_SPREAD = 0.01


class WeighedMatches(NamedTuple):
    """The matches and near misses of one comparison, as parallel arrays."""

    # [pairs, 2]: the positions of both rows, in ascending order.
    rows: np.ndarray
    evidence: np.ndarray
    is_match: np.ndarray
    is_equal: np.ndarray


def count_free_columns(values: np.ndarray) -> int:
    """Return how many columns remain without those that are computed from others."""
    rows = np.ma.masked_invalid(values[:: 1 + len(values) // _N_ROWS_FOR_RANK])
    standardised = ((rows - rows.mean(axis=0)) / rows.std(axis=0)).filled(0)
    return int(np.linalg.matrix_rank(standardised, tol=_MIN_FREE_SPREAD * np.sqrt(len(rows))))


def weigh(comparison: Comparison, matches: Matches, n_free_columns: int) -> WeighedMatches:
    """Compute the evidence for each match and near miss that could be beyond chance."""
    surprise = surprise_by_column(comparison, matches.query)
    # The rarest values pay for what was fitted, and dependent columns count once.
    rank = np.argsort(np.argsort(-surprise, axis=1, kind="stable"), axis=1)
    surprise[(rank < comparison.n_fitted) | (rank >= n_free_columns)] = 0
    # Rivals can only lower the evidence, so most coincidences need not meet them.
    is_rare = surprise.sum(axis=1) - np.log(len(comparison.values)) > -np.log(_FALSE_DISCOVERY_RATE)
    matches, surprise = matches.where(is_rare), surprise[is_rare]
    evidence = np.empty(len(surprise))
    block_size = max(1, _VALUES_PER_BLOCK // (_N_SAMPLED_RIVALS * surprise.shape[1]))
    for start in range(0, len(evidence), block_size):
        block = np.arange(start, min(start + block_size, len(evidence)))
        evidence[block] = _evidence(comparison, matches.where(block), surprise[block])

    rows = np.column_stack([comparison.queries[matches.query], matches.row])
    return WeighedMatches(
        np.sort(rows, axis=1), evidence, matches.distance <= 1, matches.distance == 0
    )


def beyond_chance(weighed: list[WeighedMatches], n_rows: int) -> list[np.ndarray]:
    """Return, for each comparison, which of its pairs are copies."""
    while True:
        threshold = _evidence_needed(weighed, n_rows)
        accepted = [each.is_match & (each.evidence >= threshold) for each in weighed]
        crowded = [
            (is_copy & ~each.is_equal).any() and _is_crowded(each, is_copy, threshold)
            for each, is_copy in zip(weighed, accepted, strict=True)
        ]
        if not any(crowded):
            return accepted
        # Only its equal rows are kept. The rest must not lower the threshold for the others.
        weighed = [
            each._replace(evidence=each.evidence * each.is_equal) if is_crowded else each
            for each, is_crowded in zip(weighed, crowded, strict=True)
        ]


def _evidence_needed(weighed: list[WeighedMatches], n_rows: int) -> float:
    """Return the threshold of the Benjamini–Hochberg procedure, with one test for each row."""
    best = np.zeros(n_rows)
    for each in weighed:
        np.maximum.at(best, each.rows[each.is_match, 1], each.evidence[each.is_match])
    needed = np.log(n_rows / (_FALSE_DISCOVERY_RATE * np.arange(1, n_rows + 1)))
    passing = needed[np.sort(best)[::-1] >= needed]
    return passing.min(initial=np.inf)


def _is_crowded(weighed: WeighedMatches, is_copy: np.ndarray, threshold: float) -> bool:
    """Say whether rows that are no copies come so close that the matches prove nothing."""
    n_near_misses = (~weighed.is_match & (weighed.evidence >= threshold / 2)).sum()
    # Near misses have at least this much more room than matches, even if all columns move together.
    predicted_false = n_near_misses / (NEAR_MISS - 1)
    return predicted_false > _MAX_PREDICTED_FALSE * is_copy.sum()


def surprise_by_column(comparison: Comparison, query: np.ndarray) -> np.ndarray:
    """Return [queries, columns]: minus the log of the share of rows that agree in that column."""
    rows, tolerance = comparison.values[comparison.queries[query]], comparison.tolerance[query]
    counts = np.empty(rows.shape)
    if len(query):
        for number, column in enumerate(np.sort(comparison.values, axis=0).T):
            value, margin = rows[:, number], tolerance[:, number]
            end = np.searchsorted(column, value + margin, "right")
            counts[:, number] = end - np.searchsorted(column, value - margin)
    return np.log(len(comparison.values) / counts.clip(min=1))


def _evidence(comparison: Comparison, matches: Matches, surprise: np.ndarray) -> np.ndarray:
    """Return how much better each matched row agrees with its query than any rival does."""
    values, query_rows = comparison.values, comparison.queries[matches.query]
    n_rows = len(values)
    sampled = np.linspace(0, n_rows - 1, min(n_rows, _N_SAMPLED_RIVALS)).astype(int)
    rivals = np.hstack(
        [
            np.broadcast_to(sampled, (len(query_rows), len(sampled))),
            (query_rows[:, None] + _NEIGHBOUR_OFFSETS) % n_rows,
            (matches.row[:, None] + _NEIGHBOUR_OFFSETS) % n_rows,
        ]
    )
    gaps = differences(values[query_rows, None], values[rivals])
    gaps /= comparison.tolerance[matches.query, None]
    # A column counts against a rival by how far it misses, up to the rarity of the value.
    against = np.minimum(np.log(gaps.clip(min=1)), surprise[:, None]).sum(axis=2)
    # A sampled row stands for the rows that were not sampled.
    against[:, : len(sampled)] -= np.log(n_rows / len(sampled))
    # Further copies of the row are no rivals.
    against[(gaps.max(axis=2) <= 1) | (rivals == matches.row[:, None])] = np.inf
    return np.minimum(against.min(axis=1), surprise.sum(axis=1) - np.log(n_rows))
