"""Measure how well the fine detail of two images agrees where a warp lays one on the other."""

from typing import NamedTuple

import cv2
import numpy as np

from foldproof.links.correlation import full_correlation
from foldproof.links.detail import divide_by_local_contrast, extract_detail, find_shared_corners

_MIN_SHARED_PIXELS = 100
# A warp whose detail correlates less is wrong, and is not refined.
_MIN_ROUGH_CORRELATION = 0.18
_REFINING_STEPS = 3
_MIN_GAIN = 0.4
# Cut-outs, captions and stickers spoil some blocks of a picture. The rest is this share of it.
_BLOCK_SIDE = 6
_BEST_SHARE = 0.6
_BEST_WEIGHT = 0.85
_LAYOUT_SIGMA = 2.2

# Between these scores a pair is compared again, with allowance for covers and noise, at a cost.
_MIN_SCORE_TO_MEND = 0.55
_SATISFYING_SCORE = 0.97
_MENDING_COST = 0.02
_MIN_VISIBLE_SHARE = 0.15
_FLAT_WINDOW = np.ones((3, 3), np.uint8)
_COVER_RIM = np.ones((11, 11), np.uint8)
_MIN_COVER_PIXELS = 30
# Both are in grey levels.
_MAX_FLAT_RANGE = 1.2
_MIN_TEXTURED_RANGE = 8
_MIN_COVER_CONTRAST = 40
_NOISE_WEIGHT = 6
_CALM_SHARE = 0.2


class Agreement(NamedTuple):
    """What two aligned images have in common.

    `correlation` is that of all detail in their overlap, and `score` mostly that of the blocks
    which agree best. `n_corners` in `n_pixels` say how much there is to agree on. `warp` is
    the refined one. `layout` is the correlation of broad shapes, which a new photograph keeps.
    """

    score: float
    correlation: float
    n_corners: int
    n_pixels: int
    warp: np.ndarray
    layout: float = 0


def measure_agreement(first: np.ndarray, second: np.ndarray, warp: np.ndarray) -> Agreement | None:
    """Compare two grey images of any sizes, or return None if `warp` does not align them.

    `warp` maps `first` into `second` (see `warps.py`), and may be a perspective.
    """
    matrix = _unit_to_pixels(second) @ warp @ np.linalg.inv(_unit_to_pixels(first))
    zoom = np.sqrt(abs(np.linalg.det(warp)) * second.size / first.size)
    # They are compared at the resolution of the one that shows their overlap in fewer pixels.
    if zoom >= 1:
        agreement = _compare(first, second, matrix, zoom)
    else:
        agreement = _compare(second, first, np.linalg.inv(matrix), 1 / zoom)
    if agreement is None:
        return None
    matrix = agreement.warp if zoom >= 1 else np.linalg.inv(agreement.warp)
    warp = np.linalg.solve(_unit_to_pixels(second), matrix @ _unit_to_pixels(first))
    return agreement._replace(warp=warp / warp[2, 2])


def _compare(
    coarse: np.ndarray, fine: np.ndarray, matrix: np.ndarray, zoom: float
) -> Agreement | None:
    """Do the work of `measure_agreement`, with a `matrix` between pixels in place of warps."""
    # This much blur keeps `fine` from aliasing when it is shrunk.
    fine = cv2.GaussianBlur(fine.astype(np.float32), (0, 0), np.sqrt(zoom**2 - 0.99) / 2)
    coarse = coarse.astype(np.float32)
    inside = _pull(np.ones_like(fine), matrix, coarse.shape, cv2.BORDER_CONSTANT) > 0.99
    shared = cv2.erode(inside.astype(np.float32), None, iterations=2, borderValue=0)
    plain = _compare_within(shared, coarse, fine, matrix)
    if plain is None:
        return None
    moved = _pull(fine, plain.warp, coarse.shape)
    plain = plain._replace(layout=_correlate_layouts(coarse, moved, shared))
    if not _MIN_SCORE_TO_MEND <= plain.score < _SATISFYING_SCORE:
        return plain

    # An edit may have covered parts of one image, or drowned its faint detail in noise.
    noises = [_measure_noise(each, shared) for each in (coarse, moved)]
    covers = _find_covers(coarse, moved, noises[0]) | _find_covers(moved, coarse, noises[1])
    visible = shared * ~covers
    if visible.sum() < _MIN_VISIBLE_SHARE * shared.sum():
        visible = shared
    noise = 1 + _NOISE_WEIGHT * max(_measure_noise(each, visible) for each in (coarse, moved))
    mended = _compare_within(visible, coarse, fine, plain.warp, noise)
    if mended is None or mended.score - _MENDING_COST <= plain.score:
        return plain
    layout = _correlate_layouts(coarse, _pull(fine, mended.warp, coarse.shape), visible)
    return mended._replace(
        score=mended.score - _MENDING_COST, layout=max(plain.layout, layout - _MENDING_COST)
    )


def _correlate_layouts(first: np.ndarray, second: np.ndarray, mask: np.ndarray) -> float:
    """Return the correlation of broad shapes, which nothing outside `mask` may blur into."""

    def blur(image: np.ndarray, sigma: float) -> np.ndarray:
        return cv2.GaussianBlur(image, (0, 0), sigma)

    sigmas = _LAYOUT_SIGMA, 2 * _LAYOUT_SIGMA
    weights = [blur(mask, sigma) + 1e-6 for sigma in sigmas]
    shapes = []
    for image in (first * mask, second * mask):
        sharp, smooth = (blur(image, sigma) / w for sigma, w in zip(sigmas, weights, strict=True))
        shapes.append(divide_by_local_contrast((sharp - smooth) * mask, noise=1))
    return float(full_correlation(*shapes))


