"""Search a dataset's rows of values for copies."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd

from foldproof.links.pairs import Pair
from foldproof.links.rows.chance import WeighedMatches, beyond_chance, count_free_columns, weigh
from foldproof.links.rows.comparisons import (
    Comparison,
    proportional,
    rounded_throughout,
    rounded_to_decimals,
    rounded_to_significant_digits,
)
from foldproof.links.rows.excess import excess_matches
from foldproof.links.rows.matching import differences, find_matches
from foldproof.links.rows.scales import rescaled

# The largest table is compared as a whole with the next few.
_MAX_TABLES = 16
# An index may repeat a few numbers, where a table was appended to another.
_MIN_DISTINCT_SHARE = 0.9
# An index that is out of order must use at least this share of the numbers in its range.
_MIN_INDEX_DENSITY = 0.2


def copied_rows(values: np.ndarray, tables: np.ndarray) -> Iterator[Pair]:
    """Yield the pairs of rows that are copies, each once.

    `values` is [rows, columns], in the order of the files. `tables` gives each row a number from
    0, which is shared by the rows that would have been rescaled together.
    """
    values = np.where(np.isfinite(values), values, np.nan).astype(float)
    is_index = np.array([_is_index(column, tables) for column in values.T])
    if is_index.all():
        return
    values = values[:, ~is_index]
    by_size = np.argsort(-np.bincount(tables), kind="stable")[:_MAX_TABLES]
    reference, *others = filter(len, (np.flatnonzero(tables == number) for number in by_size))
    n_free = count_free_columns(values[reference])

    def weigh_unequal(comparison: Comparison) -> WeighedMatches:
        # Equal rows are judged at their own precision. A finer one would flatter them.
        matches = find_matches(comparison)
        gaps = differences(values[comparison.queries[matches.query]], values[matches.row])
        return weigh(comparison, matches.where(gaps.any(axis=1)), n_free)

    weighed = [weigh(each, find_matches(each), n_free) for each in rounded_to_decimals(values)]
    weighed += map(weigh_unequal, rounded_to_significant_digits(values))
    in_excess: list[Pair] = []
    under_maps = []
    for table in others:
        for comparison in rounded_throughout(values, table, reference):
            in_excess += excess_matches(comparison, table, reference)
        for comparison in rescaled(values, table, reference):
            weighed.append(weigh_unequal(comparison.of(table)))
            under_maps.append(list(excess_matches(comparison, table, reference)))
    weighed += map(weigh_unequal, proportional(values))
    proven = list(_proven_alone(weighed, len(values)))
    proven_rows = {(pair.a, pair.b) for pair in proven}
    for pairs in under_maps:
        # A map may only shift a grid of experiments onto itself, unless proven copies bear it out.
        if any((pair.a, pair.b) in proven_rows for pair in pairs):
            in_excess += pairs
    seen = set()
    for pair in chain(proven, in_excess):
        if (pair.a, pair.b) not in seen:
            seen.add((pair.a, pair.b))
            yield pair


def _proven_alone(weighed: list[WeighedMatches], n_rows: int) -> Iterator[Pair]:
    for pairs, is_copy in zip(weighed, beyond_chance(weighed, n_rows), strict=True):
        rows, evidence = pairs.rows[is_copy].tolist(), pairs.evidence[is_copy]
        for (a, b), chance in zip(rows, np.exp(-evidence).tolist(), strict=True):
            yield Pair(a, b, 1 - chance)


def _is_index(column: np.ndarray, tables: np.ndarray) -> bool:
    """Say whether a column numbers the rows: whole, distinct in each table, and rising or dense."""
    if (column != np.round(column)).any():
        return False
    by_table = pd.Series(column).groupby(tables)
    if by_table.nunique().sum() < _MIN_DISTINCT_SHARE * len(column):
        return False
    spans = by_table.max() - by_table.min()
    is_dense = spans * _MIN_INDEX_DENSITY <= len(column)
    return bool((by_table.is_monotonic_increasing | is_dense).all())
