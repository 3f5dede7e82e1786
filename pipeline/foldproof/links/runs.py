"""Tell runs of consecutive frames or slices from still pictures that merely lie side by side.

Files sorted by class or source also come in stretches that look alike, but within such a stretch
the order means nothing. In a video the next frame is closer than the ones a few frames later.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import binary_closing

from foldproof.links.appearance import lagged_distances, suppress_motion
from foldproof.links.cuts import find_change_points


class _Thresholds(NamedTuple):
    """What a stretch must reach to count as video; `_VideoEvidence` explains both measures."""

    decay: float
    continuity: float


MIN_FRAMES = 12
# A flash or a black frame must not break its video in two, so holes up to this length are closed.
_MAX_HOLE_LENGTH = 4
_LATER_LAGS = (3, 4, 5)
# A short stretch proves little alone, so it is also judged in a window of this many frames.
_CONTEXT_LENGTH = 200
# A series with this many files is judged without its neighbours, which may be of another kind.
_MIN_STANDALONE_SERIES = 40
_THRESHOLDS_ALONE = _Thresholds(decay=0.17, continuity=0.9)
_THRESHOLDS_IN_CONTEXT = _Thresholds(decay=0.08, continuity=0.8)
# A stretch that passes only thanks to its context still needs this continuity by itself.
_MIN_OWN_CONTINUITY = 0.5
# A frame is continuous if the next one is closer than this share of distant frames.
_MIN_SHARE_FURTHER = 0.75
# Divided by the root of the number of frames, this is the decay that chance may produce.
_CHANCE_DECAY = 0.4


def find_frames_in_runs(features: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Return whether each image is a frame of a run, and not a still picture.

    `features` is [images, components] in frame order, and `series` numbers each image's series of
    names (see `frame_order.py`). Each stretch of similar images is judged as a whole.
    """
    is_start = find_change_points(suppress_motion(features), series)
    evidence = _VideoEvidence(features, is_start)
    in_run = np.zeros(len(features), dtype=bool)
    for start, end in pairwise([*np.flatnonzero(is_start), len(features)]):
        if evidence.reaches(start, end, _THRESHOLDS_ALONE):
            in_run[start:end] = True
            continue
        windows = _context_windows(start, end, series)
        if any(evidence.reaches(*window, _THRESHOLDS_IN_CONTEXT) for window in windows):
            in_run[start:end] = evidence.continuity(start, end) >= _MIN_OWN_CONTINUITY
    padded = np.pad(in_run, _MAX_HOLE_LENGTH, "edge")
    closed = binary_closing(padded, np.ones(_MAX_HOLE_LENGTH + 1))
    return closed[_MAX_HOLE_LENGTH:-_MAX_HOLE_LENGTH]


def _context_windows(start: int, end: int, series: np.ndarray) -> list[tuple[int, int]]:
    """Return the bounds of the windows that have a stretch at their start, middle and end."""
    low, high = np.searchsorted(series, [series[start], series[start] + 1])
    if high - low < _MIN_STANDALONE_SERIES:
        low, high = 0, len(series)
    slack = max(0, _CONTEXT_LENGTH - (end - start))
    latest_start = max(low, high - _CONTEXT_LENGTH)
    starts = {min(max(low, start - shift), latest_start) for shift in (0, slack // 2, slack)}
    return [(first, min(high, first + _CONTEXT_LENGTH)) for first in starts]


class _VideoEvidence:
    """Measures how much any range of images behaves like a video.

    Its decay is how much closer the next frame is than those a few frames later. Its continuity
    is the share of frames that are closer to the next one than to most distant ones.
    """

    def __init__(self, features: np.ndarray, is_start: np.ndarray) -> None:
        stretch = pd.Series(is_start.cumsum())

        def distances_within_stretch(lag: int) -> np.ndarray:
            return np.where(stretch == stretch.shift(-lag), lagged_distances(features, lag), np.nan)

        self._to_next = distances_within_stretch(1)
        to_later = np.array([distances_within_stretch(lag) for lag in _LATER_LAGS])
        # As a share of their sum, so that each frame has one vote, whatever its scale.
        self._decay = (to_later - self._to_next) / (to_later + self._to_next + 1e-9)

        to_distant = _distances_to_distant_frames(features)
        n_further = (self._to_next < to_distant).sum(axis=0)
        self._is_continuous = n_further >= _MIN_SHARE_FURTHER * np.isfinite(to_distant).sum(axis=0)

    def continuity(self, start: int, end: int) -> float:
        """Return the continuity of a range. Still pictures that come in pairs reach a half."""
        has_next = np.isfinite(self._to_next[start:end])
        return float(self._is_continuous[start:end][has_next].mean()) if has_next.any() else 0.0

    def reaches(self, start: int, end: int, thresholds: _Thresholds) -> bool:
        """Return whether a range reaches both thresholds, after discounting chance."""
        decays = self._decay[:, start:end]
        n_frames = np.isfinite(decays[0]).sum()
        if n_frames < MIN_FRAMES // 2:
            return False
        decay = np.nanmean(decays) - _CHANCE_DECAY / np.sqrt(n_frames)
        has_decay = bool(decay >= thresholds.decay)
        return has_decay and self.continuity(start, end) >= thresholds.continuity


def _distances_to_distant_frames(features: np.ndarray) -> np.ndarray:
    """Return [16, frames]: distances to eight frames far ahead and far behind, NaN past an end."""
    n_frames = len(features)
    lags = np.geomspace(min(30, n_frames // 3), min(200, n_frames // 2), 8).astype(int)
    ahead = [lagged_distances(features, lag) for lag in lags]
    behind = [np.roll(distances, lag) for distances, lag in zip(ahead, lags, strict=True)]
    return np.array(ahead + behind)
