"""Spectral features of a signal as model inputs. They depend on that signal alone."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from foldproof.data.inputs import Inputs
from foldproof.data.raw_files import RawFile
from foldproof.utils.arrays import from_bytes
from foldproof.utils.parallel import map_chunks

# Bands widen with the frequency, as those of hearing do: about this much from first to last.
_BAND_WIDENING = 6
# Added before the logarithm, as a share of the mean power, so that silence stays finite.
_POWER_FLOOR = 1e-4


class _Resolution(NamedTuple):
    """The values in a window, the bands of frequency and the stretches of time."""

    frame: int
    bands: int
    stretches: int


class Spectra(Inputs):
    """One vector for each signal: the spectral features of its channels, one after another."""

    def __init__(self, store: Path, frame: int, bands: int, stretches: int) -> None:
        self._resolution = _Resolution(frame, bands, stretches)
        super().__init__(store, "spectra", self._resolution._asdict())

    def _compute(self, files: Sequence[RawFile]) -> Iterator[np.ndarray]:
        return map_chunks(partial(_file_features, self._resolution), files, "Computing spectra")


def _file_features(resolution: _Resolution, files: Sequence[RawFile]) -> np.ndarray:
    rows = []
    for file in files:
        channels = from_bytes(file.read()).T.astype(float)
        rows.append(np.hstack([_channel_features(channel, resolution) for channel in channels]))
    return np.array(rows, np.float32)


def _channel_features(values: np.ndarray, resolution: _Resolution) -> np.ndarray:
    """Return a channel's level, and each band's log power: its mean, spread and course in time."""
    power = _band_power(values, resolution.frame, resolution.bands)
    log_power = np.log(power / (power.mean() + 1e-30) + _POWER_FLOOR)
    weights = _stretch_weights(power, resolution.stretches)
    by_stretch = weights @ log_power / weights.sum(axis=1, keepdims=True).clip(1e-300)
    band_means = by_stretch.mean(axis=0)
    level = [values.mean(), np.log(values.std() + 1e-12)]
    return np.hstack([level, band_means, log_power.std(axis=0), *(by_stretch - band_means)])


def _band_power(values: np.ndarray, frame: int, n_bands: int) -> np.ndarray:
    """Return the spectrogram [windows, bands], from Hann windows of `frame` values."""
    centred = np.pad(values - values.mean(), frame // 2)
    hop = max(1, frame // 4)
    windows = sliding_window_view(centred, frame)[::hop] * np.hanning(frame)
    power = np.abs(np.fft.rfft(windows)) ** 2
    n_frequencies = power.shape[1]
    relative_edges = (np.geomspace(1, _BAND_WIDENING, n_bands + 1) - 1) / (_BAND_WIDENING - 1)
    edges = np.unique(np.floor(relative_edges * n_frequencies)).astype(int)
    band_starts = edges[edges < n_frequencies][:n_bands]
    return np.add.reduceat(power, band_starts, axis=1)


def _stretch_weights(power: np.ndarray, n_stretches: int) -> np.ndarray:
    """Return [stretches, windows]: how much each window counts in each stretch of time.

    Time is measured by accumulated loudness, so that silence at either end shifts nothing.
    """
    loudness = np.sqrt(np.sqrt(power.sum(axis=1))) + 1e-12
    position = (loudness.cumsum() - loudness / 2) / loudness.sum() * n_stretches
    distance_to_middle = position - np.arange(n_stretches)[:, None] - 0.5
    return np.exp(-2 * np.square(distance_to_middle)) * loudness
