"""Find where one stretch of similar frames ends and the next begins.

`features` is [frames, components] in frame order (see `appearance.py`), and `series` gives each
frame the ascending number of the name series that it belongs to (see `frame_order.py`).
"""

import numpy as np
from scipy.ndimage import binary_dilation

from foldproof.links.appearance import lagged_distances
from foldproof.links.framing import sorted_neighbours

# Both are in units of `_typical_variance`. Cutting too finely leaks, so both are high.
_CUT_PENALTY = 9.0
_MIN_JUMP = 0.85
# In units of the gaps around a jump. An abrupt one is a cut, however short the videos are.
_NOTICEABLE_JUMP = 1.5
_ABRUPT_JUMP = 12
# A video shorter than this share of the median one is a fragment.
_FRAGMENT_SHARE = 0.3
_MAX_STRETCH_LENGTH = 150
_GAP_WINDOW = 4
_N_VARIANCE_PAIRS = 4000


def find_change_points(
    features: np.ndarray,
    series: np.ndarray,
    penalty: float | None = None,
    max_length: int = _MAX_STRETCH_LENGTH,
) -> np.ndarray:
    """Return whether a stretch of similar frames starts at each frame.

    Dynamic programming minimises the squared error within stretches plus a penalty for each cut.
    No stretch spans two series. The default `penalty` suits videos.
    """
    n_frames = len(features)
    if penalty is None:
        penalty = _CUT_PENALTY * _typical_variance(features)
    cumulative = np.pad(features.cumsum(axis=0), ((1, 0), (0, 0)))
    series_start = np.searchsorted(series, series)
    # For the first `end` frames: the lowest cost, and where its last stretch starts.
    best_cost = np.zeros(n_frames + 1)
    last_start = np.zeros(n_frames + 1, dtype=int)
    for end in range(1, n_frames + 1):
        earliest = max(series_start[end - 1], end - max_length)
        sums = cumulative[end] - cumulative[earliest:end]
        explained = np.einsum("ij,ij->i", sums, sums) / np.arange(end - earliest, 0, -1)
        costs = best_cost[earliest:end] - explained
        best = costs.argmin()
        last_start[end] = earliest + best
        best_cost[end] = costs[best] + penalty

    is_start = np.zeros(n_frames, dtype=bool)
    boundary = n_frames
    while boundary:
        boundary = last_start[boundary]
        is_start[boundary] = True
    return is_start


def find_video_cuts(
    features: np.ndarray, series: np.ndarray, is_reframed: np.ndarray
) -> np.ndarray:
    """Return whether a new video starts at each frame. A gradual change is no cut."""
    gaps = _gaps(features)
    gaps_around = sorted_neighbours(gaps)
    median_around = gaps_around[:, 2:4].mean(axis=1)
    # Dark scenery can mimic a new framing, so the content must move too.
    is_reframed = is_reframed & (gaps > _NOTICEABLE_JUMP * median_around)
    segments = series + is_reframed.cumsum()
    is_change_point = find_change_points(features, segments) & (np.diff(segments, prepend=-1) == 0)
    # Drift can pull a change point a few frames away from the jump that caused it.
    is_nearby_peak = binary_dilation(is_change_point, iterations=2) & (gaps > gaps_around[:, -1])
    is_abrupt = gaps > _ABRUPT_JUMP * gaps_around[:, -2]
    is_large = gaps > _MIN_JUMP * _typical_variance(features)
    is_cut = is_reframed | ((is_change_point | is_nearby_peak | is_abrupt) & is_large)
    starts_series = np.diff(series, prepend=-1) != 0
    return _merge_fragments(is_cut, np.where(starts_series, np.inf, gaps))


def _merge_fragments(is_cut: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Join each very short video to its more similar neighbour, but never across an infinite gap.

    A few frames that were cut off from their video would leak it.
    """
    bounds = np.append(np.flatnonzero(is_cut | np.isinf(gaps)), len(is_cut))
    gaps = np.append(gaps, np.inf)
    min_length = _FRAGMENT_SHARE * np.median(np.diff(bounds))
    while True:
        lengths = np.diff(bounds)
        smaller_gaps = np.minimum(gaps[bounds[:-1]], gaps[bounds[1:]])
        fragments = np.flatnonzero((lengths < min_length) & np.isfinite(smaller_gaps))
        if not len(fragments):
            return np.isin(np.arange(len(is_cut)), bounds)
        shortest = fragments[lengths[fragments].argmin()]
        joins_next = gaps[bounds[shortest]] >= gaps[bounds[shortest + 1]]
        bounds = np.delete(bounds, shortest + 1 if joins_next else shortest)


def _typical_variance(features: np.ndarray) -> float:
    """Estimate the variance among fairly similar frames, which a few odd videos cannot inflate."""
    first, second = np.random.RandomState(0).randint(len(features), size=(2, _N_VARIANCE_PAIRS))
    distances = np.square(features[first] - features[second]).sum(axis=1)
    return float(np.quantile(distances, 0.25)) / 2 + 1e-9


def _gaps(features: np.ndarray) -> np.ndarray:
    """Return, for each frame, the least distance between the few before it and the few from it."""
    gaps = np.full(len(features), np.inf)
    for lag in range(1, 2 * _GAP_WINDOW):
        distances = lagged_distances(features, lag)
        for steps_back in range(max(1, lag - _GAP_WINDOW + 1), min(lag, _GAP_WINDOW) + 1):
            gaps[steps_back:] = np.fmin(gaps[steps_back:], distances[:-steps_back])
    return gaps
