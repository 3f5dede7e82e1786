"""Describe the blobs of a picture so that they are recognised after a turn, a zoom or a flip.

A keypoint is a blob (`scale_space.py`) with the direction of its strongest gradients. Its
descriptor sums the gradients around it against smooth weights, the Hermite functions. Each is even
or odd, so mirroring a picture only changes the signs of its descriptors, by `MIRROR_SIGNS`.
"""

import math

import cv2
import numpy as np
from numpy.polynomial.hermite_e import hermevander

from foldproof.links.scale_space import Blobs, ScaleSpace

# Raise this whenever equal pictures would give other keypoints: it is part of the store's keys.
KEYPOINT_VERSION = 1
# Pictures keep their shape, and are resized to the area of a square with this side.
WORKING_SIDE = 128
MAX_KEYPOINTS = 128
# A longer picture is squeezed, or it would be only a few pixels wide.
_MAX_ASPECT = 8

_DIRECTION_GRID_SIDE = 11
_DIRECTION_WINDOW = 2.0
_N_DIRECTIONS = 36
_DIRECTION_BLUR = 2.0
# A blob gives a further keypoint for each direction with this share of the strongest.
_SECOND_DIRECTION_SHARE = 0.8

_DESCRIPTOR_GRID_SIDE = 14
_DESCRIPTOR_WINDOW = 3.0
# The highest degree of the weights for signed gradients, and for unsigned ones.
_SIGNED_DEGREE = 4
_UNSIGNED_DEGREE = 3
DESCRIPTOR_LENGTH = 127


def _square_grid(side: int) -> np.ndarray:
    """Return [2, side * side]: the x and y of a centred grid, row by row."""
    steps = np.arange(side, dtype=np.float32) - (side - 1) / 2
    return np.reshape(np.meshgrid(steps, steps), (2, -1))


def _is_inner(grid: np.ndarray) -> np.ndarray:
    """Return whether each point of a grid has all four neighbours, and so a gradient."""
    return np.abs(grid).max(axis=0) < grid.max()


