"""COCO's polygons and run lengths, painted as one map of category ids."""

from typing import Any, NamedTuple

import numpy as np
lazy from pycocotools import mask as runs

from foldproof.data.modalities.image.decode import MAX_PIXELS
from foldproof.utils.errors import UnreadableError

UNMARKED, IGNORED_CROWD = -1, -2


class Shapes(NamedTuple):
    """One image's objects, each as a value and a `segmentation`."""

    size: tuple[int, int] | None
    objects: list[tuple[int, Any]]


def painted(shapes: Shapes, image_size: tuple[int, int]) -> np.ndarray:
    """Where objects overlap, the smaller one is in front."""
    width, height = shapes.size or image_size
    if not 0 < width * height <= MAX_PIXELS or width < 0:
        raise UnreadableError("damaged or cut short")
    try:
        coded = [(value, _as_runs(shape, height, width)) for value, shape in shapes.objects]
        values = np.full((height, width), UNMARKED, np.int32)
        for value, each in sorted(coded, key=lambda pair: (-int(runs.area(pair[1])), pair[0])):
            values[runs.decode(each) > 0] = value
    except Exception:  # pycocotools raises plain Exception
        raise UnreadableError("damaged or cut short") from None
    return values


def _as_runs(shape: Any, height: int, width: int) -> dict[str, Any]:
    if isinstance(shape, list):
        # pycocotools would take two points for a box, and walks every pixel of an edge.
        polygons = [np.array(points, float) for points in shape if len(points) >= 6]
        if not shape or any(not np.abs(each).max() < 4 * (width + height) for each in polygons):
            raise ValueError
        outlines = [each.tolist() for each in polygons] or [[0.0] * 6]
        return runs.merge(runs.frPyObjects(outlines, height, width))
    is_listed = isinstance(shape["counts"], list)
    if shape["size"] != [height, width] or (is_listed and sum(shape["counts"]) != height * width):
        raise ValueError
    # Runs that end too early would leave the rest of the mask as it lay in memory.
    if not is_listed and runs.encode(runs.decode(shape))["counts"].decode() != shape["counts"]:
        raise ValueError
    return runs.frPyObjects(shape, height, width) if is_listed else shape
