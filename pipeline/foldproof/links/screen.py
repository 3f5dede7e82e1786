"""Reject hopeless candidate pairs in batches, at a small fraction of the cost of verifying them.

Each pair is roughly aligned on tiny images, and dropped as soon as it correlates too little.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from foldproof.links.correlation import correlation_without_caption
from foldproof.links.warps import to_pixel_warp


class _Level(NamedTuple):
    """One resolution of the screen, which compares squares of `side` pixels less a `margin`.

    `thresholds` holds the correlation that a pair must have reached after each step of aligning.
    A plain picture must exceed the last of them by `extra_if_plain`.
    """

    side: int
    margin: int
    thresholds: tuple[float, ...]
    extra_if_plain: float = 0


# Each threshold is a little below the lowest correlation that copies reached in tuning.
_LEVELS = (
    _Level(side=24, margin=3, thresholds=(0.6, 0.65, 0.68, 0.7, 0.72)),
    _Level(side=48, margin=6, thresholds=(0.6, 0.68, 0.75), extra_if_plain=0.17),
)
SCREEN_SIDE = _LEVELS[-1].side
# Simple shapes on a plain ground coincide easily. Between these shares of flat pixels, a picture
# comes to count as plain.
_PLAIN_SHARES = (0.15, 0.45)
_FLAT_CONTRAST = 0.02
_CONTRAST_WINDOW = 7
_NOISE = 2
# Gradients measured over two pixels are too gentle, so a full step would overshoot.
_STEP_SIZE = 0.9
# The fit has the six terms of an affine warp, and then a gain in contrast.
_N_PARAMETERS = 7
_GAIN = 6
_MIN_GAIN = 0.3


def screen_pairs(wholes: np.ndarray, parts: np.ndarray, warps: np.ndarray) -> np.ndarray:
    """Return whether each part may show roughly the window of its whole that its warp selects.

    `wholes` and `parts` are grey, [pairs, SCREEN_SIDE, SCREEN_SIDE]; `warps` is [pairs, 3, 3].
    """
    n_pairs = len(warps)
    survivors = np.arange(n_pairs)
    for level in _LEVELS:
        if len(survivors):
            passed, warps = _align(wholes[survivors], parts[survivors], warps, level)
            survivors = survivors[passed]
    return np.isin(np.arange(n_pairs), survivors)


def _align(
    wholes: np.ndarray, parts: np.ndarray, warps: np.ndarray, level: _Level
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the pairs that pass `level`, and their refined warps.

    This is Lucas-Kanade alignment in its inverse compositional form, for all pairs at once.
    """
    side, margin = level.side, level.margin
    # The window is cut before it is filtered, or a border outside it would leave a halo within.
    windows = _normalise_contrast(_warp_images(_downscale(wholes, side), warps, margin=0))
    jacobians = _jacobians(_normalise_contrast(_downscale(parts, side)), margin)
    # Stripes leave one direction undetermined. The ridge that fixes it needs double precision.
    ridge = np.eye(_N_PARAMETERS) / 1000
    inverse_hessians = np.linalg.inv(jacobians @ jacobians.mT + ridge).astype(np.float32)
    aligned = windows[:, margin:-margin, margin:-margin]
    survivors = np.arange(len(warps))
    best_correlation = np.zeros(len(warps))
    corrections = np.tile(np.eye(3), (len(warps), 1, 1))
    for threshold in level.thresholds:
        pixels = aligned.reshape(len(aligned), -1, 1)
        fit = (inverse_hessians @ (jacobians @ pixels)).reshape(-1, _N_PARAMETERS)
        step = _STEP_SIZE * fit[:, :_GAIN] / np.maximum(fit[:, _GAIN:], _MIN_GAIN)
        corrections = corrections - corrections[:, :, :2] @ step.reshape(-1, 2, 3)
        aligned = _warp_images(windows, corrections, margin)
        templates = jacobians[:, _GAIN].reshape(aligned.shape)
        correlation = correlation_without_caption(aligned, templates, side)
        best_correlation = np.maximum(best_correlation, correlation)
        passes = best_correlation >= threshold
        if not passes.all():
            survivors = survivors[passes]
            best_correlation = best_correlation[passes]
            corrections = corrections[passes]
            windows = windows[passes]
            jacobians = jacobians[passes]
            inverse_hessians = inverse_hessians[passes]
            aligned = aligned[passes]
        if not len(survivors):
            break
    flat_share = (np.abs(jacobians[:, _GAIN]) < _FLAT_CONTRAST).mean(axis=1)
    plainness = np.interp(flat_share, _PLAIN_SHARES, (0, 1))
    passes = best_correlation >= level.thresholds[-1] + level.extra_if_plain * plainness
    return survivors[passes], warps[survivors[passes]] @ corrections[passes]


def _downscale(images: np.ndarray, side: int) -> np.ndarray:
    """Resize a stack as one tall image, in which no two images mix since `side` divides theirs."""
    factor = images.shape[-1] // side
    tall = cv2.resize(
        images.reshape(-1, side * factor), (side, side * len(images)), interpolation=cv2.INTER_AREA
    )
    return tall.reshape(-1, side, side).astype(np.float32)


def _warp_images(images: np.ndarray, warps: np.ndarray, margin: int) -> np.ndarray:
    """Return the window that each warp selects from its image, without the `margin`."""
    side = images.shape[-1]
    inner_side = side - 2 * margin
    warped = np.empty((len(images), inner_side, inner_side), dtype=np.float32)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for image, warp, output in zip(images, to_pixel_warp(warps, side, margin), warped, strict=True):
        cv2.warpAffine(image, warp, (inner_side, inner_side), output, flags, cv2.BORDER_REPLICATE)
    return warped


def _normalise_contrast(images: np.ndarray) -> np.ndarray:
    """Band-pass filter a stack of images, and divide each by its local contrast."""
    gaussian, box = _blur_matrices(images.shape[-1])
    band = gaussian.T @ images @ gaussian - box.T @ images @ box
    return band / np.sqrt(box.T @ (band * band) @ box + _NOISE**2)


@cache
def _blur_matrices(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a Gaussian and a box blur as matrices, with which one product filters many images."""
    identity = np.eye(side, dtype=np.float32)
    return cv2.GaussianBlur(identity, (5, 1), 0.8), cv2.blur(identity, (_CONTRAST_WINDOW, 1))


def _jacobians(images: np.ndarray, margin: int) -> np.ndarray:
    """Return [images, parameters, inner pixels]: how each pixel changes with each parameter.

    The row of the gain is the image itself.
    """
    n_images, side, _ = images.shape
    before, inner, after = (slice(margin + shift, side - margin + shift) for shift in (-1, 0, 1))
    centres = ((np.arange(side, dtype=np.float32) + 0.5) / side - 0.5)[inner]
    x, y = (grid.ravel() for grid in np.meshgrid(centres, centres))
    gradient_x = (images[:, inner, after] - images[:, inner, before]).reshape(n_images, -1)
    gradient_y = (images[:, after, inner] - images[:, before, inner]).reshape(n_images, -1)
    jacobians = np.empty((n_images, _N_PARAMETERS, len(x)), dtype=np.float32)
    for term, (gradient, coordinate) in enumerate(product((gradient_x, gradient_y), (x, y, 1))):
        np.multiply(gradient, coordinate * (side / 2), out=jacobians[:, term])
    jacobians[:, _GAIN] = images[:, inner, inner].reshape(n_images, -1)
    return jacobians
