"""A raw recording's values and rate: from sound files, arrays, and tables with or without times."""

import io
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy import soundfile

from foldproof.data.readers.ids import ARRAY_SUFFIXES, SOUND_SUFFIXES
from foldproof.data.readers.numbers import number_columns
from foldproof.data.readers.tables import ANY, Row, column_key, read_table
from foldproof.utils.arrays import load_untrusted
from foldproof.utils.errors import InputError, UnreadableError
from foldproof.utils.files import read_text

MAX_VALUES = 500_000_000
_TOO_LONG = f"longer than the limit of {MAX_VALUES:,} values"
_TIME = re.compile(r"(?:t|time|timestamp|datetime|seconds)(?:_?[(\[]?(s|ms|us|ns)[)\]]?)?")
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_NO_CHANNEL = re.compile(r"(class|label|activity|target|subject|patient|user)(_?id|_name)?")
# In a channel's usual steps.
_LONGEST_GAP = 10
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?|nan?", re.IGNORECASE)


class Recording(NamedTuple):
    """`values` is [time, channels]. The channels of a sound or an array are named by number."""

    values: np.ndarray
    channels: list[str]
    rate: float | None = None

    @classmethod
    def of(cls, values: np.ndarray, rate: float | None = None) -> Recording:
        return cls(values, [str(number) for number in range(values.shape[1])], rate)


def read_recording(
    path: Path, data: bytes, wanted: list[str] | None, rate: float | None = None
) -> Recording:
    """Of a table, only the `wanted` channels need be numbers. `rate` is what its source says."""
    if not data:
        raise UnreadableError("empty file")
    if path.name.lower().endswith(SOUND_SUFFIXES):
        return _sound(data)
    if path.name.lower().endswith(ARRAY_SUFFIXES):
        return _array(data)
    return _table(path, wanted, rate)


def _sound(data: bytes) -> Recording:
    try:
        with soundfile.SoundFile(io.BytesIO(data)) as sound:
            if sound.frames * sound.channels > MAX_VALUES:
                raise UnreadableError(_TOO_LONG)
            # libsndfile plays what there is of a WAV file that was cut short.
            if re.search(r"^data : (?!0 |4294967295)\d+ \(should be", sound.extra_info, re.M):
                raise UnreadableError("damaged or cut short")
            return Recording.of(sound.read(dtype="float32", always_2d=True), sound.samplerate)
    except soundfile.SoundFileError:
        raise UnreadableError("not a sound, or a damaged one") from None


def _array(data: bytes) -> Recording:
    if not isinstance(values := load_untrusted(data), np.ndarray):
        if len(values.files) != 1:
            raise UnreadableError("not one array")
        if values.zip.infolist()[0].file_size > 8 * MAX_VALUES:
            raise UnreadableError(_TOO_LONG)
        values = np.asarray(load_untrusted(data, values.files[0]))
    if values.ndim not in (1, 2) or values.dtype.kind not in "iuf":
        raise UnreadableError("not an array of time and channels")
    values = np.atleast_2d(values)
    return Recording.of(values if len(values) > values.shape[1] else values.T)


def _table(path: Path, wanted: list[str] | None, rate: float | None) -> Recording:
    lines = [line for line in read_text(path).split("\n", 20)[:20] if line.strip(",;\t| ")]
    separator = next((sign for sign in "\t;|," if lines and sign in lines[-1]), ",")
    cells = [[cell.strip(' "') for cell in line.split(separator)] for line in lines]
    # The header comes before the first numbers. It names a time, or else is the widest line.
    worded = [not any(map(_NUMBER.fullmatch, each)) for each in cells]
    if all(worded):
        raise UnreadableError("no values")
    if first := worded.index(False):
        above = [[column_key(cell) for cell in each if cell] for each in cells[:first]]
        header = max(
            above[::-1], key=lambda each: (any(map(_TIME.fullmatch, each)), len(set(each)))
        )
        rows = read_table(path, {ANY: [max(header, key=len, default="")]})
    else:
        rows = read_table(path, {}, [f"column {number}" for number in range(len(cells[0]))])
    time = next((name for name in rows[0].cells if _TIME.fullmatch(name)), None)
    if time and {"channel", "value"} <= rows[0].cells.keys():
        long = {"channel": [column_key(row.cells["channel"]) for row in rows]}
        values = number_columns(rows, ["value"], path, may_lack=True)[:, 0]
        table = pd.DataFrame(long | {"value": values}, _seconds(rows, time, path, rate))
        return _aligned({n: each.value for n, each in table.groupby("channel")}, wanted)
    names = [n for n in rows[0].cells if n != time and (wanted is None or n in wanted)]
    if leaked := [name for name in names if _NO_CHANNEL.fullmatch(name)]:
        raise InputError(
            f"{path}: expected channels alone, found the column `{leaked[0]}`, which would give "
            "the class away. List the channels in the dataset's `signal.channels`."
        )
    values = number_columns(rows, names, path, may_lack=True)
    if time is None:
        return Recording(values, names)
    seconds = _seconds(rows, time, path, rate)
    if len(set(seconds)) < 0.75 * np.isfinite(values).sum(axis=0).max(initial=0):
        if rate is None:
            raise InputError(
                f"{path}: expected a time for each value, found that many in `{time}` repeat. If "
                "the values are evenly spaced, give the source its `rate`."
            )
        return Recording(values, names)
    return _aligned(dict(pd.DataFrame(values, seconds, names).items()), wanted)


