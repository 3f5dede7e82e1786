"""COCO's JSON: images, categories, and each image's objects."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from foldproof.utils.errors import InputError
from foldproof.utils.files import read_text


@dataclass
class CocoImage:
    id: int | str
    file_name: str
    size: tuple[int, int] | None
    objects: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class Coco:
    """`categories` gives the name of each id, in the order of the ids."""

    images: list[CocoImage]
    categories: dict[int, str]


def read_any_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: expected JSON, found other text ({error}). Write or download it again."
        ) from None


def read_coco(path: Path) -> Coco | None:
    """None for JSON of another kind, such as captions."""
    content = read_any_json(path)
    if not isinstance(content, dict) or not {"images", "annotations", "categories"} <= set(content):
        return None
    each: Any = None
    try:
        names, images = {}, {}
        for each in content["categories"]:
            names[int(each["id"])] = str(each["name"]).strip()
        for each in content["images"]:
            size = (int(each["width"]), int(each["height"])) if each.get("width") else None
            if str(each["id"]) in images:
                raise ValueError("its id is used twice")
            images[str(each["id"])] = CocoImage(each["id"], str(each["file_name"]), size)
        for each in content["annotations"]:
            each["category_id"] = int(each["category_id"])
            if str(each["image_id"]) not in images or each["category_id"] not in names:
                raise ValueError("its image or its category is not listed")
            images[str(each["image_id"])].objects.append(each)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        why = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path}: expected COCO's entries, found {str(each)[:120]} ({why}). Correct it."
        ) from None
    return Coco(list(images.values()), dict(sorted(names.items())))
