"""Work out which region two aligned pictures share, from the `transform` of their link."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from foldproof.links.table import parse_transform

type Point = tuple[float, float]

_UNIT_SQUARE = ((0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0))
# A point (x, y, w) lies in the unit square if its product with each of these rows is not negative.
_SQUARE_SIDES = np.array([[1, 0, 0], [-1, 0, 1], [0, 1, 0], [0, -1, 1]])
# A region that fills this share of both pictures gets no outline, which would only frame them.
_WHOLE_PICTURE = 0.95
_MIN_AREA = 1e-6


class Alignment(NamedTuple):
    """How picture `a` lies on picture `b`. Coordinates run from 0 to 1 in each picture."""

    # The 3 × 3 matrix that maps a point of `a` to `b`, row by row.
    matrix: list[float]
    # The shared region in each picture, as the corners of a polygon. Empty if all is shared.
    outline_a: list[Point]
    outline_b: list[Point]


def align(transform: str) -> Alignment | None:
    """Return the alignment in a `transform` cell, or None unless it makes the pictures overlap."""
    matrix = parse_transform(transform)
    if matrix is None:
        return None
    region_a: Sequence[Point] = _UNIT_SQUARE
    for half_plane in (_SQUARE_SIDES @ matrix).tolist():
        region_a = _clip(region_a, half_plane)
    if _area(region_a) < _MIN_AREA:
        return None
    mapped = np.array([(x, y, 1) for x, y in region_a]) @ matrix.T
    region_b = [(x / w, y / w) for x, y, w in mapped.tolist() if w > 0]
    if _area(region_b) < _MIN_AREA:
        return None
    coefficients = matrix.ravel().tolist()
    if min(_area(region_a), _area(region_b)) >= _WHOLE_PICTURE:
        return Alignment(coefficients, [], [])
    return Alignment(coefficients, _rounded(region_a), _rounded(region_b))


def _clip(polygon: Sequence[Point], half_plane: Sequence[float]) -> list[Point]:
    """Keep the part of a convex polygon where px + qy + r ≥ 0, as Sutherland and Hodgman do."""
    p, q, r = half_plane
    clipped = []
    for (x0, y0), (x1, y1) in _edges(polygon):
        start, end = p * x0 + q * y0 + r, p * x1 + q * y1 + r
        if start >= 0:
            clipped.append((x0, y0))
        if start * end < 0:
            crossing = start / (start - end)
            clipped.append((x0 + crossing * (x1 - x0), y0 + crossing * (y1 - y0)))
    return clipped


def _edges(polygon: Sequence[Point]) -> list[tuple[Point, Point]]:
    return list(pairwise([*polygon, *polygon[:1]]))


def _area(polygon: Sequence[Point]) -> float:
    return abs(sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in _edges(polygon))) / 2


def _rounded(polygon: Sequence[Point]) -> list[Point]:
    return [(round(x, 3), round(y, 3)) for x, y in polygon]
