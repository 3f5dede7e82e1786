"""Time series and speech, at one rate, whole or in windows."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw
lazy from scipy.signal import resample_poly

from foldproof.data.modalities.base import Modality, SampleInput, ScannedSample
from foldproof.data.modalities.signal.recordings import MAX_VALUES, Recording, read_recording
from foldproof.data.modalities.signal.settings import SignalSettings
from foldproof.data.raw_files import RawFile
from foldproof.data.readers.ids import (
    ARRAY_SUFFIXES,
    SOUND_SUFFIXES,
)
from foldproof.data.readers.numbers import number_in
from foldproof.data.readers.tables import column_key
from foldproof.utils.arrays import from_bytes, to_bytes
from foldproof.utils.errors import InputError, UnreadableError
from foldproof.utils.hashing import hash_bytes, hash_value
from foldproof.utils.text import format_list

_DRAWN = (200, 120)
_INKS = ("#1f5fa8", "#c2571a", "#2e8540")


class SignalModality(Modality):
    noun = "signal"
    suffixes = (*SOUND_SUFFIXES, *ARRAY_SUFFIXES, ".csv", ".tsv")
    converted_suffix = ".npy"
    gaps = ("edited or overlapping copies of a recording are not searched for",)
    columns: ClassVar[Mapping[str, Any]] = {"rate": "", "raw_rate": "", "length": 0, "channels": ""}

    def scan_sample(self, sample: SampleInput) -> list[ScannedSample]:
        settings: SignalSettings = sample.signal
        listed = settings.channels if isinstance(settings.channels, list) else None
        wanted, data = listed and [column_key(name) for name in listed], sample.bytes()
        if sample.content is None:
            recording = read_recording(sample.path, data, wanted, _stated_rate(sample))
        else:
            recording = Recording.of(sample.content[: _end(sample.content), None])
        raw_rate = recording.rate or _stated_rate(sample)
        values, channels = _chosen(recording, wanted, settings.channels == "mono", sample)
        is_known = np.isfinite(values).all(axis=1)
        if not is_known.any() or not (settings.window or is_known.all()):
            raise UnreadableError("pauses or missing values" if len(values) else "no values")
        values = _resampled(
            pd.DataFrame(values).ffill().bfill().to_numpy(), raw_rate, settings.rate, sample
        )
        gaps, scale = np.append(0, (~is_known).cumsum()), len(is_known) / len(values)
        rates = {"rate": settings.rate or raw_rate, "raw_rate": raw_rate}
        columns = {name: f"{rate:g}" if rate else "" for name, rate in rates.items()}
        whole, window = ScannedSample.of(data), settings.window or len(values)
        found = []
        for start in range(0, len(values) - window + 1, settings.hop or window):
            first, last = (
                int(start * scale),
                min(len(is_known), int(np.ceil((start + window) * scale))),
            )
            if gaps[last] > gaps[first]:
                continue
            converted = to_bytes(np.ascontiguousarray(values[start : start + window], np.float32))
            own = whole._replace(
                content_key=hash_bytes(converted),
                columns=columns | {"length": window, "channels": ";".join(channels)},
                converted=converted,
            )
            if settings.window:
                # Of the raw bytes and the settings, since resampling rounds differently elsewhere.
                sha = hash_value([whole.sha, settings.rate, start, window])
                own = own._replace(sha=sha, id_suffix=f"#{start:08}", file_sha=whole.sha)
                # Silence is the same everywhere, and would join all recordings.
                is_still = not np.ptp(values[start : start + window], axis=0).any()
                own = own._replace(content_key=sha) if is_still else own
            found.append(own)
        if not found:
            raise UnreadableError("shorter than one window")
        return found

    def require_consistent(self, samples: pd.DataFrame) -> None:
        for column, what, advice in (
            ("rate", "one rate", "Set the dataset's `signal.rate` to resample all to one."),
            ("channels", "one set of channels", "Set `signal.channels` to a list, or to `mono`."),
        ):
            if len(firsts := samples.drop_duplicates(column)) > 1:
                found = (
                    f"{getattr(row, column) or 'none'} in {row.domain_id} ({row.rel_path})"
                    for row in firsts.itertuples()
                )
                raise InputError(
                    f"Expected {what} in all recordings [{column}-mismatch], found "
                    f"{format_list(found)}. {advice}"
                )

    def profile(self, samples: pd.DataFrame) -> dict[str, Any]:
        return {
            "raw_rate": format_list(sorted(set(samples.raw_rate)), 3) or "not stated",
            "median_length": int(samples.length.median()),
            "channels": samples.channels.iloc[0].count(";") + 1,
        }

    def item_fields(self, sample: Any) -> dict[str, Any]:
        return {"rate": float(sample.rate)} if sample.rate else {}

    def load(self, file: RawFile) -> np.ndarray:
        """[channels, time]"""
        return from_bytes(file.read()).T.copy()

    def preview(self, file: RawFile, at: int | None = None) -> Image.Image:
        channels, (width, height) = self.load(file)[: len(_INKS)], _DRAWN
        channels = channels[:, :: max(1, channels.shape[1] // (10 * width))]
        heights = (channels.max() - channels) / (np.ptp(channels) or 1) * (height - 1)
        pen = ImageDraw.Draw(image := Image.new("RGB", _DRAWN, "white"))
        for ink, ys in zip(_INKS, heights, strict=False):
            pen.line(np.column_stack([np.linspace(0, width, len(ys)), ys]).ravel().tolist(), ink)
        return image


def _end(values: np.ndarray) -> int:
    """Rows of unequal length end in empty cells."""
    return int(np.flatnonzero(~np.isnan(values)).max(initial=-1)) + 1


def _stated_rate(sample: SampleInput) -> float | None:
    if sample.rate and (rate := number_in(sample.rate, f"The rate of {sample.path}")) <= 0:
        raise InputError(f"{sample.path}: expected a rate above 0, found {rate:g}. Correct it.")
    return rate if sample.rate else None


def _chosen(
    recording: Recording, wanted: list[str] | None, is_mono: bool, sample: SampleInput
) -> tuple[np.ndarray, list[str]]:
    values, names, _ = recording
    # By name, since two exports may order their columns differently.
    channels = wanted or sorted(names, key=lambda name: (len(name), name))
    if lacking := [name for name in channels if name not in names]:
        raise InputError(
            f"{sample.path}: expected the channel {lacking[0]}, found {format_list(names, 12) or 'none'}. "
            "Correct the dataset's `signal.channels`."
        )
    values = values[:, [names.index(name) for name in channels]].astype(np.float32)
    if not values.size:
        raise UnreadableError("no values")
    return (values.mean(axis=1, keepdims=True), ["mono"]) if is_mono else (values, channels)


def _resampled(
    values: np.ndarray, rate: float | None, to: float | None, sample: SampleInput
) -> np.ndarray:
    if to is None or rate == to:
        return values
    if rate is None:
        raise InputError(
            f"{sample.path}: expected its rate, to resample it to {to:g}, found none. Give the source "
            "a `rate`, or its table a `rate` column."
        )
    if not 1e-3 <= to / rate <= min(100, MAX_VALUES / values.size):
        raise UnreadableError(f"its rate of {rate:g} is too far from {to:g}")
    ratio = Fraction(to / rate).limit_denominator(1000)
    # Padding with zeros would put a step at each end of a signal with an offset, such as gravity.
    return resample_poly(values, ratio.numerator, ratio.denominator, padtype="edge")
