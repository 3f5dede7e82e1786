"""Search a dataset's recordings for copies and overlaps."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, Protocol

import numpy as np

from foldproof.links.signals import series, sounds
from foldproof.links.signals.votes import candidate_lags
from foldproof.links.stored_results import stored_results
from foldproof.utils.store import StoreTable

# Raise this when a change to `sounds.py` or `series.py` makes stored results wrong.
_VERSION = 2
# A recording whose rate lies in this range is treated as a sound.
_MIN_SOUND_RATE = 4000
_MAX_SOUND_RATE = 200_000


class Signal(Protocol):
    """A recording that a worker can read."""

    @property
    def key(self) -> str:
        """A hash of its values."""

    def read(self) -> np.ndarray:
        """Return [time, channels], with NaN in gaps."""


class SharedStretch(NamedTuple):
    """The positions of two recordings that share values, and the time in a at which b starts."""

    a: int
    b: int
    lag: int
    score: float


def shared_stretches(
    signals: Sequence[Signal], rate: float, store: Path
) -> Iterator[SharedStretch]:
    """Yield the pairs of `signals` that agree wherever they overlap. `rate` is 1 if unknown."""
    method = _method_for(rate)
    fingerprints = stored_results(
        StoreTable(store, "signal-fingerprints", [_VERSION, rate]),
        _fingerprint,
        {signal.key: (signal, rate) for signal in signals},
        "Fingerprinting recordings",
    )
    candidates = candidate_lags(
        [fingerprints[signal.key] for signal in signals], method.LAG_TOLERANCE
    )
    keyed = [
        (f"{signals[a].key} {signals[b].key} {lag}", a, b, lag)
        for a, b, lag in candidates.to_numpy().tolist()
    ]
    scores = stored_results(
        StoreTable(store, "signal-pairs", [_VERSION, rate]),
        _compare,
        {key: (signals[a], signals[b], lag, rate) for key, a, b, lag in keyed},
        "Comparing recordings",
    )
    for key, a, b, lag in keyed:
        if scores[key] >= method.MIN_SCORE:
            lag_in_values = round(lag * method.seconds_per_step(rate) * rate)
            yield SharedStretch(a, b, lag_in_values, float(scores[key]))


def _method_for(rate: float) -> ModuleType:
    return sounds if _MIN_SOUND_RATE <= rate <= _MAX_SOUND_RATE else series


def _fingerprint(job: tuple[Signal, float]) -> np.ndarray:
    signal, rate = job
    method = _method_for(rate)
    return method.fingerprint(method.prepare(signal.read(), rate))


def _compare(job: tuple[Signal, Signal, int, float]) -> np.ndarray:
    a, b, lag, rate = job
    method = _method_for(rate)
    score = method.compare(method.prepare(a.read(), rate), method.prepare(b.read(), rate), lag)
    return np.array(score, dtype=float)