def _seconds(rows: list[Row], column: str, path: Path, rate: float | None) -> np.ndarray:
    if not _NUMBER.fullmatch(rows[0].cells[column]):
        cells = pd.Series([row.cells[column] for row in rows])
        moments = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
        for at in cells.index[moments.isna()][:1]:
            raise InputError(
                f"{path}, line {rows[at].line}: expected seconds, or a time such as "
                f"2024-01-31 12:00:00.02, found '{cells[at]}'. Save the times in one of those ways."
            )
        return (moments - moments.min()).dt.total_seconds().to_numpy()
    times = number_columns(rows, [column], path)[:, 0]
    return (times - times.min()) / _PER_SECOND[_unit(times, column, path, rate)]


def _unit(times: np.ndarray, column: str, path: Path, rate: float | None) -> str:
    if (stated := _TIME.fullmatch(column)) and stated[1]:
        return stated[1]
    # Counted from 1970, a time shows its unit by its size.
    for unit in (unit for unit in ("ns", "us", "ms", "s") if times[0] > 1e8 * _PER_SECOND[unit]):
        return unit
    step = float(np.median(steps)) if len(steps := np.diff(np.unique(times))) else 1
    for unit in (u for u, count in _PER_SECOND.items() if rate and 0.5 < rate * step / count < 2):
        return unit
    # Whole steps may be milliseconds, and tiny ones from about 45,000 a spreadsheet's days.
    if step >= 2 or (3e4 < times[0] < 6e4 and step < 1e-4):
        raise InputError(
            f"{path}: expected the unit of `{column}`, found steps of {step:g} without one. Give "
            "the source its `rate`, or call the column such as `time_s` or `time_ms`."
        )
    return "s"


def _aligned(channels: dict[str, pd.Series], wanted: list[str] | None) -> Recording:
    """On one even grid, at the fastest channel's rate, over the time that all channels cover."""
    known = {
        name: each.dropna().groupby(level=0).mean()
        for name, each in channels.items()
        if wanted is None or name in wanted
    }
    if min(map(len, known.values()), default=0) < 2:
        raise UnreadableError("a channel has no values")
    rate = float(f"{1 / min(np.median(np.diff(each.index)) for each in known.values()):.3g}")
    start = max(each.index[0] for each in known.values())
    count = (min(each.index[-1] for each in known.values()) - start) * rate + 1 + 1e-6
    if not 2 <= count * len(known) <= MAX_VALUES:
        raise UnreadableError("its channels share no time" if count < 2 else _TOO_LONG)
    grid = start + np.arange(int(count)) / rate
    return Recording(
        np.column_stack([_at(grid, each) for each in known.values()]), list(known), rate
    )


def _at(grid: np.ndarray, channel: pd.Series) -> np.ndarray:
    """NaN in a pause, where a line would be made up."""
    steps = np.diff(channel.index)
    within = steps[(np.searchsorted(channel.index, grid) - 1).clip(0, len(steps) - 1)]
    is_known = within <= _LONGEST_GAP * np.median(steps)
    return np.where(is_known, np.interp(grid, channel.index, channel), np.nan)
