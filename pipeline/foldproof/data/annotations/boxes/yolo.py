"""Read YOLO's text. Each line has a class id and a normalised box, pose or polygon."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foldproof.data.annotations.boxes import ImageBoxes, RawBox, to_corners
from foldproof.data.annotations.boxes.yolo_rows import BOX_LENGTH, LongRows
from foldproof.data.readers.numbers import parse_number
from foldproof.utils.errors import InputError
from foldproof.utils.files import read_text
from foldproof.utils.yaml_files import read_yaml

# The files in which YOLO datasets name their classes.
NAME_FILES = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names", "classes.names")
_MAX_CLASSES = 100_000
# A polygon's coordinates are fractions too, so a number this large is something else.
_POLYGON_LIMIT = 2


class YoloLine(NamedTuple):
    """One line of a YOLO file."""

    # The file and line, for error messages.
    location: str
    class_id: int
    values: list[float]


def read_class_names(path: Path) -> dict[int, str]:
    """Return the name of each class id, from a YAML file or from a text with one name a line."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        return dict(enumerate(line.strip() for line in read_text(path).strip().splitlines()))
    names = read_yaml(path).get("names")
    name_by_id = dict(enumerate(names)) if isinstance(names, list) else names
    if isinstance(name_by_id, dict) and None not in name_by_id.values():
        with suppress(TypeError, ValueError):
            return {int(class_id): str(name) for class_id, name in name_by_id.items()}
    raise InputError(
        f"{path}: expected `names`, a list of the classes, found {names!r}. Correct it."
    )


def read_yolo_lines(path: Path) -> Iterator[YoloLine]:
    """Yield the numbers on each line that is not blank."""
    for line_number, line in enumerate(read_text(path).split("\n"), 1):
        if words := line.split():
            location = f"{path}, line {line_number}"
            class_id, *values = (parse_number(word, location) for word in words)
            if not class_id.is_integer() or not 0 <= class_id < _MAX_CLASSES:
                raise InputError(
                    f"{location}: expected a class number, found {class_id}. Correct it."
                )
            yield YoloLine(location, int(class_id), values)


def parse_boxes(
    lines: Iterable[YoloLine], names: Mapping[int, str], long_rows: LongRows
) -> ImageBoxes:
    """Return one image's boxes. A pose starts with its box, and a polygon lies inside one."""
    boxes = []
    for location, class_id, values in lines:
        is_box = len(values) == BOX_LENGTH or (long_rows == "poses" and len(values) > BOX_LENGTH)
        is_polygon = (
            len(values) > BOX_LENGTH and len(values) % 2 == 0 and max(values) < _POLYGON_LIMIT
        )
        if not is_box and not is_polygon:
            raise InputError(
                f"{location}: expected a class with 4 numbers or a polygon, found {len(values)} "
                "numbers. Remove any confidences. For key points, set `long_rows: poses` on the "
                "source."
            )
        if names and class_id not in names:
            raise InputError(
                f"{location}: expected one of the {len(names)} class numbers [unmapped-value], "
                f"found {class_id}. Add its name to the list of classes."
            )
        if is_box:
            corners = to_corners("centre", *values[:BOX_LENGTH])
        else:
            xs, ys = values[0::2], values[1::2]
            corners = (min(xs), min(ys), max(xs), max(ys))
        boxes.append(RawBox(names.get(class_id, str(class_id)), corners))
    return ImageBoxes(boxes, normalised=True)
