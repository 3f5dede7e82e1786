"""Align two images by their keypoints, and measure what they then have in common."""

from typing import NamedTuple

import cv2
import numpy as np

from foldproof.links.agreement import measure_agreement
from foldproof.links.fit import fit_keypoints
from foldproof.links.keypoints import working_size
from foldproof.links.thumbnails import SIDE

# Raise this with any change to `align_pair` or what it calls: it is in the store's keys.
ALIGNMENT_VERSION = 4
_MIN_SPOTS = 5
# A warp that zooms or stretches more than this was fitted to chance matches.
_MAX_ZOOM = 6
_MAX_STRETCH = 4
_CORNERS = np.array([[-0.5, 0.5, 0.5, -0.5], [-0.5, -0.5, 0.5, 0.5], [1, 1, 1, 1]])
# In a perspective, the nearest corner may be at most this many times closer than the furthest.
_MAX_DEPTH_RATIO = 5


class Picture(NamedTuple):
    """What alignment needs of an image: its grey thumbnail, its keypoints and its real size."""

    grey: np.ndarray
    keypoints: np.ndarray
    size: tuple[int, int]


class Alignment(NamedTuple):
    """The result of aligning a pair. The default stands for images that do not align.

    `n_details` counts the keypoints and corners that agree, and `warp` maps the first image into
    the second, row by row. The other fields are those of their `Agreement`.
    """

    score: float = 0
    correlation: float = 0
    layout: float = 0
    n_corners: int = 0
    n_pixels: int = 0
    n_details: int = 0
    warp: tuple[float, ...] = (1, 0, 0, 0, 1, 0, 0, 0, 1)


def align_pair(first: Picture, second: Picture) -> Alignment:
    fit = fit_keypoints(first.keypoints, second.keypoints)
    if fit is None or fit.n_spots < _MIN_SPOTS:
        return Alignment()
    first_scale, second_scale = (
        np.diag([*working_size(*each.size), 1]) for each in (first, second)
    )
    warp = np.linalg.solve(second_scale, fit.matrix @ first_scale)
    if not _is_plausible(warp):
        return Alignment()
    agreement = measure_agreement(_at_real_resolution(first), _at_real_resolution(second), warp)
    if agreement is None or not _is_plausible(agreement.warp):
        return Alignment()
    return Alignment(
        score=agreement.score,
        correlation=agreement.correlation,
        layout=agreement.layout,
        n_corners=agreement.n_corners,
        n_pixels=agreement.n_pixels,
        n_details=fit.n_spots + agreement.n_corners,
        warp=tuple(agreement.warp.ravel()),
    )


def _is_plausible(warp: np.ndarray) -> bool:
    depths = warp[2] @ _CORNERS
    if not depths.min() * _MAX_DEPTH_RATIO > depths.max() > 0:
        return False
    # How the warp stretches the middle of the image.
    local = (warp[:2, :2] - np.outer(warp[:2, 2], warp[2, :2]) / warp[2, 2]) / warp[2, 2]
    most, least = np.linalg.svd(local, compute_uv=False)
    return least > 1 / _MAX_ZOOM and most < _MAX_ZOOM and most < _MAX_STRETCH * least


def _at_real_resolution(picture: Picture) -> np.ndarray:
    """Shrink the thumbnail of a small image back to its size, as enlarging it added no detail."""
    size = np.minimum(picture.size, SIDE).tolist()
    return cv2.resize(picture.grey, size, interpolation=cv2.INTER_AREA)
