"""Fit the warp between two images to their matching keypoints."""

from typing import NamedTuple

import cv2
import numpy as np

from foldproof.links.keypoints import MIRROR_SIGNS, unit_descriptors
from foldproof.links.matches import Matches

_MIN_SEEDS = 5
_MIN_POINTS = 4
# Once a warp says where to look, a fainter likeness is enough. The distance is in working pixels.
_MIN_GUIDED_SIMILARITY = 0.6
_MAX_ERROR = 2.5
_MAX_TRIALS = 100
_SEARCH_RADII = (6, 4)
# With fewer matches, the two further terms of a perspective would only fit noise.
_MIN_MATCHES_FOR_PERSPECTIVE = 10
_PERSPECTIVE_STEPS = 2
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
    matrix, fits = _estimate(sources[rows], targets[columns], may_be_perspective=False)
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
    rows = np.argsort(-similarity.max(axis=1), kind="stable")
    columns = similarity.argmax(axis=1)[rows]
    matches = Matches.between(first[rows], second[columns], np.bool(is_mirrored))
    agrees = matches.take(np.s_[:, None]).agree_with(matches)
    np.fill_diagonal(agrees, True)
    chosen = agrees[agrees.sum(axis=1).argmax()]
    return rows[chosen], columns[chosen]


def _estimate(
    sources: np.ndarray, targets: np.ndarray, may_be_perspective: bool = True
) -> tuple[np.ndarray | None, np.ndarray]:
    """Return an affine map, or a perspective if that fits clearly better, and which points fit."""
    if len(sources) < _MIN_POINTS:
        return None, np.zeros(len(sources), bool)
    affine, fits = cv2.estimateAffine2D(
        sources, targets, ransacReprojThreshold=_MAX_ERROR, maxIters=_MAX_TRIALS, refineIters=0
    )
    if affine is None:
        return None, np.zeros(len(sources), bool)
    fits = fits.ravel() > 0
    matrix = _least_squares(sources[fits], targets[fits], n_terms=6)
    errors = _errors(matrix, sources, targets)
    if not may_be_perspective or fits.sum() < _MIN_MATCHES_FOR_PERSPECTIVE:
        return matrix, errors < _MAX_ERROR

    # A perspective starts from the points that the affine map fits, and gathers more.
    for _ in range(_PERSPECTIVE_STEPS):
        projective = _least_squares(sources[fits], targets[fits], n_terms=8)
        projective_errors = _errors(projective, sources, targets)
        fits = projective_errors < _MAX_ERROR
    if errors.sum() > _PERSPECTIVE_GAIN * projective_errors.sum():
        return projective, fits
    return matrix, errors < _MAX_ERROR


def _least_squares(sources: np.ndarray, targets: np.ndarray, n_terms: int) -> np.ndarray:
    """Return the matrix that maps the points best. Six terms are affine, eight a perspective."""
    equations = np.zeros((len(sources), 2, 8))
    equations[:, 0, :2] = equations[:, 1, 3:5] = sources
    equations[:, 0, 2] = equations[:, 1, 5] = 1
    equations[:, :, 6:] = -targets[:, :, None] * sources[:, None]
    design = equations.reshape(-1, 8)[:, :n_terms]
    terms = np.linalg.solve(design.T @ design + np.eye(n_terms) / 1000, design.T @ targets.ravel())
    return np.concatenate([terms, np.zeros(8 - n_terms), [1]]).reshape(3, 3)


def _errors(matrix: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return how far `matrix` maps each source from its target, up to `_MAX_ERROR`."""
    offsets = cv2.perspectiveTransform(sources[None], matrix)[0] - targets
    return np.fmin(np.hypot(*offsets.T), _MAX_ERROR)


def _as_points(centres: np.ndarray) -> np.ndarray:
    return np.column_stack([centres.real, centres.imag])
