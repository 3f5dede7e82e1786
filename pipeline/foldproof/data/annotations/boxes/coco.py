"""COCO's boxes: the top left corner, the width and the height, in pixels."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from foldproof.data.annotations.boxes import ImageBoxes, RawBox, corners_of
from foldproof.data.readers.coco import CocoImage
from foldproof.utils.errors import InputError


def coco_boxes(image: CocoImage, names: Mapping[int, str], path: Path) -> ImageBoxes:
    boxes = [
        RawBox(
            names[each["category_id"]],
            bbox_corners(each, path),
            crowd=each.get("iscrowd") in (1, "1"),
            difficult=each.get("difficult") in (1, "1"),
            area=each["area"] if isinstance(each.get("area"), int | float) else None,
        )
        for each in image.objects
    ]
    return ImageBoxes(boxes, image.size, coco_id=image.id)


def bbox_corners(entry: Any, path: Path) -> tuple[float, float, float, float]:
    try:
        corners = corners_of("xywh", *map(float, entry["bbox"]))
    except KeyError, TypeError, ValueError:
        corners = (math.nan,) * 4
    if not all(map(math.isfinite, corners)):
        raise InputError(
            f"{path}: expected a `bbox` of four numbers, found {str(entry)[:120]}. Correct it."
        )
    return corners
