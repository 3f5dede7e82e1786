"""The modality of time series and speech, which are brought to one rate and may be windowed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from PIL import Image
lazy from scipy.signal import resample_poly

from foldproof.data.modalities.base import Modality, SampleInput, ScannedSample
from foldproof.data.modalities.signal import MAX_VALUES, Recording
from foldproof.data.modalities.signal.preview import draw_signal
from foldproof.data.modalities.signal.recordings import read_recording, read_sound_format
from foldproof.data.modalities.signal.settings import SignalSettings
from foldproof.data.raw_files import RawFile
from foldproof.data.readers.ids import ARRAY_SUFFIXES, SOUND_SUFFIXES
from foldproof.data.readers.numbers import parse_number
from foldproof.data.readers.tables import column_key
from foldproof.links.discover import LinkSearches
from foldproof.utils.arrays import from_bytes, to_bytes
from foldproof.utils.errors import InputError, UnreadableError
from foldproof.utils.hashing import hash_bytes, hash_value
from foldproof.utils.text import format_list
lazy from foldproof.data.modalities.signal.copies import signal_links

_PREVIEW_SIZE = (200, 120)
# Resampling may multiply a recording's length by a factor in this range.
_MIN_RATE_RATIO = 1e-3
_MAX_RATE_RATIO = 100


class SignalModality(Modality):
    """A sample is a whole recording, or one window of it if `signal.window` is set."""

    noun = "signal"
    suffixes = (*SOUND_SUFFIXES, *ARRAY_SUFFIXES, ".csv", ".tsv")
    converted_suffix = ".npy"
    searches = implied_searches = ("near",)
    gaps = ("sounds at another speed or pitch, and filtered sensor series, are not searched for",)
    columns: ClassVar[Mapping[str, Any]] = {"rate": "", "raw_rate": "", "length": 0, "channels": ""}

    def scan_sample(self, sample: SampleInput) -> list[ScannedSample]:
        settings = sample.signal
        data = sample.bytes()
        recording = _read_selected_channels(sample, data)
        is_known = np.isfinite(recording.values).all(axis=1)
        # Windows can avoid the gaps in a recording, but a whole recording must have none.
        if not (is_known.any() if settings.window else is_known.all()):
            raise UnreadableError("pauses or missing values")
        # Gaps are filled only so that resampling does not spread them.
        filled = pd.DataFrame(recording.values).ffill().bfill().to_numpy()
        values = _resample(filled, recording.rate, settings.rate, sample.path)

        length = settings.window or len(values)
        columns = {
            "rate": _format_rate(settings.rate or recording.rate),
            "raw_rate": _format_rate(recording.rate),
            "length": length,
            "channels": ";".join(recording.channels),
        }
        whole = ScannedSample.of(data, columns=columns)
        windows = [
            _scan_window(whole, values[start : start + length], start, settings)
            for start in _window_starts(is_known, len(values), length, settings.hop or length)
        ]
        if not windows:
            raise UnreadableError("shorter than one window")
        return windows

    def uniform_settings(self, paths: Sequence[Path]) -> dict[str, Any]:
        """Resample sounds of several rates to the most usual one, and mix unlike channels."""
        formats = [found for path in paths if (found := read_sound_format(path))]
        rates = Counter(rate for rate, _ in formats)
        signal: dict[str, Any] = {}
        if len(rates) > 1:
            signal["rate"] = max(sorted(rates), key=rates.__getitem__)
        if len({n_channels for _, n_channels in formats}) > 1:
            signal["channels"] = "mono"
        return {"signal": signal} if signal else {}

    def require_consistent(self, samples: pd.DataFrame) -> None:
        _require_one_value(
            samples, "rate", "one rate", "Set the dataset's `signal.rate` to resample all to one."
        )
        _require_one_value(
            samples,
            "channels",
            "one set of channels",
            "Set `signal.channels` to a list, or to `mono`.",
        )

    def link_search(self, raw: Path, converted: Path, store: Path) -> LinkSearches:
        return LinkSearches(partial(signal_links, raw, converted, store))

    def profile(self, samples: pd.DataFrame) -> dict[str, Any]:
        return {
            "raw_rate": format_list(sorted(set(samples.raw_rate)), 3) or "not stated",
            "median_length": int(samples.length.median()),
            "channels": samples.channels.iloc[0].count(";") + 1,
        }

    def item_fields(self, sample: Any) -> dict[str, Any]:
        return {"rate": float(sample.rate)} if sample.rate else {}

    def load(self, file: RawFile) -> np.ndarray:
        """Return the values as float32, with the shape [channels, time]."""
        return from_bytes(file.read()).T.copy()

    def preview(self, file: RawFile, at: int | None = None) -> Image.Image:
        return draw_signal(self.load(file), _PREVIEW_SIZE)

    def large_preview(self, file: RawFile, side: int) -> Image.Image:
        width, height = _PREVIEW_SIZE
        return draw_signal(self.load(file), (side, side * height // width))


def _read_selected_channels(sample: SampleInput, data: bytes) -> Recording:
    """Return the channels that `signal.channels` selects, with the file's or the source's rate."""
    setting = sample.signal.channels
    wanted = [column_key(name) for name in setting] if isinstance(setting, list) else None
    if sample.content is None:
        recording = read_recording(sample.path, data, wanted, _stated_rate(sample))
    else:
        recording = Recording.with_numbered_channels(_strip_padding(sample.content)[:, None])
    rate = recording.rate or _stated_rate(sample)

    available = recording.channels
    # Sorted by name, since two exports may order their columns differently.
    channels = wanted or sorted(available, key=lambda name: (len(name), name))
    if missing := [name for name in channels if name not in available]:
        raise InputError(
            f"{sample.path}: expected the channel {missing[0]}, found "
            f"{format_list(available, 12) or 'none'}. Correct the dataset's `signal.channels`."
        )
    values = recording.values[:, [available.index(name) for name in channels]].astype(np.float32)
    if not values.size:
        raise UnreadableError("no values")
    if setting == "mono":
        return Recording(values.mean(axis=1, keepdims=True), ["mono"], rate)
    return Recording(values, channels, rate)


def _strip_padding(row: np.ndarray) -> np.ndarray:
    """Drop the empty cells that a table's row ends in if other rows are longer."""
    last_value = int(np.flatnonzero(~np.isnan(row)).max(initial=-1))
    return row[: last_value + 1]


