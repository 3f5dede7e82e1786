"""Fit the warp between two images to their matching keypoints."""

from typing import NamedTuple

import cv2
import numpy as np

from foldproof.links.keypoints import MIRROR_SIGNS, unit_descriptors
from foldproof.links.matches import Matches

_MAX_MATCHES = 64
_MIN_SEEDS = 7
_MIN_POINTS = 4
# Once a warp says where to look, a fainter likeness is enough. The distance is in working pixels.
_MIN_GUIDED_SIMILARITY = 0.7
_MAX_ERROR = 2.5
_SEARCH_RADII = (6, 4)
# With fewer matches, the two further terms of a perspective would only fit noise.
_MIN_MATCHES_FOR_PERSPECTIVE = 10
# An affine map that this share of the matches fit needs no improving.
_CLOSE_FIT_SHARE = 0.9
_PERSPECTIVE_GAIN = 1.15


class Fit(NamedTuple):
    """A 3 × 3 map between two pictures' working pixels, and at how many spots keypoints fit it."""

    matrix: np.ndarray
    n_spots: int


def fit_keypoints(first: np.ndarray, second: np.ndarray) -> Fit | None:
    """Return the map from `first` to `second` that most keypoints support, if there is one."""
    if min(len(first), len(second)) < _MIN_SEEDS:
        return None
    descriptors, others = unit_descriptors(first), unit_descriptors(second).T
    similarities = descriptors @ others, (descriptors * MIRROR_SIGNS) @ others
    seeds = [_find_seeds(first, second, *case) for case in enumerate(similarities)]
    is_mirrored = len(seeds[1][0]) > len(seeds[0][0])
    rows, columns = seeds[is_mirrored]
    if len(rows) < _MIN_SEEDS:
        return None

    sources, targets = (_as_points(each["centre"]) for each in (first, second))
    alike_rows, alike_columns = np.nonzero(similarities[is_mirrored] > _MIN_GUIDED_SIMILARITY)
    matrix, fits = _estimate(sources[rows], targets[columns])
    for radius in _SEARCH_RADII:
        if matrix is None:
            return None
        errors = (
            cv2.perspectiveTransform(sources[None], matrix)[0][alike_rows] - targets[alike_columns]
        )
        is_close = np.hypot(*errors.T) < radius
        rows, columns = alike_rows[is_close], alike_columns[is_close]
        matrix, fits = _estimate(sources[rows], targets[columns])
    if matrix is None:
        return None
    # A blob with two directions is one spot.
    spots = first["centre"][rows[fits]], second["centre"][columns[fits]]
    return Fit(matrix, min(len(set(each.tolist())) for each in spots))


def _find_seeds(
    first: np.ndarray, second: np.ndarray, is_mirrored: int, similarity: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of the most best matches that agree with one of them."""
    best_columns = similarity.argmax(axis=1)
    best = similarity[np.arange(len(first)), best_columns]
    rows = np.argsort(-best, kind="stable")[:_MAX_MATCHES]
    columns = best_columns[rows]
    matches = Matches.between(first[rows], second[columns], np.bool(is_mirrored))
    agrees = matches.take(np.s_[:, None]).agree_with(matches)
    np.fill_diagonal(agrees, True)
    chosen = agrees[agrees.sum(axis=1).argmax()]
    return rows[chosen], columns[chosen]


def _estimate(sources: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """Return an affine map, or a perspective if that fits clearly better, and which points fit."""
    if len(sources) < _MIN_POINTS:
        return None, np.zeros(len(sources), bool)
    affine, fits = cv2.estimateAffine2D(
        sources, targets, None, cv2.RANSAC, _MAX_ERROR, 100, 0.99, 1
    )
    if affine is None or not np.isfinite(affine).all():
        return None, np.zeros(len(sources), bool)
    matrix = np.vstack([affine, [0, 0, 1]])
    if fits.sum() >= _MIN_MATCHES_FOR_PERSPECTIVE and fits.mean() < _CLOSE_FIT_SHARE:
        projective, also_fit = cv2.findHomography(
            sources, targets, cv2.RANSAC, _MAX_ERROR, maxIters=100
        )
        if projective is not None:
            costs = [_cost(each, sources, targets) for each in (matrix, projective)]
            if costs[0] > _PERSPECTIVE_GAIN * costs[1]:
                matrix, fits = projective, also_fit
    return matrix, fits.ravel() > 0


def _cost(matrix: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> float:
    errors = cv2.perspectiveTransform(sources[None], matrix)[0] - targets
    return np.minimum(np.hypot(*errors.T), _MAX_ERROR).sum()


def _as_points(centres: np.ndarray) -> np.ndarray:
    return np.column_stack([centres.real, centres.imag])
