"""Whether two images are one picture: lay one on the other, and compare their fine detail."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from foldproof.links.thumbnails import SIDE, shrunk

_FINE, _LEAST_SCORE = 0.8, 0.85
# In a smooth picture, compression noise drowns the fine detail; coarser detail must then agree.
_LEAST_NOISY_SCORE, _LEAST_COARSE_SCORE = 0.7, 0.94
# Simple shapes on a plain ground coincide by chance: any two ellipses do, once aligned.
# So images with few corners need a higher score, and those with hardly any must not have moved.
_CORNER_STRENGTH, _RICH_CORNERS, _FEWEST_CORNERS = 0.1, 18, 7
_LEAST_SIMPLE_SCORE, _LEAST_UNMOVED_SCORE, _MOST_SHIFT = 0.92, 0.98, 0.012
_WORTH_A_SECOND_TRY, _WORTH_ALIGNING = 0.3, 0.6
_CAPTION_SHARE = 0.22


class _Step(NamedTuple):
    side: int
    margin: int
    iterations: int


_QUICK = (_Step(32, 3, 10), _Step(48, 4, 6))
_CAREFUL = (_Step(40, 8, 20), _Step(64, 12, 12))


class Match(NamedTuple):
    """A `doubtful` match is between simple shapes, and is believed only if it is no chain."""

    score: float = 0.0
    doubtful: bool = False


def match(whole: np.ndarray, part: np.ndarray, view: np.ndarray, native_side: int) -> Match:
    """Scores the correlation of their detail if `part` shows about that `view` of `whole`, or 0.

    `native_side` is the smaller image's real size: enlarging it to a thumbnail added no detail.
    """
    for steps in (_QUICK, _CAREFUL):
        if (warp := _align(whole, part, view, steps)) is None:
            break
        images = _laid_over(whole, warp), part.astype(np.float32)
        first, second = (_detail(image, _FINE) for image in images)
        score = float(correlation_without_caption(first, second, SIDE))
        if score < _WORTH_A_SECOND_TRY:
            break
        if score < _LEAST_NOISY_SCORE:
            continue
        if score < _LEAST_SCORE:
            one, other = (_detail(image, 2 * _FINE) for image in images)
            if correlation_without_caption(one, other, SIDE) < _LEAST_COARSE_SCORE:
                continue
        corners = _corners(first, second) * min(1, native_side / SIDE)
        unmoved = np.abs(warp - np.eye(3)).max() <= _MOST_SHIFT
        whole_score = _correlation(np.array([np.vdot(*pair) for pair in _products(first, second)]))
        if corners >= _RICH_CORNERS or (unmoved and whole_score >= _LEAST_UNMOVED_SCORE):
            return Match(score)
        if corners >= _FEWEST_CORNERS and score >= _LEAST_SIMPLE_SCORE:
            return Match(score, doubtful=True)
    return Match()


def _laid_over(whole: np.ndarray, warp: np.ndarray) -> np.ndarray:
    return cv2.warpAffine(
        whole.astype(np.float32),
        in_pixels(warp, SIDE, 0),
        (SIDE, SIDE),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


def _align(
    whole: np.ndarray, part: np.ndarray, warp: np.ndarray, steps: Sequence[_Step]
) -> np.ndarray | None:
    """Refine `warp` on the middle of `part`; its margins may hold a border or a caption."""
    for side, margin, iterations in steps:
        criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, iterations, 1e-3)
        template, image = (
            _contrast(part, side)[margin:-margin, margin:-margin],
            _contrast(whole, side),
        )
        try:
            correlation, found = cv2.findTransformECC(
                template,
                image,
                in_pixels(warp, side, margin),
                cv2.MOTION_AFFINE,
                criteria,
                None,
                1,
            )
        except cv2.error:  # how OpenCV says that the images do not converge
            return None
        if correlation < _WORTH_ALIGNING:
            return None
        warp = np.linalg.solve(_grid(side, 0), np.vstack([found, [0, 0, 1]]) @ _grid(side, margin))
    stretches = np.linalg.svd(warp[:2, :2], compute_uv=False)
    plausible = stretches.min() > 0.5 and stretches.max() < 1.4 and np.abs(warp[:2, 2]).max() < 0.25
    return warp if plausible else None


@cache
def _grid(side: int, margin: int) -> np.ndarray:
    """From coordinates of -0.5 to 0.5 to the pixels of a square whose margin was cut off."""
    centre = (side - 1) / 2 - margin
    return np.array([[side, 0, centre], [0, side, centre], [0, 0, 1]])


@cache
def _from_grid(side: int, margin: int) -> np.ndarray:
    return np.linalg.inv(_grid(side, margin))


def in_pixels(warp: np.ndarray, side: int, margin: int) -> np.ndarray:
    """One warp or many, as OpenCV takes them."""
    return (_grid(side, 0) @ warp @ _from_grid(side, margin))[..., :2, :].astype(np.float32)


def _evened(band: np.ndarray, noise: float) -> np.ndarray:
    """Faint texture counts as much as a strong edge, so that a shared frame cannot decide."""
    return band / np.sqrt(cv2.blur(band * band, (9, 9)) + noise**2)


def _contrast(image: np.ndarray, side: int) -> np.ndarray:
    small = shrunk(image, side).astype(np.float32)
    return _evened(cv2.GaussianBlur(small, (5, 5), 0.8) - cv2.blur(small, (9, 9)), noise=3)


def _detail(image: np.ndarray, scale: float) -> np.ndarray:
    band = cv2.GaussianBlur(image, (0, 0), scale) - cv2.GaussianBlur(image, (0, 0), 2 * scale)
    margin = SIDE // 10
    return _evened(band, noise=1)[margin:-margin, margin:-margin]


def _products(first: np.ndarray, second: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(first, second), (first, first), (second, second)]


def _correlation(sums: np.ndarray) -> np.ndarray:
    return sums[0] / np.sqrt(sums[1] * sums[2] + 1)


def correlation_without_caption(first: np.ndarray, second: np.ndarray, side: int) -> np.ndarray:
    """The best correlation, of one pair or of many, when any one band of rows may be left out."""
    by_row = np.array([np.einsum("...j,...j->...", *pair) for pair in _products(first, second)])
    running = np.zeros((*by_row.shape[:-1], by_row.shape[-1] + 1))
    by_row.cumsum(axis=-1, dtype=np.float64, out=running[..., 1:])
    rows = round(_CAPTION_SHARE * side)
    bands = running[..., rows:] - running[..., :-rows]
    return _correlation(running[..., -1:] - bands).max(axis=-1)


def _corners(first: np.ndarray, second: np.ndarray) -> int:
    """In how many places the detail that both images share has more than one direction."""
    shared = np.where(first * second > 0, (first + second) / 2, 0).astype(np.float32)
    strength = cv2.cornerMinEigenVal(shared, 5)
    return int(
        ((strength > _CORNER_STRENGTH) & (strength == cv2.dilate(strength, np.ones((7, 7))))).sum()
    )
