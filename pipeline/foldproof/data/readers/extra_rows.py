"""Recognise the lines around a table's data that are no data: code fences, rules and totals."""

import math
import re
from collections.abc import Sequence

from foldproof.data.readers.records import Record

_FENCED = re.compile(r"(\s*)```\w* *(\n.*\n)``` *\s*", re.DOTALL)
_RULE = re.compile(r"[-–—:]*")
_TOTAL_NAME = re.compile(r"(grand )?(totals?e?|sum(me|a)?|gesamt|合[计計]|итого):?", re.IGNORECASE)
# Spreadsheets show sums rounded.
_SUM_TOLERANCE = 1e-3


def without_code_fence(text: str) -> str:
    """Remove the fence around text that was copied from Markdown. Line numbers stay the same."""
    fenced = _FENCED.fullmatch(text)
    return fenced[1] + fenced[2] if fenced else text


def without_extra_rows(records: list[Record]) -> list[Record]:
    """Drop a row of dashes below the header, and a row of totals at the end."""
    if len(records) > 1 and len(records[0][1]) > 1 and all(map(_RULE.fullmatch, records[0][1])):
        records = records[1:]
    if len(records) > 2 and _is_totals_row([cells for _, cells in records]):
        records = records[:-1]
    return records


def _is_totals_row(rows: Sequence[list[str]]) -> bool:
    """Say whether the last row has a title, and otherwise only the sums of the rows above it.

    Small numbers may add up by chance, so the title must say so too, or else there must be
    several sums, and a gap in a column that every other row fills.
    """
    *body, last = rows
    filled = [column for column, cell in enumerate(last) if cell]
    if len(filled) < 2 or not math.isnan(_to_number(last[filled[0]])):
        return False
    title_column, *sum_columns = filled

    def column_cells(column: int) -> list[str]:
        return [cells[column] if column < len(cells) else "" for cells in body]

    def is_sum(column: int) -> bool:
        total = sum(_to_number(cell) for cell in column_cells(column) if cell)
        return math.isclose(total, _to_number(last[column]), rel_tol=_SUM_TOLERANCE)

    if not all(map(is_sum, sum_columns)):
        return False
    if _TOTAL_NAME.fullmatch(last[title_column]):
        return True
    has_gap = any(all(column_cells(column)) for column, cell in enumerate(last) if not cell)
    return has_gap and sum(_to_number(last[column]) != 0 for column in sum_columns) > 1


def _to_number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan
