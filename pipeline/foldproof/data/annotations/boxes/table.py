"""Read a table with one box in each row, in the convention that the user declares."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import field_validator

from foldproof.data.annotations.boxes import ImageBoxes, RawBox, to_corners
from foldproof.data.readers.numbers import parse_number_columns
from foldproof.data.readers.tables import SYNONYMS, column_key, read_table
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Settings

_LEFT = ("x_min", "xmin", "x1", "left", "x")
_TOP = ("y_min", "ymin", "y1", "top", "y")
_RIGHT = ("x_max", "xmax", "x2", "right")
_BOTTOM = ("y_max", "ymax", "y2", "bottom")
_CENTRE_X = ("cx", "xc", "x_center", "x_centre", "center_x", "x")
_CENTRE_Y = ("cy", "yc", "y_center", "y_centre", "center_y", "y")
_WIDTH = ("w", "box_width", "width")
_HEIGHT = ("h", "box_height", "height")
# For each form of box, the names that the column of each of its four numbers may have.
BOX_SYNONYMS = {
    "xyxy": (_LEFT, _TOP, _RIGHT, _BOTTOM),
    "xywh": (_LEFT, _TOP, _WIDTH, _HEIGHT),
    "centre": (_CENTRE_X, _CENTRE_Y, _WIDTH, _HEIGHT),
}
# Normalised boxes may overhang the image a little, but boxes in pixels reach far beyond this.
_LARGEST_NORMALISED = 1.5


class BoxConvention(Settings):
    """A source's `convention` section, which says what the four numbers of a table's box mean."""

    form: Literal["xyxy", "xywh", "centre"]
    """`xyxy` is the least x and y, then the greatest x and y. `xywh` is the least x and y, and
    `centre` the box's centre, each followed by the width and height."""

    units: Literal["pixels", "normalised"]
    """`pixels`, or `normalised` for fractions of the image's width and height, from 0 to 1."""

    origin: Literal["top-left", "bottom-left"] = "top-left"
    """The image's corner at which x and y are 0. From `top-left` y grows downwards, and from
    `bottom-left` upwards."""

    columns: tuple[str, str, str, str] | None = None
    """The columns of the four numbers, in the order of `form`. It is not needed if they have
    usual names, such as `x_min` or `w`."""

    @field_validator("columns")
    @classmethod
    def _require_distinct_columns(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if names and len(set(map(column_key, names))) < len(names):
            raise ValueError(f"expected four different columns, found {list(names)}.")
        return names


def read_box_table(path: Path, convention: BoxConvention | None) -> dict[str, ImageBoxes]:
    """Return the boxes of each image, keyed by its path or id as the table writes it.

    A row without numbers stands for an image without objects.
    """
    if convention is None:
        raise InputError(
            f"{path}: expected the source's `convention`, found none, and a table does not show "
            "it. Set such as `convention: {form: xyxy, units: pixels, origin: top-left}`."
        )
    declared = [(column_key(name),) for name in convention.columns or ()]
    coordinates = {names[0]: names for names in declared or BOX_SYNONYMS[convention.form]}
    required = {
        "path": (*SYNONYMS["path"], *SYNONYMS["id"]),
        "class": SYNONYMS["class"],
        **coordinates,
    }
    rows = read_table(path, required)
    other_columns = [name for name in rows[0].cells if name not in required] if rows else []
    if not declared and convention.form != "xyxy" and set(other_columns) & set(_RIGHT):
        raise InputError(
            f"{path}: expected the columns of `form: {convention.form}`, found the right edge too, "
            "so its width may be the image's. Set `form: xyxy`, or name the `columns`."
        )
    # In reverse, so that each image keeps the cells of its first row.
    images = {
        row.cells["path"]: ImageBoxes(
            boxes=[],
            normalised=convention.units == "normalised",
            from_bottom=convention.origin == "bottom-left",
            cells={name: row.cells[name] for name in other_columns},
        )
        for row in reversed(rows)
    }
    box_rows = [row for row in rows if any(row.cells[name] for name in coordinates)]
    values = parse_number_columns(box_rows, list(coordinates), path)
    _require_plausible_units(values, convention.units, path)
    for (line, cells), numbers in zip(box_rows, values, strict=True):
        if not cells["class"] or not cells["path"]:
            raise InputError(
                f"{path}, line {line}: expected an image and a class for each box, found an empty "
                "cell. Fill it in."
            )
        corners = to_corners(convention.form, *numbers.tolist())
        images[cells["path"]].boxes.append(RawBox(cells["class"], corners))
    return images


def _require_plausible_units(values: np.ndarray, units: str, path: Path) -> None:
    """Raise an error if the numbers, of shape [boxes, 4], are too small or large for `units`."""
    if not values.size:
        return
    looks_normalised = np.median(values.max(axis=1)) <= _LARGEST_NORMALISED
    if looks_normalised != (units == "normalised"):
        raise InputError(
            f"{path}: expected `units: {units}`, found numbers up to {values.max():g}. "
            "Correct the source's `convention`."
        )
