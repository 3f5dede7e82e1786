"""Telling a two-valued mask with soft edges from one that holds several labels."""

from typing import NamedTuple

import cv2
import numpy as np

from foldproof.data.annotations.masks.raw_mask import RawMask, tally

WHITE = "white"
_AROUND = np.ones((3, 3), np.uint8)
# More levels than this come from compression or smoothing, and are compared within `_NOISE`.
_FEW_LEVELS, _NOISE = 16, 24
_FLAT, _FLAT_PIXELS = 6, 16
_SMALL_ID, _DARK = 5, 40


class Binary(NamedTuple):
    """`labels` names each real value besides 0. With more than one, `foreground` is a guess."""

    foreground: np.ndarray
    labels: list[str]


def binarised(annotation: RawMask) -> Binary:
    seen = _as_bytes(annotation.as_seen())
    level = np.ascontiguousarray(seen.max(axis=2) if seen.ndim == 3 else seen)
    counts = np.bincount(level.ravel())
    top, used = len(counts) - 1, np.flatnonzero(counts)
    if top == 0:
        return Binary(level > 0, [])
    low, high = cv2.erode(level, _AROUND), cv2.dilate(level, _AROUND)
    noisy = (annotation.lossy and top > _NOISE) or len(used) > _FEW_LEVELS
    # Instance numbers are many too, but close together.
    plateaus = np.bincount(level[low == high], minlength=_DARK + 1)
    numbered = not annotation.lossy and top < 255 - _NOISE and np.count_nonzero(plateaus[1:]) > 1
    if noisy and top > 2 * _NOISE and not numbered:
        much_dark = plateaus[_NOISE : _DARK + 1].sum() > counts[128:].sum() / 4
        solid = (high - low <= _FLAT) & (level > (_NOISE if much_dark else _DARK))
        if seen.ndim == 3:
            # Compression leaves colours uneven, but far from each other.
            solid |= low >= 0.75 * top
        labels = _distinct(seen[solid], 4 * _NOISE if seen.ndim == 3 else _NOISE, _FLAT_PIXELS)
    else:
        # Anti-aliasing lies on slopes alone; a label has a rim or an inside.
        on_slopes = np.bincount(level[(low < level) & (level < high)], minlength=len(counts))
        real = on_slopes < 0.5 * counts
        if top >= 255 - _NOISE and (low == top).sum() >= counts[top] / 2:
            # Beside a solid white shape, neither a few stray pixels nor a little near-black is a
            # label: some of CVC-ClinicDB's masks show the dark frame of their video.
            real &= counts >= _FLAT_PIXELS
            dark = slice(_SMALL_ID + 1, _DARK + 1)
            real[dark] &= counts[dark].sum() > counts[top] / 4
        real[0], real[top] = False, True
        labels = _distinct(seen[real[level]], 0, 1)
    peak = max((int(label.max()) for label in labels), default=255)
    threshold = 128 if peak >= 255 - _NOISE else (peak + 1) // 2
    return Binary(level >= threshold, [_name(label, len(labels) == 1) for label in labels])


def _as_bytes(values: np.ndarray) -> np.ndarray:
    if values.dtype == np.uint8:
        return values
    values = np.nan_to_num(values.astype(np.float64)).clip(0)
    whole_bytes = values.max() <= 255 and (values == values.round()).all()
    # Rounding up keeps a small id apart from the background.
    return (values if whole_bytes else np.ceil(values * 255 / values.max())).astype(np.uint8)


def _distinct(pixels: np.ndarray, tolerance: int, fewest: int) -> list[np.ndarray]:
    """The commonest values of `pixels` that lie further than `tolerance` apart."""
    values, counts = tally(pixels)
    found: list[np.ndarray] = []
    while counts.any():
        near = np.abs(values - (value := values[counts.argmax()])).max(axis=1) <= tolerance
        if counts[near].sum() >= fewest or not found:
            found.append(value)
        counts[near] = 0
    return sorted(found, key=tuple)


def _name(label: np.ndarray, is_alone: bool) -> str:
    """1 and 255 are two spellings of one thing, so a dataset may mix them."""
    if is_alone and (label.min() >= 255 - _NOISE or (label == 1).all()):
        return WHITE
    return ",".join(map(str, label))


def same_label(first: str, second: str) -> bool:
    """Whether the labels of two masks differ by no more than compression explains."""
    if WHITE in (first, second) or first.count(",") != second.count(","):
        return first == second
    a, b = (np.array(name.split(","), float) for name in (first, second))
    return bool(np.abs(a - b).max() <= (_NOISE if min(a.max(), b.max()) > 2 * _NOISE else 0))


def looks_inverted(foreground: np.ndarray) -> bool:
    """Objects seldom run all the way round the frame."""
    rim = np.concatenate([foreground[0], foreground[-1], foreground[:, 0], foreground[:, -1]])
    return bool(rim.mean() >= 0.9 and foreground.mean() > 0.5)
