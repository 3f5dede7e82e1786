"""Read a recording from a table, such as a sensor's CSV export.

A wide table has a column for each channel, and perhaps one for the time. A long table has the
columns time, channel and value.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from foldproof.data.modalities.signal import Recording
from foldproof.data.modalities.signal.timestamps import (
    NUMBER,
    TIME_COLUMN,
    align_channels,
    read_seconds,
)
from foldproof.data.readers.numbers import parse_number_columns
from foldproof.data.readers.tables import ANY_COLUMN, Row, column_key, read_table, read_table_text
from foldproof.utils.errors import InputError, UnreadableError

_LABEL_COLUMN = re.compile(r"(class|label|activity|target|subject|patient|user)(_?id|_name)?")
# The header is looked for in this many lines.
_PREAMBLE_LINES = 20
# With fewer distinct times than this for each value, the clock is too coarse to place the values.
_MIN_TIMES_PER_VALUE = 0.75


def read_recording_table(path: Path, wanted: list[str] | None, rate: float | None) -> Recording:
    """Read the `wanted` channels, or all. `rate` is the one that the source states."""
    rows = _read_rows(path)
    columns = rows[0].cells.keys()
    time_column = next(filter(TIME_COLUMN.fullmatch, columns), None)
    if time_column and {"channel", "value"} <= columns:
        return align_channels(_split_long_table(rows, time_column, path, rate), wanted)

    channels = [
        name for name in columns if name != time_column and (wanted is None or name in wanted)
    ]
    if label_columns := [name for name in channels if _LABEL_COLUMN.fullmatch(name)]:
        raise InputError(
            f"{path}: expected channels alone, found the column `{label_columns[0]}`, which would "
            "give the class away. List the channels in the dataset's `signal.channels`."
        )
    values = parse_number_columns(rows, channels, path, allow_missing=True)
    if time_column is None:
        return Recording(values, channels)
    seconds = read_seconds(rows, time_column, path, rate)
    longest_channel = np.isfinite(values).sum(axis=0).max(initial=0)
    if len(set(seconds)) < _MIN_TIMES_PER_VALUE * longest_channel:
        if rate is None:
            raise InputError(
                f"{path}: expected a time for each value, found that many in `{time_column}` "
                "repeat. If the values are evenly spaced, give the source its `rate`."
            )
        return Recording(values, channels)
    table = pd.DataFrame(values, index=seconds, columns=channels)
    return align_channels(dict(table.items()), wanted)


def _read_rows(path: Path) -> list[Row]:
    """Read the rows below the header, skipping any preamble. Without a header, number columns."""
    first_lines = read_table_text(path).split("\n", _PREAMBLE_LINES)[:_PREAMBLE_LINES]
    lines = [line for line in first_lines if line.strip(",;\t| ")]
    separator = next((sign for sign in "\t;|," if lines and sign in lines[-1]), ",")
    split_lines = [[cell.strip(' "') for cell in line.split(separator)] for line in lines]
    has_numbers = [any(map(NUMBER.fullmatch, cells)) for cells in split_lines]
    if not any(has_numbers):
        raise UnreadableError("no values")
    text_lines = split_lines[: has_numbers.index(True)]
    if not text_lines:
        return read_table(path, {}, [f"column {number}" for number in range(len(split_lines[0]))])

    # The header comes before the first numbers. It names a time, or else is the widest line.
    candidates = [[column_key(cell) for cell in cells if cell] for cells in reversed(text_lines)]
    header = max(
        candidates, key=lambda names: (any(map(TIME_COLUMN.fullmatch, names)), len(set(names)))
    )
    # `read_table` finds that line again by its longest name.
    return read_table(path, {ANY_COLUMN: [max(header, key=len, default="")]})


def _split_long_table(
    rows: list[Row], time_column: str, path: Path, rate: float | None
) -> dict[str, pd.Series]:
    """Return each channel's values, indexed by seconds."""
    channels = [column_key(row.cells["channel"]) for row in rows]
    values = parse_number_columns(rows, ["value"], path, allow_missing=True)[:, 0]
    seconds = read_seconds(rows, time_column, path, rate)
    table = pd.DataFrame({"channel": channels, "value": values}, index=seconds)
    return {name: channel_rows.value for name, channel_rows in table.groupby("channel")}
