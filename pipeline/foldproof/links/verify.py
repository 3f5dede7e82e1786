"""Decide whether two images are one picture, by aligning them and comparing their fine detail."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from foldproof.links.correlation import correlation_without_caption, full_correlation
from foldproof.links.detail import (
    CONTRAST_WINDOW,
    FINE_SIGMA,
    divide_by_local_contrast,
    extract_detail,
    find_shared_corners,
)
from foldproof.links.thumbnails import SIDE, resize_square
from foldproof.links.warps import from_pixel_warp, to_pixel_warp

_COARSE_SIGMA = 2 * FINE_SIGMA
_MIN_SCORE = 0.85
# In a smooth picture, compression noise drowns the fine detail; coarser detail must then agree.
_MIN_NOISY_SCORE = 0.7
_MIN_COARSE_SCORE = 0.94
_MIN_SCORE_TO_RETRY = 0.3

# Simple shapes on a plain ground coincide by chance: any two ellipses do, once aligned.
# So images with few corners need a higher score, and those with hardly any must not have moved.
_MANY_CORNERS = 18
_FEW_CORNERS = 7
_MIN_SIMPLE_SCORE = 0.92
_MIN_UNMOVED_SCORE = 0.98
_UNMOVED_TOLERANCE = 0.012

# An alignment has failed if it correlates less, or stretches or shifts more than an edit would.
_MIN_ALIGNMENT_CORRELATION = 0.6
_MIN_STRETCH = 0.5
_MAX_STRETCH = 1.4
_MAX_SHIFT = 0.25


class _AlignmentStep(NamedTuple):
    """One resolution of an alignment: the `side` of the images, and the `margin` left out."""

    side: int
    margin: int
    iterations: int


_QUICK_ALIGNMENT = (_AlignmentStep(32, 3, 10), _AlignmentStep(48, 4, 6))
_CAREFUL_ALIGNMENT = (_AlignmentStep(40, 8, 20), _AlignmentStep(64, 12, 12))


class Match(NamedTuple):
    """The verdict on a pair: the correlation of its detail, or 0 if it is no near-copy.

    A `doubtful` match is between simple shapes, and counts only if few such matches form a chain.
    `warp` holds the first two rows of the warp from the part into the whole.
    """

    score: float = 0.0
    doubtful: bool = False
    warp: tuple[float, ...] = (1, 0, 0, 0, 1, 0)


def verify_pair(whole: np.ndarray, part: np.ndarray, view: np.ndarray, native_side: int) -> Match:
    """Decide whether the grey thumbnail `part` shows roughly the window `view` of `whole`.

    `view` is a warp (see `warps.py`). `native_side` is the smaller image's real size: enlarging
    it to a thumbnail added no detail.
    """
    for steps in (_QUICK_ALIGNMENT, _CAREFUL_ALIGNMENT):
        if (warp := _align(whole, part, view, steps)) is None:
            break
        images = _cut_window(whole, warp), part.astype(np.float32)
        first, second = (_inner_detail(image, FINE_SIGMA) for image in images)
        score = float(correlation_without_caption(first, second, SIDE))
        if score < _MIN_SCORE_TO_RETRY:
            break
        if score < _MIN_NOISY_SCORE:
            continue
        if score < _MIN_SCORE and _coarse_score(*images) < _MIN_COARSE_SCORE:
            continue
        n_corners = find_shared_corners(first, second).sum() * min(1, native_side / SIDE)
        match = Match(score, warp=tuple(warp[:2].ravel()))
        if n_corners >= _MANY_CORNERS:
            return match
        is_unmoved = np.abs(warp - np.eye(3)).max() <= _UNMOVED_TOLERANCE
        if is_unmoved and full_correlation(first, second) >= _MIN_UNMOVED_SCORE:
            return match
        if n_corners >= _FEW_CORNERS and score >= _MIN_SIMPLE_SCORE:
            return match._replace(doubtful=True)
    return Match()


def _align(
    whole: np.ndarray, part: np.ndarray, warp: np.ndarray, steps: Sequence[_AlignmentStep]
) -> np.ndarray | None:
    """Refine `warp`, or return None if the images do not align.

    Only the middle of `part` is used, since its margins may hold a border or a caption.
    """
    for side, margin, iterations in steps:
        criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, iterations, 1e-3)
        template = _prepare_for_alignment(part, side)[margin:-margin, margin:-margin]
        image = _prepare_for_alignment(whole, side)
        initial = to_pixel_warp(warp, side, margin)
        try:
            correlation, refined = cv2.findTransformECC(
                template, image, initial, cv2.MOTION_AFFINE, criteria, None, 1
            )
        except cv2.error:  # how OpenCV says that the images do not converge
            return None
        if correlation < _MIN_ALIGNMENT_CORRELATION:
            return None
        warp = from_pixel_warp(refined, side, margin)
    return warp if _is_plausible(warp) else None


def _is_plausible(warp: np.ndarray) -> bool:
    stretches = np.linalg.svd(warp[:2, :2], compute_uv=False)
    shift = np.abs(warp[:2, 2]).max()
    return stretches.min() > _MIN_STRETCH and stretches.max() < _MAX_STRETCH and shift < _MAX_SHIFT


def _cut_window(image: np.ndarray, warp: np.ndarray) -> np.ndarray:
    """Return the window that `warp` selects from a thumbnail, at the size of a thumbnail."""
    return cv2.warpAffine(
        image.astype(np.float32),
        to_pixel_warp(warp, SIDE, 0),
        (SIDE, SIDE),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


def _prepare_for_alignment(image: np.ndarray, side: int) -> np.ndarray:
    """Shrink an image to `side`, band-pass filter it, and even out its contrast."""
    small = resize_square(image, side).astype(np.float32)
    band = cv2.GaussianBlur(small, (5, 5), 0.8) - cv2.blur(small, CONTRAST_WINDOW)
    return divide_by_local_contrast(band, noise=3)


def _inner_detail(image: np.ndarray, sigma: float) -> np.ndarray:
    """Return a thumbnail's detail without its margins."""
    margin = SIDE // 10
    return extract_detail(image, sigma)[margin:-margin, margin:-margin]


def _coarse_score(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the correlation of the coarser detail of two aligned thumbnails."""
    return correlation_without_caption(
        _inner_detail(first, _COARSE_SIGMA), _inner_detail(second, _COARSE_SIGMA), SIDE
    )
