"""Find the factor and offset of each column that turn one table's rows into another's.

Standardising both tables brings copies close. Among the closest pairs, RANSAC then looks for
several that one map fits far more exactly.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from foldproof.links.rows.comparisons import FLOAT_ERROR, Comparison, column_steps
from foldproof.links.rows.matching import NEAR_MISS

_MAX_PROBES = 2048
_N_CANDIDATES = 48
_MAX_FITTED_PAIRS = 100
# Any two pairs fit some map, so only further ones are evidence.
_MIN_PAIRS = 4
_MIN_COLUMNS = 3
# In standard deviations: how exactly a pair must fit, how much a map must change, and the
# coarsest rounding that is allowed for.
_MAX_RESIDUAL = 0.02
_MIN_CHANGE = 0.02
_MAX_ROUNDING = 1e-3
# The errors of rounding reach twice their median, and the fit adds its own.
_TOLERANCE_IN_MEDIANS = 6
_DISTANCES_PER_BLOCK = 1 << 22


def rescaled(values: np.ndarray, table: np.ndarray, reference: np.ndarray) -> Iterator[Comparison]:
    """Compare all rows, with the rows `table` in the units of the rows `reference`.

    Nothing is yielded if no map is found, or if the units are the same already.
    """
    if len(table) < _MIN_PAIRS or values.shape[1] < _MIN_COLUMNS:
        return
    mean, deviation = _moments(values[reference])
    own_mean, own_deviation = _moments(values[table])
    source = (values[table] - own_mean) / own_deviation
    if (fit := _fit_map(source, (values[reference] - mean) / deviation)) is None:
        return
    slope, offset, residual = fit
    converted = values.copy()
    converted[table] = (source * slope + offset) * deviation + mean
    float_error = FLOAT_ERROR * (1 + np.abs(own_mean) / own_deviation)
    # Either table may have been rounded after rescaling. Coarse steps are the data's own.
    own_steps = column_steps(values[table]) / own_deviation
    steps = np.stack([own_steps, column_steps(values[reference]) / deviation])
    step = (steps * (steps <= _MAX_ROUNDING)).max(axis=0)
    margin = _TOLERANCE_IN_MEDIANS * (residual + float_error) + step
    change = np.nan_to_num(np.abs(converted[table] - values[table]) / deviation)
    # A table that is standardised a second time changes little, but by more than the margin.
    if (np.median(change, axis=0) > np.minimum(_MIN_CHANGE, NEAR_MISS * margin)).any():
        yield Comparison.within(converted, np.arange(len(values)), margin * deviation)


def _moments(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and standard deviation, with 1 for that of a constant column."""
    known = np.ma.masked_invalid(rows)
    deviation = known.std(axis=0).filled(0)
    return known.mean(axis=0).filled(0), np.where(deviation > 0, deviation, 1)


def _fit_map(
    source: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Return each column's slope, offset and median residual, if enough rows fit one map."""
    probes = source[:: -(-len(source) // _MAX_PROBES)]
    nearest, ambiguity = _nearest_rows(probes, target)
    candidates = np.argsort(ambiguity, kind="stable")[:_N_CANDIDATES]
    fits = _largest_consensus(probes[candidates], target[nearest[candidates]])
    if fits.sum() < _MIN_PAIRS:
        return None
    x, y = probes[candidates[fits]], target[nearest[candidates[fits]]]
    slope, offset, residual = _fit_lines(x, y)

    # This map finds more pairs, and they settle the columns that the first few did not vary in.
    # They must fit about as well, or the neighbours in a dense table would outnumber the copies.
    nearest, _ = _nearest_rows(probes * slope + offset, target)
    allowed = np.clip(_TOLERANCE_IN_MEDIANS * residual, 2 * _MAX_ROUNDING, _MAX_RESIDUAL)
    misses = np.abs(probes * slope + offset - target[nearest]) > allowed
    is_varied = np.ptp(np.nan_to_num(x), axis=0) > 0
    fits = ~misses[:, is_varied].any(axis=1)
    if fits.sum() < _MIN_PAIRS:
        return None
    return _fit_lines(probes[fits][:_MAX_FITTED_PAIRS], target[nearest[fits]][:_MAX_FITTED_PAIRS])


def _nearest_rows(probes: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each probe's nearest row, and its squared distance over that of the second nearest."""
    probes, target = np.nan_to_num(probes), np.nan_to_num(target)
    squared_lengths = np.square(target).sum(axis=1)
    nearest, ambiguity = [], []
    n_blocks = min(len(probes), 1 + len(probes) * len(target) // _DISTANCES_PER_BLOCK)
    for block in np.array_split(probes, n_blocks):
        distances = squared_lengths - 2 * block @ target.T
        rows, best = np.arange(len(block)), distances.argmin(axis=1)
        distances[rows, best] = np.inf
        first = np.square(block - target[best]).sum(axis=1)
        second = np.square(block - target[distances.argmin(axis=1)]).sum(axis=1)
        nearest.append(best)
        ambiguity.append((first + FLOAT_ERROR) / (second + FLOAT_ERROR))
    return np.concatenate(nearest), np.concatenate(ambiguity)


def _largest_consensus(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return which pairs of rows fit the best of the maps that two of them define."""
    best = np.zeros(len(x), dtype=bool)
    for i, j in combinations(range(len(x)), 2):
        slope = _slopes(x[j] - x[i], y[j] - y[i])
        # Where the two rows are equal, the column has no slope, and nothing counts as a miss.
        misses = np.abs(y[i] + slope * (x - x[i]) - y) > _MAX_RESIDUAL
        fits = ~misses.any(axis=1)
        if fits.sum() > best.sum() and (slope > 0).sum() >= max(_MIN_COLUMNS, len(slope) // 3):
            best = fits
    return best


def _fit_lines(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each column's slope, offset and median residual. Theil–Sen resists wrong pairs."""
    i, j = np.triu_indices(len(x), 1)
    slope = _column_medians(_slopes(x[j] - x[i], y[j] - y[i]), 1)
    offset = _column_medians(y - slope * x, 0)
    return slope, offset, _column_medians(np.abs(x * slope + offset - y), 0)


def _slopes(run: np.ndarray, rise: np.ndarray) -> np.ndarray:
    return np.divide(rise, run, where=run != 0, out=np.full_like(run, np.nan))


def _column_medians(rows: np.ndarray, default: float) -> np.ndarray:
    """Return the median of each column's numbers, or `default` where it has none."""
    return np.nanmedian(np.where(np.isnan(rows).all(axis=0), default, rows), axis=0)
