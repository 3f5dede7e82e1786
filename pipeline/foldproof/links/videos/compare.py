"""Decide whether two stretches of ticks show the same events, and two frames the same picture."""

from typing import NamedTuple

import cv2
import numpy as np

from foldproof.links.videos.ticks import spectra, to_unit

# Two videos are compared up to this many ticks before and after the moment that they seem to share.
_REACH = 300
# They must share this many changes, or all of those of the shorter one.
_MIN_CHANGES = 4
# A change is taken over this many ticks.
_STEP = 2
# A long overlap is preferred to a short one that agrees as well, as if this many changes differed.
_PRIOR_CHANGES = 3
_SHIFTS = (-0.5, -0.25, 0, 0.25, 0.5)
_BLOCK_SIDE = 12


class Agreement(NamedTuple):
    """How well two videos agree where they overlap."""

    # The tick of `a` at which `b` starts.
    lag: float = 0
    # The correlations of their pictures, and of the changes in them.
    look: float = 0
    motion: float = 0
    # The usual length of a change in the spectrum, in the video that moves more.
    movement: float = 0
    # The tick of `a` in the middle of what was compared.
    middle: float = 0


def agree(a: np.ndarray, b: np.ndarray, tick_a: int, tick_b: int) -> Agreement:
    """Align two videos near these ticks by their motion, and measure the agreement there."""
    start_a, start_b = max(0, tick_a - _REACH), max(0, tick_b - _REACH)
    x, y = spectra(a[start_a : tick_a + _REACH]), spectra(b[start_b : tick_b + _REACH])
    if min(len(x), len(y)) <= _STEP:
        look = float(to_unit(x[tick_a - start_a]) @ to_unit(y[tick_b - start_b]))
        return Agreement(tick_a - tick_b, look, middle=tick_a)
    lag = _best_lag(_changes(x), _changes(y))
    first, end = max(0, lag), min(len(x), lag + len(y))
    middle = start_a + (first + end - 1) / 2
    x, y = x[first:end], y[first - lag : end - lag]
    shifted = (_measure(_shift(x, shift / 2), _shift(y, -shift / 2)) for shift in _SHIFTS)
    best, shift = max(zip(shifted, _SHIFTS, strict=True), key=lambda each: each[0].motion)
    return best._replace(lag=start_a - start_b + lag + shift, middle=middle)


def picture_difference(a: np.ndarray, b: np.ndarray) -> float:
    """Return how much two grey squares differ where they differ most, as a share of their contrast.

    Brightness and contrast do not count. A hand that has moved in front of one wall does.
    """
    x, y = (cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1) for grey in (a, b))
    x, y = ((values - values.mean()) / max(values.std(), 1) for values in (x, y))
    return float(np.sqrt(cv2.blur((x - y) ** 2, (_BLOCK_SIDE, _BLOCK_SIDE)).max()))


def _changes(values: np.ndarray) -> np.ndarray:
    return values[_STEP:] - values[:-_STEP]


def _best_lag(x: np.ndarray, y: np.ndarray) -> int:
    """Return the position in `x` at which `y` has to start, to correlate best with it."""
    diagonals = (np.arange(len(x))[:, None] - np.arange(len(y)) + len(y) - 1).ravel()
    # Each change counts the same, so that a cut between two shots does not decide alone.
    totals = np.bincount(diagonals, (to_unit(x) @ to_unit(y).T).ravel())
    counts = np.bincount(diagonals)
    is_long_enough = counts >= min(_MIN_CHANGES, len(x), len(y))
    scores = np.where(is_long_enough, totals / (counts + _PRIOR_CHANGES), -np.inf)
    return int(scores.argmax()) - len(y) + 1


def _shift(values: np.ndarray, fraction: float) -> np.ndarray:
    """Return the values a fraction of a tick later."""
    neighbours = np.clip(np.arange(len(values)) + int(np.sign(fraction)), 0, len(values) - 1)
    return (1 - abs(fraction)) * values + abs(fraction) * values[neighbours]


def _measure(x: np.ndarray, y: np.ndarray) -> Agreement:
    is_shown = x.any(axis=1) | y.any(axis=1)
    if not is_shown.any():
        return Agreement()
    look = (to_unit(x) * to_unit(y)).sum(axis=1)[is_shown].mean()
    changes_x, changes_y = _changes(x), _changes(y)
    lengths = np.maximum(*(np.linalg.norm(each, axis=1) for each in (changes_x, changes_y)))
    # Large changes weigh more than noise does, but not by their squares.
    cosines = (to_unit(changes_x) * to_unit(changes_y)).sum(axis=1)
    motion = cosines @ lengths / max(lengths.sum(), 1e-6)
    return Agreement(0, float(look), float(motion), float(lengths.mean()))
