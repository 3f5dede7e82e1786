"""Read COCO's JSON: its images, its categories, and each image's objects."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from foldproof.utils.errors import InputError
from foldproof.utils.files import read_text

_SECTIONS = {"images", "annotations", "categories"}


@dataclass
class CocoImage:
    """One item of COCO's `images`, with the items of `annotations` that refer to it."""

    id: int | str
    file_name: str
    # The width and the height, if the file states them.
    size: tuple[int, int] | None
    objects: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class CocoDataset:
    """The content of one COCO file."""

    images: list[CocoImage]
    # The name of each category id, in the order of the ids.
    categories: dict[int, str]


def read_user_json(path: Path) -> Any:
    """Parse a JSON file that the user supplied, and raise an `InputError` if it is not JSON."""
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: expected JSON, found other text ({error}). Write or download it again."
        ) from None


def read_coco(path: Path) -> CocoDataset | None:
    """Read a COCO file. Return None for JSON of another kind, such as captions."""
    content = read_user_json(path)
    if not isinstance(content, dict) or not content.keys() >= _SECTIONS:
        return None
    categories: dict[int, str] = {}
    images: dict[str, CocoImage] = {}
    # The three loops share this name, so that the error message can show the faulty item.
    item: Any = None
    try:
        for item in content["categories"]:
            if item["name"] is None or not str(item["name"]).strip():
                raise ValueError("its name is empty")
            categories[int(item["id"])] = str(item["name"]).strip()
        for item in content["images"]:
            size = (int(item["width"]), int(item["height"])) if item.get("width") else None
            item["id"] = _without_decimals(item["id"])
            if str(item["id"]) in images:
                raise ValueError("its id is used twice")
            images[str(item["id"])] = CocoImage(item["id"], str(item["file_name"]), size)
        for item in content["annotations"]:
            item["image_id"] = _without_decimals(item["image_id"])
            if isinstance(item.get("area"), str):
                item["area"] = float(item["area"]) if item["area"] else None
            item["category_id"] = int(item["category_id"])
            if str(item["image_id"]) not in images or item["category_id"] not in categories:
                raise ValueError("its image or its category is not listed")
            images[str(item["image_id"])].objects.append(item)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path}: expected COCO's entries, found {str(item)[:120]} ({reason}). Correct it."
        ) from None
    return CocoDataset(list(images.values()), dict(sorted(categories.items())))


def _without_decimals(image_id: Any) -> Any:
    """Return 7 for 7.0, which is how pandas writes the ids in a column with a gap."""
    return int(image_id) if isinstance(image_id, float) and image_id.is_integer() else image_id
