"""Find the rows that agree with a query row within its tolerance, or that nearly do."""

from typing import NamedTuple

import numpy as np
lazy from scipy.spatial import KDTree

from foldproof.links.rows.comparisons import Comparison

# Rows within this many tolerances are near misses. Their number shows what chance does.
NEAR_MISS = 4
# A k-d tree is slow in many dimensions, so wider rows are projected onto this many.
_INDEX_DIMENSIONS = 8
_N_NEIGHBOURS = 3


class Matches(NamedTuple):
    """Parallel arrays. A distance is the largest difference in any column, in tolerances."""

    # Positions in the comparison's `queries`.
    query: np.ndarray
    row: np.ndarray
    distance: np.ndarray

    def where(self, is_kept: np.ndarray) -> Matches:
        return Matches(*(array[is_kept] for array in self))


def find_matches(comparison: Comparison, among: np.ndarray | None = None) -> Matches:
    """Return each query's nearest few rows, as far as they lie within `NEAR_MISS` tolerances.

    They are taken from the rows `among`, or by default from all.
    """
    among = np.arange(len(comparison.values)) if among is None else among
    points = _project(np.nan_to_num(comparison.points))
    # A tree cannot divide equal points, so only the first of them goes into it.
    keys = points.view(f"V{points.strides[0]}").ravel()
    first_rows = among[np.unique(keys[among], return_index=True)[1]]
    tree = KDTree(points[first_rows], balanced_tree=False)
    radius = NEAR_MISS * np.sqrt(points.shape[1])
    _, nearest = tree.query(points[comparison.queries], _N_NEIGHBOURS, distance_upper_bound=radius)

    matches = []
    for neighbours in nearest.T:
        query = np.flatnonzero(neighbours < len(first_rows))
        row = first_rows[neighbours[query]]
        is_another = row != comparison.queries[query]
        query, row = query[is_another], row[is_another]
        gaps = differences(comparison.values[comparison.queries[query]], comparison.values[row])
        matches.append((query, row, (gaps / comparison.tolerance[query]).max(axis=1)))
    found = Matches(*map(np.concatenate, zip(*matches, strict=True)))
    return found.where(found.distance <= NEAR_MISS)


def differences(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return |a - b|. An empty cell equals another, and is infinitely far from any number."""
    gaps = np.abs(a - b)
    gaps[np.isnan(gaps)] = np.inf
    gaps[np.isnan(a) & np.isnan(b)] = 0
    return gaps


def _project(points: np.ndarray) -> np.ndarray:
    """Project wide rows onto a few random directions, which lengthens no distance."""
    if points.shape[1] <= _INDEX_DIMENSIONS:
        return np.ascontiguousarray(points)
    directions = np.random.default_rng(0).normal(size=(points.shape[1], _INDEX_DIMENSIONS))
    # Unlike a matrix product, einsum rounds equal rows equally wherever they stand.
    return np.ascontiguousarray(np.einsum("ij,jk->ik", points, np.linalg.qr(directions).Q))
