"""Threshold a binary mask, and tell one with soft edges from one that holds several labels.

A pixel's level is its brightest channel, from 0 to 255. A label is a grey level or colour that
the annotator meant, unlike those that compression or anti-aliasing leave along edges.
"""

from typing import NamedTuple

import cv2
import numpy as np

from foldproof.data.annotations.masks.raw_mask import RawMask, count_values

# The name of the only label of a mask, if that is 1 or nearly 255.
WHITE = "white"

_NEIGHBOURHOOD = np.ones((3, 3), np.uint8)
# More levels than this come from compression or smoothing.
_MAX_CLEAN_LEVELS = 16
# Compression moves a level by up to this much.
_NOISE = 24
_NEARLY_WHITE = 255 - _NOISE
_MID_GREY = 128
# A pixel lies in a flat area if the levels around it span no more than this.
_MAX_FLAT_RANGE = 6
# Fewer pixels than this may be strays rather than a label.
_MIN_LABEL_PIXELS = 16
# Levels up to the first are plausible class ids. Others up to the second are nearly black.
_MAX_SMALL_ID = 5
_MAX_DARK = 40


class BinaryMask(NamedTuple):
    """A thresholded mask."""

    foreground: np.ndarray
    # The name of each label besides 0. With more than one, `foreground` is only a guess.
    labels: list[str]


class _Levels(NamedTuple):
    """A mask's levels, each as [height, width], and their histogram."""

    values: np.ndarray
    # The least and the greatest level in each pixel's neighbourhood.
    local_min: np.ndarray
    local_max: np.ndarray
    # The number of pixels at each level, up to the brightest that occurs.
    counts: np.ndarray

    @property
    def brightest(self) -> int:
        return len(self.counts) - 1


def binarise(annotation: RawMask) -> BinaryMask:
    """Find a mask's labels, and threshold it halfway between black and the brightest of them."""
    pixels = _to_uint8(annotation.as_seen())
    values = np.ascontiguousarray(pixels.max(axis=2) if pixels.ndim == 3 else pixels)
    counts = np.bincount(values.ravel())
    if len(counts) == 1:
        return BinaryMask(values > 0, [])
    local_min = cv2.erode(values, _NEIGHBOURHOOD)
    local_max = cv2.dilate(values, _NEIGHBOURHOOD)
    levels = _Levels(values, local_min, local_max, counts)
    # For each level, the number of pixels whose neighbours all have that level too.
    plateau_counts = np.bincount(values[local_min == local_max], minlength=_MAX_DARK + 1)

    if _is_noisy(levels, plateau_counts, annotation.is_lossy):
        labels = _labels_in_noisy_mask(pixels, levels, plateau_counts)
    else:
        labels = _labels_in_clean_mask(pixels, levels)
    peak = max((int(label.max()) for label in labels), default=255)
    threshold = _MID_GREY if peak >= _NEARLY_WHITE else (peak + 1) // 2
    names = [_name_label(label, is_only_label=len(labels) == 1) for label in labels]
    return BinaryMask(values >= threshold, names)


def _is_noisy(levels: _Levels, plateau_counts: np.ndarray, is_lossy: bool) -> bool:
    """Say whether compression or smoothing has spread each label over many levels."""
    if levels.brightest <= 2 * _NOISE:
        return False
    if is_lossy:
        return True
    # Instance numbers are many levels too, but they are close together and form plateaus.
    numbers_instances = (
        levels.brightest < _NEARLY_WHITE and np.count_nonzero(plateau_counts[1:]) > 1
    )
    return np.count_nonzero(levels.counts) > _MAX_CLEAN_LEVELS and not numbers_instances


