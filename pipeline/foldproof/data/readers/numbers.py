"""Numbers in cells, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from foldproof.data.readers.tables import Row
from foldproof.utils.errors import InputError

_MISSING = {"", "na", "n/a", "nan", "null", "none"}
_MAY_BE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def number_in(cell: str, place: str) -> float:
    """For a value that is never in the thousands, so that a comma is a decimal one."""
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{place}: expected a number, found '{cell}'. Correct the cell.")
    return number


def whole_number_in(cell: str, place: str) -> int:
    if not (number := number_in(cell, place)).is_integer():
        raise InputError(
            f"{place}: expected a whole number, found '{cell}'. If these are probabilities, give "
            "one column for each class."
        )
    return int(number)


def number_columns(
    rows: Sequence[Row], names: Sequence[str], where: object, may_lack: bool = False
) -> np.ndarray:
    """[rows, names], with NaN for a missing value."""
    cells = pd.Series([row.cells[name] for row in rows for name in names], dtype=str)

    def refuse(wrong: pd.Series, expected: str, advice: str) -> None:
        for at in cells.index[wrong][:1]:
            raise InputError(
                f"{where}, line {rows[at // len(names)].line}: expected {expected} in "
                f"`{names[at % len(names)]}`, found '{cells[at]}'. {advice}"
            )

    if (has_comma := cells.str.contains(",", regex=False)).any():
        unclear = cells.str.fullmatch(_MAY_BE_THOUSANDS.pattern)
        if unclear[has_comma].all() or cells.str.contains(".", regex=False).any():
            advice = "Save the numbers with a decimal point, and no thousands separator."
            refuse(has_comma, "a number that can be read in one way only", advice)
    numbers = pd.to_numeric(cells.str.replace(",", ".", regex=False), errors="coerce").astype(float)
    is_missing = cells.str.casefold().isin(_MISSING) & may_lack
    refuse(~np.isfinite(numbers) & ~is_missing, "a number", "Correct the cell.")
    return numbers.to_numpy().reshape(len(rows), len(names))
