"""Write CSV files that are safe to open in a spreadsheet, and read them back unchanged."""

import io
from pathlib import Path

import pandas as pd

from foldproof.utils.files import write_text

# A spreadsheet runs such a cell as a formula unless it starts with an apostrophe.
_RISKY_START = r"[-+=@'\t\r]"
_SIGNED_NUMBER = r"[+-][0-9.]*"


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write `table` without its index, escaping text that could be taken for a formula."""
    escaped = {
        name: _escape_formulas(column)
        for name, column in table.items()
        if pd.api.types.is_string_dtype(column)
    }
    write_text(path, table.assign(**escaped).to_csv(index=False, lineterminator="\n"))


def _escape_formulas(cells: pd.Series) -> pd.Series:
    is_risky = cells.str.match(_RISKY_START) & ~cells.str.fullmatch(_SIGNED_NUMBER)
    return cells.mask(is_risky, "'" + cells) if is_risky.any() else cells


def read_csv(path: Path) -> pd.DataFrame:
    """Read what `write_csv` wrote, with every cell as text, so that ids like 007 and NA survive."""
    data = path.read_bytes()
    table = pd.read_csv(io.BytesIO(data), dtype=str, na_filter=False)
    if b"'" not in data:
        return table
    return table.assign(**{name: column.str.removeprefix("'") for name, column in table.items()})
