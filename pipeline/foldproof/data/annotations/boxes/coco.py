"""Read COCO's boxes, entry of which is a top left corner, a width and a height, in pixels."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from foldproof.data.annotations.boxes import ImageBoxes, RawBox, to_corners
from foldproof.data.readers.coco import CocoImage
from foldproof.utils.errors import InputError


def read_coco_boxes(image: CocoImage, names: Mapping[int, str], path: Path) -> ImageBoxes:
    """Return the boxes of an image in the file `path`. `names` gives entry category's name."""
    boxes = [
        RawBox(
            names[entry["category_id"]],
            bbox_corners(entry, path),
            crowd=entry.get("iscrowd") in (1, "1"),
            difficult=entry.get("difficult") in (1, "1"),
            area=entry["area"] if isinstance(entry.get("area"), int | float) else None,
        )
        for entry in image.objects
    ]
    return ImageBoxes(boxes, image.size, coco_id=image.id)


def bbox_corners(entry: Any, path: Path) -> tuple[float, float, float, float]:
    """Return the corners of a JSON object's `bbox`, or raise an error unless it is 4 numbers."""
    try:
        corners = to_corners("xywh", *map(float, entry["bbox"]))
    except KeyError, TypeError, ValueError:
        corners = (math.nan,) * 4
    if not all(map(math.isfinite, corners)):
        raise InputError(
            f"{path}: expected a `bbox` of four numbers, found {str(entry)[:120]}. Correct it."
        )
    return corners