def _stated_rate(sample: SampleInput) -> float | None:
    """Return the rate that the sample's source states, if it states one."""
    if not sample.rate:
        return None
    rate = parse_number(sample.rate, f"The rate of {sample.path}")
    if rate <= 0:
        raise InputError(f"{sample.path}: expected a rate above 0, found {rate:g}. Correct it.")
    return rate


def _format_rate(rate: float | None) -> str:
    return f"{rate:g}" if rate else ""


def _resample(
    values: np.ndarray, rate: float | None, target_rate: float | None, path: Path
) -> np.ndarray:
    """Resample values of shape [time, channels] to `target_rate`, if there is one."""
    if target_rate is None or rate == target_rate:
        return values
    if rate is None:
        raise InputError(
            f"{path}: expected its rate, to resample it to {target_rate:g}, found none. Give the "
            "source a `rate`, or its table a `rate` column."
        )
    if not _MIN_RATE_RATIO <= target_rate / rate <= min(_MAX_RATE_RATIO, MAX_VALUES / values.size):
        raise UnreadableError(f"its rate of {rate:g} is too far from {target_rate:g}")
    ratio = Fraction(target_rate / rate).limit_denominator(1000)
    # Padding with zeros would put a step at each end of a signal with an offset, such as gravity.
    return resample_poly(values, ratio.numerator, ratio.denominator, padtype="edge")


def _window_starts(is_known: np.ndarray, n_values: int, length: int, hop: int) -> Iterator[int]:
    """Yield the start of each window that covers no gap.

    `is_known` has an entry for each raw value. All else counts the `n_values` after resampling.
    """
    n_missing_before = np.append(0, (~is_known).cumsum())
    raw_per_value = len(is_known) / n_values
    for start in range(0, n_values - length + 1, hop):
        raw_start = int(start * raw_per_value)
        raw_end = min(len(is_known), int(np.ceil((start + length) * raw_per_value)))
        if n_missing_before[raw_end] == n_missing_before[raw_start]:
            yield start


def _scan_window(
    whole: ScannedSample, values: np.ndarray, start: int, settings: SignalSettings
) -> ScannedSample:
    """Describe the `values` from `start` on, which are all of `whole` unless windows are cut."""
    converted = to_bytes(np.ascontiguousarray(values, np.float32))
    scanned = whole._replace(content_key=hash_bytes(converted), converted=converted)
    if not settings.window:
        return scanned
    # Raw bytes and settings are hashed, since resampling rounds differently on other machines.
    sha = hash_value([whole.sha, settings.rate, start, settings.window])
    # Silence is the same everywhere. As a copy, it would join all recordings into one group.
    is_constant = not np.ptp(values, axis=0).any()
    return scanned._replace(
        sha=sha,
        content_key=sha if is_constant else scanned.content_key,
        id_suffix=f"#{start:08}",
        file_sha=whole.sha,
    )


def _require_one_value(samples: pd.DataFrame, column: str, expected: str, advice: str) -> None:
    """Raise an error, with an example of each value, if the recordings differ in `column`."""
    examples = samples.drop_duplicates(column)
    if len(examples) > 1:
        values = (
            f"{getattr(row, column) or 'none'} in {row.domain_id} ({row.rel_path})"
            for row in examples.itertuples()
        )
        raise InputError(
            f"Expected {expected} in all recordings [{column}-mismatch], found "
            f"{format_list(values)}. {advice}"
        )