def _hermite_weights(degree: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights [points, functions] up to `degree`, and the parity in y of each."""
    x, y = _DESCRIPTOR_GRID / _DESCRIPTOR_WINDOW
    norms = np.sqrt([math.factorial(order) for order in range(degree + 1)])
    along_x, along_y = (hermevander(np.sqrt(2) * axis, degree) / norms for axis in (x, y))
    window = np.exp(-(x**2 + y**2) / 2) * _is_inner(_DESCRIPTOR_GRID)
    x_orders, y_orders = np.nonzero(np.add.outer(*[range(degree + 1)] * 2) <= degree)
    weights = along_x[:, x_orders] * along_y[:, y_orders] * window[:, None]
    return weights.astype(np.float32), (-1) ** y_orders


_DIRECTION_GRID = _square_grid(_DIRECTION_GRID_SIDE)
_DIRECTION_WEIGHTS = _is_inner(_DIRECTION_GRID) * np.exp(
    -np.square(_DIRECTION_GRID / _DIRECTION_WINDOW).sum(axis=0) / 2
)
_DESCRIPTOR_GRID = _square_grid(_DESCRIPTOR_GRID_SIDE)
_SIGNED_WEIGHTS, _SIGNED_PARITY = _hermite_weights(_SIGNED_DEGREE)
_UNSIGNED_WEIGHTS, _UNSIGNED_PARITY = _hermite_weights(_UNSIGNED_DEGREE)
MIRROR_SIGNS = np.concatenate(
    [_SIGNED_PARITY, -_SIGNED_PARITY, _UNSIGNED_PARITY, -_UNSIGNED_PARITY], dtype=np.int8
)
# A picture's keypoints are an array of these. `centre` is x + iy from the middle of the picture,
# and `arrow` has the keypoint's size and direction. Both are in pixels at the working size.
KEYPOINT = np.dtype(
    [("centre", np.complex64), ("arrow", np.complex64), ("descriptor", np.int8, len(MIRROR_SIGNS))]
)


def working_size(width: int, height: int) -> tuple[int, int]:
    """Return the width and height to which a picture is resized before `find_keypoints`."""
    stretch = math.sqrt(min(max(width / height, 1 / _MAX_ASPECT), _MAX_ASPECT))
    return round(WORKING_SIDE * stretch), round(WORKING_SIDE / stretch)


def find_keypoints(grey: np.ndarray) -> np.ndarray:
    """Return the keypoints of a grey picture of any size, the strongest first."""
    width, height = working_size(*grey.shape[::-1])
    interpolation = cv2.INTER_AREA if grey.size > width * height else cv2.INTER_CUBIC
    space = ScaleSpace(cv2.resize(grey, (width, height), interpolation=interpolation))
    blobs = space.find_blobs(MAX_KEYPOINTS)
    if not len(blobs.sigmas):
        return np.zeros(0, KEYPOINT)
    owners, angles = _find_directions(space, blobs)
    if not len(owners):
        return np.zeros(0, KEYPOINT)
    blobs, angles = blobs.take(owners[:MAX_KEYPOINTS]), angles[:MAX_KEYPOINTS]
    centres, sigmas = space.locate(blobs)
    keypoints = np.empty(len(angles), KEYPOINT)
    keypoints["centre"] = (centres - [(width - 1) / 2, (height - 1) / 2]) @ [1, 1j]
    keypoints["arrow"] = sigmas * np.exp(1j * angles)
    keypoints["descriptor"] = _describe(space.sample(blobs, angles, _DESCRIPTOR_GRID))
    return keypoints


def _find_directions(space: ScaleSpace, blobs: Blobs) -> tuple[np.ndarray, np.ndarray]:
    """Return the blob and the angle of each strong peak in the histograms of their gradients."""
    n_blobs = len(blobs.sigmas)
    patches = space.sample(blobs, np.zeros(n_blobs), _DIRECTION_GRID)
    magnitudes, angles = cv2.cartToPolar(*_gradients(patches))
    bin_width = 2 * math.pi / _N_DIRECTIONS
    bins = np.minimum(angles / bin_width, _N_DIRECTIONS - 1).astype(int)
    bins += _N_DIRECTIONS * np.arange(n_blobs)[:, None]
    weights = (magnitudes * _DIRECTION_WEIGHTS).ravel()
    counts = np.bincount(bins.ravel(), weights, n_blobs * _N_DIRECTIONS).reshape(n_blobs, -1)
    # The histogram is a circle, so it is repeated before it is smoothed.
    smooth = cv2.GaussianBlur(np.tile(counts.astype(np.float32), 3), (11, 1), _DIRECTION_BLUR)
    before, here, after = (
        smooth[:, _N_DIRECTIONS + step :][:, :_N_DIRECTIONS] for step in (-1, 0, 1)
    )
    is_strong = here >= _SECOND_DIRECTION_SHARE * here.max(axis=1, keepdims=True)
    peaks = np.nonzero((here > before) & (here >= after) & is_strong)
    rise, fall = here[peaks] - before[peaks], here[peaks] - after[peaks]
    return peaks[0], (peaks[1] + rise / (rise + fall)) * bin_width


def _describe(patches: np.ndarray) -> np.ndarray:
    """Return a descriptor of whole numbers for each patch, with about `DESCRIPTOR_LENGTH`."""
    along_x, along_y = _gradients(patches)
    magnitudes = cv2.magnitude(along_x, along_y) + 1e-3
    cos, sin = along_x / magnitudes, along_y / magnitudes
    # The root keeps one strong edge from drowning the rest.
    roots = np.sqrt(magnitudes)
    along_x, along_y = cos * roots, sin * roots
    terms = np.hstack(
        [
            along_x @ _SIGNED_WEIGHTS,
            along_y @ _SIGNED_WEIGHTS,
            # With its angle doubled, a gradient equals its opposite.
            (along_x * cos - along_y * sin) @ _UNSIGNED_WEIGHTS,
            (2 * along_x * sin) @ _UNSIGNED_WEIGHTS,
        ]
    )
    return np.rint(terms * (DESCRIPTOR_LENGTH / (np.linalg.norm(terms, axis=1)[:, None] + 1e-6)))


def _gradients(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the x and y gradients of flattened square patches. Their rims hold nonsense."""
    tall = patches.reshape(-1, math.isqrt(patches.shape[1]))
    flat, row = tall.ravel(), tall.shape[1]
    along_x, along_y = np.zeros((2, flat.size), np.float32)
    np.subtract(flat[2:], flat[:-2], out=along_x[1:-1])
    np.subtract(flat[2 * row :], flat[: -2 * row], out=along_y[row:-row])
    return along_x.reshape(patches.shape), along_y.reshape(patches.shape)


def unit_descriptors(keypoints: np.ndarray) -> np.ndarray:
    """Return the descriptors with about unit length, so that inner products compare them."""
    return keypoints["descriptor"] / np.float32(DESCRIPTOR_LENGTH)
