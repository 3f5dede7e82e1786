"""Describe the coarse layout of an image, and of the windows that an edit might cut from it.

A view is such a window. A cropped or tilted copy looks like one view of its original, and an
original looks like one view of its bordered or captioned copy. A turn is one of the eight ways to
mirror an image and rotate it by quarters. A descriptor holds the low-frequency cosine terms of a
view, and has about unit length, so the inner product of two measures their similarity.
"""

from functools import cache
from itertools import product

import numpy as np

DESCRIPTOR_SIDE = 32
N_TURNS = 8
_MAX_FREQUENCY = 8.5
# Fine terms are weak in photographs, so each is weighted by its frequency to this power.
_FREQUENCY_EXPONENT = 0.8
# The horizontal and the vertical frequency of each term.
_FREQUENCIES = np.array(
    [
        frequency
        for frequency in product(range(int(_MAX_FREQUENCY) + 1), repeat=2)
        if 0 < np.hypot(*frequency) <= _MAX_FREQUENCY
    ]
)
N_TERMS = len(_FREQUENCIES)


def _view(
    width: float, height: float, x: float = 0, y: float = 0, degrees: float = 0
) -> np.ndarray:
    """Return the affine map from a window into its image, both running from -0.5 to 0.5."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos * width, -sin * height, x], [sin * width, cos * height, y], [0, 0, 1]])


def _crop_grid(side: float, n_offsets: int) -> list[np.ndarray]:
    """Return square views of one size, at `n_offsets` positions along each axis."""
    offsets = np.linspace(-1, 1, n_offsets) * 0.55 * (1 - side) * (1 - 1 / n_offsets)
    return [_view(side, side, x, y) for x, y in product(offsets, offsets)]


VIEWS = [
    # The whole image
    _view(1, 1),
    # Crops
    *_crop_grid(0.88, 3),
    *_crop_grid(0.75, 5),
    # Tilts
    *(_view(side, side, degrees=angle) for angle in (-8, -4, 4, 8) for side in (1, 0.87)),
    # Without a caption at the top or the bottom
    *(_view(1, 0.87, y=y) for y in (-0.065, 0, 0.065)),
    *(_view(1, 0.77, y=y) for y in (-0.115, 0, 0.115)),
    # Without bars on two sides, or a wide border
    *(_view(*sides) for sides in ((0.87, 1), (0.77, 1), (0.66, 1), (1, 0.66), (0.64, 0.64))),
]


def apply_turn(images: np.ndarray, turn: int) -> np.ndarray:
    """Rotate images by `turn` quarters. Turns 4 to 7 mirror them first."""
    mirrored = images[..., ::-1] if turn >= 4 else images
    return np.rot90(mirrored, turn % 4, axes=(-2, -1))


def turn_warp(turn: int) -> np.ndarray:
    """Return the warp that takes a point of an image to where `apply_turn` puts it."""
    quarter = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
    mirror = np.diag([-1 if turn >= 4 else 1, 1, 1])
    return np.linalg.matrix_power(quarter, turn % 4) @ mirror


def describe_views(images: np.ndarray) -> np.ndarray:
    """Return [images, views, terms] descriptors of grey squares with `DESCRIPTOR_SIDE`."""
    return _describe(images, _view_bases())


def describe_turns(images: np.ndarray) -> np.ndarray:
    """Return [images, turns, terms] descriptors of each whole image in each of its turns."""
    whole_image = _view_bases()[:1]
    return np.hstack([_describe(apply_turn(images, turn), whole_image) for turn in range(N_TURNS)])


def _describe(images: np.ndarray, bases: np.ndarray) -> np.ndarray:
    """Project each image onto each of `bases`, and normalise the result."""
    pixels = images.reshape(len(images), -1).astype(np.float32)
    terms = (pixels @ bases.reshape(-1, bases.shape[-1]).T).reshape(len(images), len(bases), -1)
    # The added 1 leaves a blank window near zero, where it resembles nothing.
    return terms / (np.linalg.norm(terms, axis=-1, keepdims=True) + 1)


@cache
def _view_bases() -> np.ndarray:
    """Return [views, terms, pixels]: the cosines of each view, fading towards its edges.

    With these, one matrix product both cuts out every view and describes it.
    """
    centres = (np.arange(DESCRIPTOR_SIDE) + 0.5) / DESCRIPTOR_SIDE - 0.5
    x, y = np.meshgrid(centres, centres)
    points = np.stack([x.ravel(), y.ravel(), np.ones(x.size)])
    frequency_x, frequency_y = _FREQUENCIES.T
    weights = np.hypot(frequency_x, frequency_y)[:, None] ** _FREQUENCY_EXPONENT
    bases = []
    for view in VIEWS:
        phase_x, phase_y = np.pi * ((np.linalg.inv(view) @ points)[:2] + 0.5).clip(0, 1)
        fade = np.sin(phase_x) * np.sin(phase_y)
        terms = np.cos(np.outer(frequency_x, phase_x)) * np.cos(np.outer(frequency_y, phase_y))
        terms -= np.average(terms, axis=1, weights=fade)[:, None]
        bases.append(terms * fade * weights)
    return np.array(bases, dtype=np.float32)
