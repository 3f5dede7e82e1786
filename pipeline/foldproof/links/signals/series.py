"""Fingerprint sensor series by their ups and downs, and compare two step by step.

Heartbeats and strides repeat closely, so only the same measurements count as a copy. They may have
another unit or offset, and may be cut elsewhere.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from foldproof.links.signals import make_fingerprint, overlap

# A hash covers this many steps, with two bits for each.
_RUN = 16
_MIN_CHANGES_IN_RUN = 8
_MAX_CHANNELS = 6
# Above each of these numbers of values, half as many hashes are kept.
_THINNING_LENGTHS = (512, 2048, 8192, 32768)
_MIN_CHANGES = 24
# A square wave or a counter takes only a few different steps, and agrees with any other.
_MIN_DISTINCT_STEPS = 6
MIN_SCORE = 0.999
LAG_TOLERANCE = 0


def prepare(values: np.ndarray, rate: float) -> np.ndarray:
    """Return the second differences of [time, channels], in which little but the noise is left."""
    return np.diff(values.astype(float), n=2, axis=0)


def seconds_per_step(rate: float) -> float:
    """Return the unit of a fingerprint's times."""
    return 1 / rate


def fingerprint(steps: np.ndarray) -> np.ndarray:
    """Hash each run of steps by which of them are positive, and which exceed the one before."""
    if len(steps) <= _RUN:
        return make_fingerprint(np.zeros(0), np.zeros(0), 1)
    thinning = 2 ** int(np.searchsorted(_THINNING_LENGTHS, len(steps)))
    parts = []
    for number, channel in enumerate(np.nan_to_num(steps).T[:_MAX_CHANNELS]):
        # Sensors count in whole units, so ties are common. Rounding errors must not break them.
        sizes = np.abs(channel)
        slack = 1e-3 * np.maximum(sizes[1:], sizes[:-1])
        symbols = 2 * (channel[1:] > slack) + (np.diff(sizes) > slack)
        codes = np.full(len(symbols) - _RUN + 1, number)
        for column in sliding_window_view(symbols, _RUN).T:
            codes = codes << 2 | column
        n_changes = sliding_window_view(sizes[1:] > slack, _RUN).sum(axis=1)
        times = np.flatnonzero(n_changes >= _MIN_CHANGES_IN_RUN)
        parts.append(make_fingerprint(codes[times], times, thinning))
    return np.concatenate(parts)


def compare(a: np.ndarray, b: np.ndarray, lag: int) -> float:
    """Return the correlation where the series overlap, in the channel where it is lowest."""
    start, end = overlap(len(a), len(b), lag)
    correlations, is_distinctive = [], False
    for x, y in zip(a[start:end].T, b[start - lag : end - lag].T, strict=False):
        is_known = np.isfinite(x + y)
        x, y = _without_spikes(x[is_known]), _without_spikes(y[is_known])
        if x.any() or y.any():
            correlations.append(x @ y / (np.linalg.norm(x) * np.linalg.norm(y) or 1))
            n_distinct = len(np.unique(x.round(2)))
            is_distinctive |= (
                np.count_nonzero(x) >= _MIN_CHANGES and n_distinct >= _MIN_DISTINCT_STEPS
            )
    return float(min(correlations)) if is_distinctive else 0


def _without_spikes(steps: np.ndarray) -> np.ndarray:
    """Scale the steps to their usual size, and flatten the few large ones that would dominate."""
    return np.tanh(steps / np.abs(steps).mean()) if steps.any() else steps
