"""Simple features of a signal, which need nothing but the signal itself."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from foldproof.data.inputs import Inputs
from foldproof.data.raw_files import RawFile
from foldproof.utils.arrays import from_bytes
from foldproof.utils.parallel import map_chunks


class Spectra(Inputs):
    def __init__(self, store: Path, frame: int, bands: int, stretches: int) -> None:
        self._settings = {"frame": frame, "bands": bands, "stretches": stretches}
        super().__init__(store, "spectra", self._settings)

    def _compute(self, files: Sequence[RawFile]) -> Iterator[np.ndarray]:
        return map_chunks(partial(_of_files, self._settings), files, "Computing spectra")


def _of_files(settings: dict[str, int], files: Sequence[RawFile]) -> np.ndarray:
    signals = (from_bytes(file.read()).T.astype(float) for file in files)
    return np.array([np.hstack([_features(c, **settings) for c in each]) for each in signals], "f4")


def _features(values: np.ndarray, frame: int, bands: int, stretches: int) -> np.ndarray:
    """The level, each band's mean and spread of log power, and how it runs over time."""
    centred = np.pad(values - values.mean(), frame // 2)
    frames = sliding_window_view(centred, frame)[:: max(1, frame // 4)] * np.hanning(frame)
    power = np.abs(np.fft.rfft(frames)) ** 2
    # Bands widen with the frequency, as those of hearing do.
    edges = np.unique((np.geomspace(1, 6, bands + 1) - 1) / 5 * power.shape[1] // 1).astype(int)
    power = np.add.reduceat(power, edges[edges < power.shape[1]][:bands], axis=1)
    logs = np.log(power / (power.mean() + 1e-30) + 1e-4)
    # Time is divided by loudness, so that silence at either end shifts nothing.
    loudness = np.sqrt(np.sqrt(power.sum(axis=1))) + 1e-12
    progress = (loudness.cumsum() - loudness / 2) / loudness.sum() * stretches
    weights = np.exp(-2 * np.square(progress - np.arange(stretches)[:, None] - 0.5)) * loudness
    course = weights @ logs / weights.sum(axis=1, keepdims=True).clip(1e-300)
    level = [values.mean(), np.log(values.std() + 1e-12)]
    return np.hstack(
        [level, course.mean(axis=0), logs.std(axis=0), *(course - course.mean(axis=0))]
    )
