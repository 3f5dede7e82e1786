"""Parse the numbers in cells, whether they have a decimal point or a decimal comma."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from foldproof.data.readers.tables import Row
from foldproof.utils.errors import InputError

_MISSING_VALUES = {"", "na", "n/a", "nan", "null", "none"}
# In a number such as 1,234 the comma may separate thousands or decimals.
_AMBIGUOUS_COMMA = r"-?[1-9]\d{0,2},\d{3}"
# Full-width digits and signs lie at a fixed distance from the plain ones. No-break spaces
# separate thousands, and U+2212 is the typographic minus.
_PLAIN_SIGNS: dict[int, int | None] = {
    **{0xFEE0 + ord(sign): ord(sign) for sign in "0123456789+-.,"},
    **dict.fromkeys((0x00A0, 0x202F)),
    0x2212: ord("-"),
}


def parse_number(cell: str, place: str) -> float:
    """Parse one finite number, or raise an error that starts with `place`.

    A comma is read as a decimal one, so this is only for values that are never in the thousands.
    """
    try:
        number = float(_with_plain_signs(cell).replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{place}: expected a number, found '{cell}'. Correct the cell.")
    return number


def parse_whole_number(cell: str, place: str) -> int:
    """Parse a predicted class id, or raise an error that starts with `place`."""
    number = parse_number(cell, place)
    if not number.is_integer():
        raise InputError(
            f"{place}: expected a whole number, found '{cell}'. If these are probabilities, give "
            "one column for each class."
        )
    return int(number)


def parse_number_columns(
    rows: Sequence[Row], names: Sequence[str], where: object, allow_missing: bool = False
) -> np.ndarray:
    """Parse the columns `names` into an array of shape [rows, names].

    With `allow_missing`, a missing value becomes NaN, and otherwise it is an error. `where` names
    the file in error messages.
    """
    cells = pd.Series(
        [_with_plain_signs(row.cells[name]) for row in rows for name in names], dtype=str
    )

    def error_at_first(is_wrong: pd.Series, expected: str, advice: str) -> InputError:
        index = cells.index[is_wrong][0]
        row_index, column_index = divmod(index, len(names))
        return InputError(
            f"{where}, line {rows[row_index].line}: expected {expected} in "
            f"`{names[column_index]}`, found '{cells[index]}'. {advice}"
        )

    has_comma = cells.str.contains(",", regex=False)
    if has_comma.any():
        # Commas are decimal ones only if some cell proves it, and no cell has a decimal point.
        all_are_ambiguous = cells[has_comma].str.fullmatch(_AMBIGUOUS_COMMA).all()
        if all_are_ambiguous or cells.str.contains(".", regex=False).any():
            advice = "Save the numbers with a decimal point, and no thousands separator."
            raise error_at_first(has_comma, "a number that can be read in one way only", advice)
    numbers = pd.to_numeric(cells.str.replace(",", ".", regex=False), errors="coerce").astype(float)
    is_invalid = ~np.isfinite(numbers)
    if allow_missing:
        is_invalid &= ~cells.str.casefold().isin(_MISSING_VALUES)
    if is_invalid.any():
        raise error_at_first(is_invalid, "a number", "Correct the cell.")
    return numbers.to_numpy().reshape(len(rows), len(names))


def _with_plain_signs(cell: str) -> str:
    return cell if cell.isascii() else cell.translate(_PLAIN_SIGNS)
