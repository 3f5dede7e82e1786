"""Convert a table's time column to seconds, and interpolate its channels onto one even grid."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from foldproof.data.modalities.signal import MAX_VALUES, TOO_LONG, Recording
from foldproof.data.readers.numbers import parse_number_columns
from foldproof.data.readers.tables import Row
from foldproof.utils.errors import InputError, UnreadableError

# The name of a time column. Its group is the unit, as in "time_ms".
TIME_COLUMN = re.compile(r"(?:t|time|timestamp|datetime|seconds)(?:_?[(\[]?(s|ms|us|ns)[)\]]?)?")
# A cell with a number, or with the mark for a missing one.
NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?|nan?", re.IGNORECASE)

_UNITS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
# A first time beyond this many seconds, or about three years, is counted from 1970.
_MIN_EPOCH_SECONDS = 1e8
# A gap of more than this many of a channel's usual steps is a pause, and is not filled in.
_MAX_GAP_STEPS = 10


def read_seconds(rows: list[Row], column: str, path: Path, rate: float | None) -> np.ndarray:
    """Return each row's seconds since the earliest row. The column holds numbers or ISO dates."""
    if NUMBER.fullmatch(rows[0].cells[column]):
        times = parse_number_columns(rows, [column], path)[:, 0]
        return (times - times.min()) / _UNITS_PER_SECOND[_infer_unit(times, column, path, rate)]
    cells = pd.Series([row.cells[column] for row in rows])
    dates = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
    invalid = cells.index[dates.isna()]
    if len(invalid):
        row = rows[invalid[0]]
        raise InputError(
            f"{path}, line {row.line}: expected seconds, or a time such as 2024-01-31 12:00:00.02, "
            f"found '{row.cells[column]}'. Save the times in one of those ways."
        )
    return (dates - dates.min()).dt.total_seconds().to_numpy()


def _infer_unit(times: np.ndarray, column: str, path: Path, rate: float | None) -> str:
    """Return the unit of `times`, from the column's name, their size, or the source's `rate`."""
    name_match = TIME_COLUMN.fullmatch(column)
    if name_match and name_match[1]:
        return name_match[1]
    # Counted from 1970, a time shows its unit by its size.
    for unit, per_second in reversed(_UNITS_PER_SECOND.items()):
        if times[0] > _MIN_EPOCH_SECONDS * per_second:
            return unit
    steps = np.diff(np.unique(times))
    step = float(np.median(steps)) if len(steps) else 1
    if rate:
        for unit, per_second in _UNITS_PER_SECOND.items():
            if 0.5 < rate * step / per_second < 2:
                return unit
    may_be_milliseconds = step >= 2
    # A spreadsheet counts days since 1900, of which there have been about 45,000.
    may_be_days = 3e4 < times[0] < 6e4 and step < 1e-4
    if may_be_milliseconds or may_be_days:
        raise InputError(
            f"{path}: expected the unit of `{column}`, found steps of {step:g} without one. Give "
            "the source its `rate`, or call the column such as `time_s` or `time_ms`."
        )
    return "s"


def align_channels(channels: dict[str, pd.Series], wanted: list[str] | None) -> Recording:
    """Interpolate the `wanted` channels, each indexed by seconds, onto one even grid.

    The grid has the fastest channel's rate, and spans the time that all channels cover.
    """
    # Values with equal times are averaged.
    kept = {
        name: channel.dropna().groupby(level=0).mean()
        for name, channel in channels.items()
        if wanted is None or name in wanted
    }
    if min(map(len, kept.values()), default=0) < 2:
        raise UnreadableError("a channel has no values")
    shortest_step = min(np.median(np.diff(channel.index)) for channel in kept.values())
    rate = float(f"{1 / shortest_step:.3g}")
    start = max(channel.index[0] for channel in kept.values())
    end = min(channel.index[-1] for channel in kept.values())
    # The small addend keeps a rounding error from dropping the last point.
    n_points = (end - start) * rate + 1 + 1e-6
    if not 2 <= n_points * len(kept) <= MAX_VALUES:
        raise UnreadableError("its channels share no time" if n_points < 2 else TOO_LONG)
    grid = start + np.arange(int(n_points)) / rate
    values = np.column_stack([_interpolate(channel, grid) for channel in kept.values()])
    return Recording(values, list(kept), rate)


def _interpolate(channel: pd.Series, grid: np.ndarray) -> np.ndarray:
    """Return the channel's values at the times in `grid`, with NaN rather than a line in pauses."""
    steps = np.diff(channel.index)
    enclosing_steps = steps[(np.searchsorted(channel.index, grid) - 1).clip(0, len(steps) - 1)]
    is_known = enclosing_steps <= _MAX_GAP_STEPS * np.median(steps)
    return np.where(is_known, np.interp(grid, channel.index, channel), np.nan)
