"""Bounding boxes: the types that each raw format is read into, and the columns of boxes.csv."""

from collections.abc import Mapping
from typing import NamedTuple

CORNERS = ["x_min", "y_min", "x_max", "y_max"]
# Pixels of the upright image, from its top left corner: a box on the first pixel is 0, 0, 1, 1.
BOX_COLUMNS = ["sample_id", "class_id", *CORNERS, "area", "crowd", "difficult"]


class RawBox(NamedTuple):
    """One box, in the units of its annotation file."""

    # The name of its class.
    name: str
    # The least x and y, then the greatest x and y.
    corners: tuple[float, float, float, float]
    # COCO's mark for a box around many objects, and VOC's for an object that is hard to see.
    crowd: bool = False
    difficult: bool = False
    # The area inside the object's outline, if the annotation states it.
    area: float | None = None


class ImageBoxes(NamedTuple):
    """One image's boxes, and what its annotation says about their coordinates."""

    boxes: list[RawBox]
    # The image's width and height, if the annotation states them.
    size: tuple[int, int] | None = None
    # Whether coordinates are fractions of the image's sides, rather than pixels.
    normalised: bool = False
    # Whether y grows upwards from the bottom edge.
    from_bottom: bool = False
    coco_id: int | str | None = None
    # For boxes from a table, the other cells of the image's first row.
    cells: Mapping[str, str] = {}


def to_corners(
    form: str, a: float, b: float, c: float, d: float
) -> tuple[float, float, float, float]:
    """Convert a box's four numbers in the form "xyxy", "xywh" or "centre" to its corners.

    >>> to_corners("centre", 5, 5, 4, 2)
    (3.0, 4.0, 7.0, 6.0)
    """
    if form == "centre":
        return a - c / 2, b - d / 2, a + c / 2, b + d / 2
    if form == "xywh":
        return a, b, a + c, b + d
    return a, b, c, d
