"""Descriptors: the coarse layout of an image, and of the windows that an edit might cut from it.

A cropped or tilted copy looks like one view of its original. An original looks like one view of
its bordered or captioned copy. Mirroring and quarter turns are the eight `turned` forms.
"""

from functools import cache
from itertools import product

import numpy as np

DESCRIPTOR_SIDE = 32
TURNS = 8
_HIGHEST_FREQUENCY = 8.5
# Fine terms are weak in photographs; this lifts them until they have a say.
_FREQUENCY_LIFT = 0.8
_STEPS = range(int(_HIGHEST_FREQUENCY) + 1)
_WAVES = np.array([w for w in product(_STEPS, _STEPS) if 0 < np.hypot(*w) <= _HIGHEST_FREQUENCY])
TERMS = len(_WAVES)


def _view(
    width: float, height: float, x: float = 0, y: float = 0, degrees: float = 0
) -> np.ndarray:
    """The affine map from a window into its image, both running from -0.5 to 0.5."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos * width, -sin * height, x], [sin * width, cos * height, y], [0, 0, 1]])


def _crops(side: float, count: int) -> list[np.ndarray]:
    offsets = np.linspace(-1, 1, count) * 0.55 * (1 - side) * (1 - 1 / count)
    return [_view(side, side, x, y) for x, y in product(offsets, offsets)]


VIEWS = [
    _view(1, 1),
    *_crops(0.88, 3),
    *_crops(0.75, 5),
    *(_view(side, side, degrees=angle) for angle in (-8, -4, 4, 8) for side in (1, 0.87)),
    *(_view(1, 0.87, y=y) for y in (-0.065, 0, 0.065)),
    *(_view(1, 0.77, y=y) for y in (-0.115, 0, 0.115)),
    *(_view(*sides) for sides in ((0.87, 1), (0.77, 1), (0.66, 1), (1, 0.66), (0.64, 0.64))),
]


def turned(images: np.ndarray, turn: int) -> np.ndarray:
    return np.rot90(images[..., ::-1] if turn >= 4 else images, turn % 4, axes=(-2, -1))


def describe_views(images: np.ndarray) -> np.ndarray:
    """[images, views, terms], from small grey squares."""
    return _describe(images, _basis())


def describe_turns(images: np.ndarray) -> np.ndarray:
    """[images, turns, terms]: the whole image in each of its eight forms."""
    whole = _basis()[:1]
    return np.hstack([_describe(turned(images, turn), whole) for turn in range(TURNS)])


def _describe(images: np.ndarray, basis: np.ndarray) -> np.ndarray:
    pixels = images.reshape(len(images), -1).astype(np.float32)
    terms = (pixels @ basis.reshape(-1, basis.shape[-1]).T).reshape(len(images), len(basis), -1)
    # The added 1 leaves a blank window near zero, where it resembles nothing.
    return terms / (np.linalg.norm(terms, axis=-1, keepdims=True) + 1)


@cache
def _basis() -> np.ndarray:
    """Cosine terms of each view, fading towards its edges: one product cuts and describes."""
    centres = (np.arange(DESCRIPTOR_SIDE) + 0.5) / DESCRIPTOR_SIDE - 0.5
    x, y = np.meshgrid(centres, centres)
    points = np.stack([x.ravel(), y.ravel(), np.ones(x.size)])
    bases = []
    for view in VIEWS:
        across, down = np.pi * ((np.linalg.inv(view) @ points)[:2] + 0.5).clip(0, 1)
        window = np.sin(across) * np.sin(down)
        terms = np.cos(np.outer(_WAVES[:, 0], across)) * np.cos(np.outer(_WAVES[:, 1], down))
        terms -= np.average(terms, axis=1, weights=window)[:, None]
        bases.append(terms * window * np.hypot(*_WAVES.T)[:, None] ** _FREQUENCY_LIFT)
    return np.array(bases, dtype=np.float32)
