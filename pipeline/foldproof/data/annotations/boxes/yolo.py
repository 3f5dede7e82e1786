"""YOLO's text: a class number and a normalised centre and size, or a polygon, on each line."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from foldproof.data.annotations.boxes import ImageBoxes, RawBox, corners_of
from foldproof.data.readers.numbers import number_in
from foldproof.utils.errors import InputError
from foldproof.utils.files import read_text
from foldproof.utils.yaml_files import read_yaml

NAME_FILES = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names", "classes.names")
_MOST_CLASSES = 100_000


def read_names(path: Path) -> dict[int, str]:
    if path.suffix.lower() not in (".yaml", ".yml"):
        return dict(enumerate(line.strip() for line in read_text(path).strip().split("\n")))
    if "kpt_shape" in (content := read_yaml(path)):
        raise InputError(
            f"{path}: expected boxes, found key points (`kpt_shape`), which look like polygons. "
            "Export the boxes alone."
        )
    names = content.get("names")
    try:
        pairs = names.items() if isinstance(names, dict) else enumerate(names + [])  # noqa: RUF005
        return {int(number): str(name) for number, name in pairs}
    except TypeError, ValueError:
        raise InputError(
            f"{path}: expected `names`, a list of the classes, found {names!r}. Correct it."
        ) from None


def yolo_lines(path: Path) -> Iterator[tuple[str, int, list[float]]]:
    """Where each line is, its class number, and its other numbers."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if words := line.split():
            place = f"{path}, line {number}"
            first, *rest = (number_in(word, place) for word in words)
            if not first.is_integer() or not 0 <= first < _MOST_CLASSES:
                raise InputError(f"{place}: expected a class number, found {first}. Correct it.")
            yield place, int(first), rest


def read_yolo(path: Path, names: Mapping[int, str]) -> ImageBoxes:
    boxes = []
    for place, number, values in yolo_lines(path):
        if len(values) < 4 or len(values) % 2 or (len(values) > 4 and max(values) >= 2):
            raise InputError(
                f"{place}: expected a class with 4 numbers or a polygon, found {len(values)} "
                "numbers. Remove confidences and key points."
            )
        if names and number not in names:
            raise InputError(
                f"{place}: expected one of the {len(names)} class numbers [unmapped-value], found "
                f"{number}. Add its name to the list of classes."
            )
        xs, ys = values[0::2], values[1::2]
        outline = (min(xs), min(ys), max(xs), max(ys))
        corners = corners_of("centre", *values) if len(values) == 4 else outline
        boxes.append(RawBox(names.get(number, str(number)), corners))
    return ImageBoxes(boxes, normalised=True)