def _labels_in_noisy_mask(
    pixels: np.ndarray, levels: _Levels, plateau_counts: np.ndarray
) -> list[np.ndarray]:
    """Return the clearly different values that occur in flat areas."""
    n_dark = plateau_counts[_NOISE : _MAX_DARK + 1].sum()
    dark_is_a_label = n_dark > levels.counts[_MID_GREY:].sum() / 4
    background_limit = _NOISE if dark_is_a_label else _MAX_DARK
    is_flat = levels.local_max - levels.local_min <= _MAX_FLAT_RANGE
    is_solid = is_flat & (levels.values > background_limit)
    tolerance = _NOISE
    if pixels.ndim == 3:
        # Compression leaves colours uneven, but far from each other.
        is_solid |= levels.local_min >= 0.75 * levels.brightest
        tolerance = 4 * _NOISE
    return _cluster_values(pixels[is_solid], tolerance, _MIN_LABEL_PIXELS)


def _labels_in_clean_mask(pixels: np.ndarray, levels: _Levels) -> list[np.ndarray]:
    """Return the values that occur, except those of anti-aliased edges."""
    values, local_min, local_max, counts = levels
    brightest = levels.brightest
    # Anti-aliasing lies only on slopes between other levels, but a label has a rim or an inside.
    is_on_slope = (local_min < values) & (values < local_max)
    is_label = np.bincount(values[is_on_slope], minlength=len(counts)) < 0.5 * counts
    if brightest >= _NEARLY_WHITE and (local_min == brightest).sum() >= counts[brightest] / 2:
        # Beside a solid white shape, neither a few stray pixels nor a little near-black is a
        # label: some of CVC-ClinicDB's masks show the dark frame of their video.
        is_label &= counts >= _MIN_LABEL_PIXELS
        dark = slice(_MAX_SMALL_ID + 1, _MAX_DARK + 1)
        is_label[dark] &= counts[dark].sum() > counts[brightest] / 4
    is_label[0] = False
    is_label[brightest] = True
    return _cluster_values(pixels[is_label[values]], tolerance=0, min_pixels=1)


def _to_uint8(values: np.ndarray) -> np.ndarray:
    """Return the values as bytes, scaled to a maximum of 255 unless they fit as they are."""
    if values.dtype == np.uint8:
        return values
    values = np.nan_to_num(values.astype(np.float64)).clip(0)
    if values.max() <= 255 and (values == values.round()).all():
        return values.astype(np.uint8)
    # Rounding up keeps a small id apart from the background.
    return np.ceil(values * 255 / values.max()).astype(np.uint8)


def _cluster_values(pixels: np.ndarray, tolerance: int, min_pixels: int) -> list[np.ndarray]:
    """Return the commonest values of `pixels` that lie further than `tolerance` apart.

    Each but the very commonest must have `min_pixels` within that tolerance.
    """
    values, counts = count_values(pixels)
    centres: list[np.ndarray] = []
    while counts.any():
        commonest = values[counts.argmax()]
        is_near = np.abs(values - commonest).max(axis=1) <= tolerance
        if counts[is_near].sum() >= min_pixels or not centres:
            centres.append(commonest)
        counts[is_near] = 0
    return sorted(centres, key=tuple)


def _name_label(label: np.ndarray, is_only_label: bool) -> str:
    """Return a name such as "128" or "255,0,0". 1 and 255 share one, so datasets may mix them."""
    if is_only_label and (label.min() >= _NEARLY_WHITE or (label == 1).all()):
        return WHITE
    return ",".join(map(str, label))


def same_label(first: str, second: str) -> bool:
    """Say whether the labels of two masks differ by no more than compression explains."""
    if WHITE in (first, second) or first.count(",") != second.count(","):
        return first == second
    first_value, second_value = (np.array(name.split(","), float) for name in (first, second))
    # Small values are class ids, which must be equal.
    are_bright = min(first_value.max(), second_value.max()) > 2 * _NOISE
    tolerance = _NOISE if are_bright else 0
    return bool(np.abs(first_value - second_value).max() <= tolerance)


def looks_inverted(foreground: np.ndarray) -> bool:
    """Say whether the foreground fills most of the image and its border, as objects seldom do."""
    border = np.concatenate([foreground[0], foreground[-1], foreground[:, 0], foreground[:, -1]])
    return bool(border.mean() >= 0.9 and foreground.mean() > 0.5)
