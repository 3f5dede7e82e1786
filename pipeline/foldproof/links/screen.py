"""Setting hopeless pairs aside, many at once, at a small part of the cost of verifying them."""

from functools import cache
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from foldproof.links.verify import correlation_without_caption, in_pixels


class _Level(NamedTuple):
    """`least` holds the correlation that a pair must have reached after each step of aligning."""

    side: int
    margin: int
    least: tuple[float, ...]
    more_if_plain: float = 0


# Each is a little below the lowest that copies reached in tuning.
_LEVELS = (_Level(24, 3, (0.6, 0.65, 0.68, 0.7, 0.72)), _Level(48, 6, (0.6, 0.68, 0.75), 0.17))
# Simple shapes on a plain ground coincide easily. Between these shares of flat pixels, a picture
# comes to count as plain.
_PLAIN_SHARES, _FLAT = (0.15, 0.45), 0.02
SCREEN_SIDE = _LEVELS[-1].side
_NEIGHBOURHOOD, _NOISE = 7, 2
# Slopes measured over two pixels are too gentle, so a full step would overshoot.
_STRIDE = 0.9


def hopeful(wholes: np.ndarray, parts: np.ndarray, views: np.ndarray) -> np.ndarray:
    """Whether each part may show about that view of its whole. Both are grey squares."""
    alive, warps = np.arange(len(views)), views
    for level in _LEVELS:
        if len(alive):
            kept, warps = _aligned(wholes[alive], parts[alive], warps, level)
            alive = alive[kept]
    return np.isin(np.arange(len(views)), alive)


def _aligned(
    wholes: np.ndarray, parts: np.ndarray, warps: np.ndarray, level: _Level
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that pass, and their refined warps: Lucas-Kanade, in its inverse form."""
    side, margin = level.side, level.margin
    # The view is cut before it is filtered, or a border outside it would leave a halo within.
    cuts = _contrast(_warped(_shrunk(wholes, side), warps, 0))
    slopes = _slopes(_contrast(_shrunk(parts, side)), margin)
    # Stripes leave a direction open. In single precision, the addition that closes it is lost.
    solver = np.linalg.inv(slopes @ slopes.mT + np.eye(7) / 1000).astype(np.float32)
    seen = cuts[:, margin:-margin, margin:-margin]
    alive, best = np.arange(len(warps)), np.zeros(len(warps))
    moves = np.tile(np.eye(3), (len(warps), 1, 1))
    for least in level.least:
        fit = (solver @ (slopes @ seen.reshape(len(seen), -1, 1))).reshape(-1, 7)
        step = _STRIDE * fit[:, :6] / np.maximum(fit[:, 6:], 0.3)
        moves = moves - moves[:, :, :2] @ step.reshape(-1, 2, 3)
        seen = _warped(cuts, moves, margin)
        part = slopes[:, 6].reshape(seen.shape)
        best = np.maximum(best, correlation_without_caption(seen, part, side))
        if not (kept := best >= least).all():
            state = (alive, best, moves, cuts, slopes, solver, seen)
            alive, best, moves, cuts, slopes, solver, seen = (each[kept] for each in state)
        if not len(alive):
            break
    plain = np.interp((np.abs(slopes[:, 6]) < _FLAT).mean(axis=1), _PLAIN_SHARES, (0, 1))
    kept = best >= level.least[-1] + level.more_if_plain * plain
    return alive[kept], warps[alive[kept]] @ moves[kept]


def _shrunk(images: np.ndarray, side: int) -> np.ndarray:
    """As one tall image, whose rows do not mix since `side` divides theirs."""
    factor = images.shape[-1] // side
    tall = cv2.resize(
        images.reshape(-1, side * factor), (side, side * len(images)), interpolation=cv2.INTER_AREA
    )
    return tall.reshape(-1, side, side).astype(np.float32)


def _warped(images: np.ndarray, warps: np.ndarray, margin: int) -> np.ndarray:
    side = images.shape[-1]
    inner = side - 2 * margin
    warped = np.empty((len(images), inner, inner), dtype=np.float32)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for image, warp, out in zip(images, in_pixels(warps, side, margin), warped, strict=True):
        cv2.warpAffine(image, warp, (inner, inner), out, flags, cv2.BORDER_REPLICATE)
    return warped


def _contrast(images: np.ndarray) -> np.ndarray:
    soft, mean = _blurs(images.shape[-1])
    band = soft.T @ images @ soft - mean.T @ images @ mean
    return band / np.sqrt(mean.T @ (band * band) @ mean + _NOISE**2)


@cache
def _blurs(side: int) -> tuple[np.ndarray, np.ndarray]:
    """As matrices, with which one product filters many images."""
    identity = np.eye(side, dtype=np.float32)
    return cv2.GaussianBlur(identity, (5, 1), 0.8), cv2.blur(identity, (_NEIGHBOURHOOD, 1))


def _slopes(images: np.ndarray, margin: int) -> np.ndarray:
    """How each inner pixel changes with the six terms of a warp, and with the gain."""
    count, side, _ = images.shape
    before, inner, after = (slice(margin + by, side - margin + by) for by in (-1, 0, 1))
    centres = ((np.arange(side, dtype=np.float32) + 0.5) / side - 0.5)[inner]
    x, y = (each.ravel() for each in np.meshgrid(centres, centres))
    across = (images[:, inner, after] - images[:, inner, before]).reshape(count, -1)
    down = (images[:, after, inner] - images[:, before, inner]).reshape(count, -1)
    slopes = np.empty((count, 7, len(x)), dtype=np.float32)
    for term, (gradient, lever) in enumerate(product((across, down), (x, y, 1))):
        np.multiply(gradient, lever * (side / 2), out=slopes[:, term])
    slopes[:, 6] = images[:, inner, inner].reshape(count, -1)
    return slopes
