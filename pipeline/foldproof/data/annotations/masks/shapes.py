"""Paint COCO's polygons and run-length encodings (RLEs) as one map of category ids."""

from typing import Any, NamedTuple

import numpy as np
lazy from pycocotools import mask as coco_mask

from foldproof.data.modalities.image.limits import MAX_PIXELS
from foldproof.utils.errors import UnreadableError

# The values of pixels under no object, and under a crowd that is to be ignored.
UNMARKED = -1
IGNORED_CROWD = -2
# Three points. pycocotools would take two points for a box.
_MIN_POLYGON_NUMBERS = 6


class Shapes(NamedTuple):
    """One image's objects. It is hashed as a list, so the order of its fields is fixed."""

    # The image's width and height, if the annotation states them.
    size: tuple[int, int] | None
    # The value to paint each object with, and its `segmentation` from the JSON.
    objects: list[tuple[int, Any]]


def paint_shapes(shapes: Shapes, image_size: tuple[int, int]) -> np.ndarray:
    """Return each pixel's value, as [height, width]. Of overlapping objects, the smaller wins."""
    width, height = shapes.size or image_size
    if not 0 < width * height <= MAX_PIXELS or width < 0:
        raise UnreadableError("damaged or cut short")
    try:
        objects = [(value, _to_rle(shape, height, width)) for value, shape in shapes.objects]
        canvas = np.full((height, width), UNMARKED, np.int32)
        for value, rle in sorted(objects, key=_largest_first):
            canvas[coco_mask.decode(rle) > 0] = value
    except Exception:  # pycocotools raises plain Exception
        raise UnreadableError("damaged or cut short") from None
    return canvas


def _largest_first(value_and_rle: tuple[int, dict[str, Any]]) -> tuple[int, int]:
    value, rle = value_and_rle
    return -int(coco_mask.area(rle)), value


def _to_rle(segmentation: Any, height: int, width: int) -> dict[str, Any]:
    """Return any `segmentation` as a compressed RLE. Raise `ValueError` if it is malformed."""
    if isinstance(segmentation, list):
        return _polygons_to_rle(segmentation, height, width)
    counts = segmentation["counts"]
    if segmentation["size"] != [height, width]:
        raise ValueError("the RLE has another size than its image")
    # Runs that end too early would leave the rest of the mask as it lay in memory.
    if isinstance(counts, list):
        if sum(counts) != height * width:
            raise ValueError("the runs do not cover the image")
        return coco_mask.frPyObjects(segmentation, height, width)
    if coco_mask.encode(coco_mask.decode(segmentation))["counts"].decode() != counts:
        raise ValueError("the runs do not cover the image")
    return segmentation


def _polygons_to_rle(segmentation: list[Any], height: int, width: int) -> dict[str, Any]:
    if not segmentation:
        raise ValueError("the object has no polygon")
    polygons = [
        np.array(points, float) for points in segmentation if len(points) >= _MIN_POLYGON_NUMBERS
    ]
    # pycocotools walks every pixel of an edge, however far outside the image it ends.
    if not all(np.abs(polygon).max() < 4 * (width + height) for polygon in polygons):
        raise ValueError("a polygon lies far outside the image")
    empty_polygon = [0.0] * _MIN_POLYGON_NUMBERS
    outlines = [polygon.tolist() for polygon in polygons] or [empty_polygon]
    return coco_mask.merge(coco_mask.frPyObjects(outlines, height, width))
