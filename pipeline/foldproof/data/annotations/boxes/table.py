"""Boxes in a table, one a row, in a convention that the user declares."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import field_validator

from foldproof.data.annotations.boxes import ImageBoxes, RawBox, corners_of
from foldproof.data.readers.numbers import number_columns
from foldproof.data.readers.tables import SYNONYMS, column_key, read_table
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Settings

_LEFT, _TOP = ("x_min", "xmin", "x1", "left", "x"), ("y_min", "ymin", "y1", "top", "y")
_WIDTH, _HEIGHT = ("w", "box_width", "width"), ("h", "box_height", "height")
BOX_SYNONYMS = {
    "xyxy": (_LEFT, _TOP, ("x_max", "xmax", "x2", "right"), ("y_max", "ymax", "y2", "bottom")),
    "xywh": (_LEFT, _TOP, _WIDTH, _HEIGHT),
    "centre": (
        *((f"c{a}", f"{a}c", f"{a}_center", f"{a}_centre", f"center_{a}", a) for a in "xy"),
        *(_WIDTH, _HEIGHT),
    ),
}


class BoxConvention(Settings):
    """`columns` names the four numbers, in the order of the form."""

    form: Literal["xyxy", "xywh", "centre"]
    units: Literal["pixels", "normalised"]
    origin: Literal["top-left", "bottom-left"] = "top-left"
    columns: tuple[str, str, str, str] | None = None

    @field_validator("columns")
    @classmethod
    def _are_distinct(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if names and len(set(map(column_key, names))) < len(names):
            raise ValueError(f"expected four different columns, found {list(names)}.")
        return names


def read_box_table(path: Path, convention: BoxConvention | None) -> dict[str, ImageBoxes]:
    """By image, as the table writes it. A row without numbers is an image without objects."""
    if convention is None:
        raise InputError(
            f"{path}: expected the source's `convention`, found none, and a table does not show "
            "it. Set such as `convention: {form: xyxy, units: pixels, origin: top-left}`."
        )
    own = [(column_key(name),) for name in convention.columns or ()]
    columns = {names[0]: names for names in own or BOX_SYNONYMS[convention.form]}
    required = {"path": (*SYNONYMS["path"], *SYNONYMS["id"]), "class": SYNONYMS["class"]}
    rows = read_table(path, required | columns)
    frame = (None, convention.units == "normalised", convention.origin == "bottom-left")
    others = [name for name in (rows[0].cells if rows else ()) if name not in required | columns]
    if not own and convention.form != "xyxy" and set(others) & set(BOX_SYNONYMS["xyxy"][2]):
        raise InputError(
            f"{path}: expected the columns of `form: {convention.form}`, found the right edge too, "
            "so its width may be the image's. Set `form: xyxy`, or name the `columns`."
        )
    images = {
        row.cells["path"]: ImageBoxes([], *frame, cells={name: row.cells[name] for name in others})
        for row in reversed(rows)
    }
    rows = [row for row in rows if any(row.cells[name] for name in columns)]
    values = number_columns(rows, [*columns], path)
    if values.size and (np.median(values.max(axis=1)) <= 1.5) == (convention.units == "pixels"):
        raise InputError(
            f"{path}: expected `units: {convention.units}`, found numbers up to {values.max():g}. "
            "Correct the source's `convention`."
        )
    for (line, cells), numbers in zip(rows, values, strict=True):
        if not cells["class"] or not cells["path"]:
            raise InputError(
                f"{path}, line {line}: expected an image and a class for each box, found an empty "
                "cell. Fill it in."
            )
        corners = corners_of(convention.form, *numbers.tolist())
        images[cells["path"]].boxes.append(RawBox(cells["class"], corners))
    return images
