"""Convert warps between unit coordinates and the pixel coordinates that OpenCV takes.

A warp is a 3 × 3 affine matrix that maps a window into its image. Both run from -0.5 to 0.5, so
one warp serves at every resolution. In pixels, the image is a square of `side`, and the window
is such a square with a `margin` cut off all round.
"""

from functools import cache

import numpy as np


def to_pixel_warp(warp: np.ndarray, side: int, margin: int) -> np.ndarray:
    """Return one warp, or a stack of them, as OpenCV's 2 × 3 matrices."""
    pixel_warp = _unit_to_pixels(side, 0) @ warp @ _pixels_to_unit(side, margin)
    return pixel_warp[..., :2, :].astype(np.float32)


def from_pixel_warp(pixel_warp: np.ndarray, side: int, margin: int) -> np.ndarray:
    """Return the warp that one of OpenCV's 2 × 3 matrices stands for."""
    square = np.vstack([pixel_warp, [0, 0, 1]])
    return np.linalg.solve(_unit_to_pixels(side, 0), square @ _unit_to_pixels(side, margin))


def from_corner(warps: np.ndarray) -> np.ndarray:
    """Return the same maps for coordinates that run from 0 to 1."""
    to_centre = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
    return np.linalg.inv(to_centre) @ warps @ to_centre


@cache
def _unit_to_pixels(side: int, margin: int) -> np.ndarray:
    centre = (side - 1) / 2 - margin
    return np.array([[side, 0, centre], [0, side, centre], [0, 0, 1]])


@cache
def _pixels_to_unit(side: int, margin: int) -> np.ndarray:
    return np.linalg.inv(_unit_to_pixels(side, margin))
