"""Boxes in their raw conventions, and the one table that they become."""

from collections.abc import Mapping
from typing import NamedTuple

CORNERS = ["x_min", "y_min", "x_max", "y_max"]
# Pixels of the upright image, from its top left corner: a box on the first pixel is 0, 0, 1, 1.
BOX_COLUMNS = ["sample_id", "class_id", *CORNERS, "area", "crowd", "difficult"]


class RawBox(NamedTuple):
    """`area` is that of the object's outline, where the annotation states it."""

    name: str
    corners: tuple[float, float, float, float]
    crowd: bool = False
    difficult: bool = False
    area: float | None = None


class ImageBoxes(NamedTuple):
    """One image's boxes, and what its annotation says of the frame that they lie in."""

    boxes: list[RawBox]
    size: tuple[int, int] | None = None
    normalised: bool = False
    from_bottom: bool = False
    coco_id: int | str | None = None
    # In a table, the other cells of its first row.
    cells: Mapping[str, str] = {}


def corners_of(
    form: str, a: float, b: float, c: float, d: float
) -> tuple[float, float, float, float]:
    """
    >>> corners_of("centre", 5, 5, 4, 2)
    (3.0, 4.0, 7.0, 6.0)
    """
    if form == "centre":
        return a - c / 2, b - d / 2, a + c / 2, b + d / 2
    return (a, b, a + c, b + d) if form == "xywh" else (a, b, c, d)