def _compare_within(
    mask: np.ndarray, coarse: np.ndarray, fine: np.ndarray, matrix: np.ndarray, noise: float = 1
) -> Agreement | None:
    """Refine `matrix` and compare the images, using the pixels of `coarse` where `mask` is 1."""
    if mask.sum() < _MIN_SHARED_PIXELS:
        return None
    detail = extract_detail(coarse, noise=noise)
    other = extract_detail(_pull(fine, matrix, coarse.shape), noise=noise)
    if full_correlation(detail * mask, other * mask) < _MIN_ROUGH_CORRELATION:
        return None
    matrix = matrix @ _refine(detail, other, mask)
    other = extract_detail(_pull(fine, matrix, coarse.shape), noise=noise)
    n_corners = int((find_shared_corners(detail, other) * mask).sum())
    detail, other = detail * mask, other * mask
    correlation = float(full_correlation(detail, other))
    score = _BEST_WEIGHT * _best_correlation(detail, other) + (1 - _BEST_WEIGHT) * correlation
    return Agreement(score, correlation, n_corners, int(mask.sum()), matrix)


def _find_covers(image: np.ndarray, other: np.ndarray, noise: float) -> np.ndarray:
    """Mark the flat patches of `image` where `other` shows something else, and their rims."""
    smooth, other = (cv2.blur(cv2.medianBlur(each, 3), (3, 3)) for each in (image, other))
    is_flat = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, _FLAT_WINDOW) < _MAX_FLAT_RANGE + noise
    is_textured = cv2.morphologyEx(other, cv2.MORPH_GRADIENT, _FLAT_WINDOW) > _MIN_TEXTURED_RANGE
    n_patches, patches = cv2.connectedComponents(is_flat.astype(np.uint8))
    differs = is_textured | (np.abs(smooth - other) > _MIN_COVER_CONTRAST)
    sizes = np.bincount(patches.ravel(), minlength=n_patches)
    is_cover = np.bincount(patches[differs], minlength=n_patches) > sizes / 2
    is_cover &= sizes >= _MIN_COVER_PIXELS
    is_cover[0] = False
    return cv2.dilate(is_cover[patches].astype(np.uint8), _COVER_RIM) > 0


def _measure_noise(image: np.ndarray, mask: np.ndarray) -> float:
    """Return how much single pixels stand out in the calmer parts of an image, in grey levels."""
    second_difference = np.array([1, -2, 1], np.float32) / 6**0.5
    speckle = cv2.sepFilter2D(image, -1, second_difference, second_difference)
    return float(np.quantile(cv2.blur(np.abs(speckle), (7, 7))[mask > 0], _CALM_SHARE))


def _refine(template: np.ndarray, image: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """Return the small perspective that lays `image` best on `template`, by Lucas-Kanade steps."""
    # Coordinates below 1 keep the terms of the fit alike in size.
    side = max(template.shape)
    y, x = np.indices(template.shape, np.float32) / side
    slopes = [
        cv2.Sobel(template, -1, *axis, ksize=1, scale=0.5) * shared for axis in ((1, 0), (0, 1))
    ]
    terms = [slope * coordinate for slope in slopes for coordinate in (x, y, 1)]
    outwards = slopes[0] * x + slopes[1] * y
    # The last term is the gain in contrast.
    jacobian = np.reshape([*terms, -outwards * x, -outwards * y, template * shared], (9, -1))
    inverse_hessian = np.linalg.inv(jacobian @ jacobian.T + np.eye(9) / 10)
    correction = np.eye(3)
    for step in range(_REFINING_STEPS):
        moved = _pull(image, correction, template.shape) if step else image
        *movement, gain = inverse_hessian @ (jacobian @ moved.ravel())
        in_pixels = np.reshape([*movement, 0], (3, 3)) / [side, side, 1] / [[1], [1], [side]]
        correction -= correction @ in_pixels / max(gain, _MIN_GAIN)
    return correction


def _best_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Return the mean correlation of the blocks that agree best, weighted by their detail."""
    cross, first_energy, second_energy = (
        cv2.blur(product, (_BLOCK_SIDE, _BLOCK_SIDE))[::3, ::3].ravel()
        for product in (first * second, first * first, second * second)
    )
    weights = np.sqrt(np.abs(first_energy * second_energy)) + 1e-6
    order = np.argsort(-cross / weights)
    cumulative = weights[order].cumsum()
    n_best = np.searchsorted(cumulative, _BEST_SHARE * cumulative[-1]) + 1
    return float(cross[order[:n_best]].sum() / cumulative[n_best - 1])


def _pull(
    image: np.ndarray,
    matrix: np.ndarray,
    shape: tuple[int, ...],
    border: int = cv2.BORDER_REPLICATE,
) -> np.ndarray:
    """Return an image of `shape`, whose pixels `matrix` maps to their places in `image`."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(image, matrix, shape[::-1], flags=flags, borderMode=border)


def _unit_to_pixels(image: np.ndarray) -> np.ndarray:
    height, width = image.shape
    return np.array([[width, 0, (width - 1) / 2], [0, height, (height - 1) / 2], [0, 0, 1]])
