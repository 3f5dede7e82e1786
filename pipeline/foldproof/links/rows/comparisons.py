"""The ways in which two rows can be the same, each with its tolerance for every value."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

# Rows are stored as float32, so a value may be off by this share of its size.
FLOAT_ERROR = float(np.finfo(np.float32).eps)
_DECIMALS = range(9)
_SIGNIFICANT_DIGITS = range(2, 8)
# A factor and an offset fit any two values, and rows of a few levels are often proportional.
_MIN_DISTINCT_VALUES = 6
# A row that was multiplied has often been rounded too. These are shares of the row's spread.
_PROPORTIONAL_TOLERANCES = (1e-5, 1e-3)

# Gives what one step in the last digit of each value is worth, at a precision.
type _Step = Callable[[np.ndarray, int], np.ndarray | float]


class Comparison(NamedTuple):
    """Rows in a form in which a copy agrees with its original, value by value."""

    # [rows, columns], with NaN for an empty cell.
    values: np.ndarray
    # The positions of the rows that may be copies.
    queries: np.ndarray
    # [queries, columns]: how far the original's value may lie from the copy's.
    tolerance: np.ndarray
    # [rows, columns]: the rows in units of their tolerance, for the index.
    points: np.ndarray
    # The number of values that were used up in bringing a row into this form.
    n_fitted: int = 0

    @classmethod
    def within(
        cls, values: np.ndarray, queries: np.ndarray, margin: float | np.ndarray
    ) -> Comparison:
        """Compare with a `margin` that is the same in all rows."""
        magnitudes = np.abs(np.nan_to_num(values))
        tolerance = margin + FLOAT_ERROR * magnitudes[queries]
        unit = margin + FLOAT_ERROR * magnitudes.max(axis=0)
        return cls(values, queries, tolerance, values / unit)

    def of(self, positions: np.ndarray) -> Comparison:
        """Keep only the queries at these `positions`."""
        return self._replace(queries=self.queries[positions], tolerance=self.tolerance[positions])


def rounded_to_decimals(values: np.ndarray) -> Iterator[Comparison]:
    """Compare each row with those that round to it, at the number of decimals that it has."""
    for decimals, queries in _rows_by_precision(values, _DECIMALS, _decimal_place):
        yield Comparison.within(values, queries, 0.5 * 10.0**-decimals)


def rounded_to_significant_digits(values: np.ndarray) -> Iterator[Comparison]:
    """Compare each row with those that round to it, at its number of significant digits."""
    yield from _to_significant_digits(
        values, _rows_by_precision(values, _SIGNIFICANT_DIGITS, _last_place)
    )


def rounded_throughout(values: np.ndarray, *tables: np.ndarray) -> Iterator[Comparison]:
    """Compare all rows at the precision of the coarsest of the `tables`, which list their rows."""

    def coarsest(precisions: range, step: _Step) -> int:
        return min(
            max(needed for needed, _ in _rows_by_precision(values[rows], precisions, step))
            for rows in tables
        )

    everything = np.arange(len(values))
    yield Comparison.within(values, everything, 0.5 * 10.0 ** -coarsest(_DECIMALS, _decimal_place))
    if (digits := coarsest(_SIGNIFICANT_DIGITS, _last_place)) < _SIGNIFICANT_DIGITS[-1]:
        yield from _to_significant_digits(values, [(digits, everything)])


def proportional(values: np.ndarray) -> Iterator[Comparison]:
    """Compare standardised rows, which one factor and one offset for a whole row do not change."""
    n_distinct = 1 + (np.diff(np.sort(values, axis=1), axis=1) > 0).sum(axis=1)
    queries = np.flatnonzero(n_distinct >= _MIN_DISTINCT_VALUES)
    if not len(queries):
        return
    rows = values[queries]
    centred = rows - np.nanmean(rows, axis=1, keepdims=True)
    standardised = np.full_like(values, np.nan)
    standardised[queries] = centred / np.nanstd(rows, axis=1, keepdims=True)
    for margin in _PROPORTIONAL_TOLERANCES:
        yield Comparison.within(standardised, queries, margin)._replace(n_fitted=2)


def column_steps(values: np.ndarray) -> np.ndarray:
    """Return what one step in the last decimal of each column is worth."""
    steps = np.empty(values.shape[1])
    for decimals, columns in _rows_by_precision(values.T, _DECIMALS, _decimal_place):
        steps[columns] = 10.0**-decimals
    return steps


def _to_significant_digits(
    values: np.ndarray, queries_by_digits: Iterable[tuple[int, np.ndarray]]
) -> Iterator[Comparison]:
    logarithms = np.log(np.abs(values), where=values != 0, out=np.zeros_like(values))
    for digits, queries in queries_by_digits:
        rows = np.nan_to_num(values[queries])
        tolerance = 0.5 * _last_place(rows, digits) + FLOAT_ERROR * np.abs(rows)
        largest_relative_error = 0.5 * 10.0 ** (1 - digits)
        yield Comparison(values, queries, tolerance, logarithms / largest_relative_error)


def _decimal_place(values: np.ndarray, decimals: int) -> float:
    return 10.0**-decimals


def _last_place(values: np.ndarray, digits: int) -> np.ndarray:
    """Return what one step in the last of `digits` significant digits is worth, for each value."""
    magnitudes = np.maximum(np.abs(values), np.finfo(np.float32).tiny) * (1 + FLOAT_ERROR)
    return 10.0 ** (np.floor(np.log10(magnitudes)) + 1 - digits)


def _rows_by_precision(
    values: np.ndarray, precisions: range, step: _Step
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each precision with the rows that need it. The last one takes all that are left."""
    remaining = np.arange(len(values))
    for precision in precisions:
        rows = np.nan_to_num(values[remaining])
        steps = step(rows, precision)
        errors = np.abs(np.round(rows / steps) * steps - rows)
        fits = (errors <= FLOAT_ERROR * np.abs(rows)).all(axis=1) | (precision == precisions[-1])
        if fits.any():
            yield precision, remaining[fits]
        remaining = remaining[~fits]
