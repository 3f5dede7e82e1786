"""Write an Excel workbook with other rows. Cells keep their types and their formats."""

from collections.abc import Hashable, Sequence
from copy import copy
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

lazy import openpyxl

from foldproof.audit.fix.errors import CannotMoveError
from foldproof.audit.fix.formats.base import Row, TableFile
from foldproof.data.readers.any_table import SECTION

_STYLES = ("number_format", "font", "fill", "border", "alignment")


class WorkbookFile(TableFile):
    """A workbook, each of whose sheets may be a part."""

    @cached_property
    def _values_only(self) -> Any:
        """The workbook with each formula's result, since a formula is wrong in another row."""
        return openpyxl.load_workbook(self.table.path, data_only=True)

    @cached_property
    def _places(self) -> list[tuple[str, int]]:
        """The sheet and the line of each row."""
        cells = self.table.cells
        filled = [sheet.title for sheet in self._values_only if any(map(any, sheet.values))]
        sheets = cells[SECTION] if len(filled) > 1 else filled * len(cells)
        return list(zip(sheets, cells.index.tolist(), strict=True))

    @property
    def form(self) -> Hashable:
        return tuple(self.table.cells), frozenset(self.table.cells.get(SECTION, ()))

    def write(self, rows: Sequence[Row], path: Path) -> None:
        has_macros = path.suffix.lower() == ".xlsm"
        book = openpyxl.load_workbook(self.table.path, data_only=True, keep_vba=has_macros)
        ends = dict(self._places)
        removed = set(self._places)
        for row in rows:
            assert isinstance(row.source, WorkbookFile)
            title, line = row.source._places[row.position]
            cells = row.source._values_only[title][line]
            new_title = row.changes.get(SECTION, title) if len(ends) > 1 else next(iter(ends))
            if row.source is self and new_title == title:
                removed.remove((title, line))
            else:
                if len(ends) > 1 and self._header(title) != self._header(new_title):
                    raise CannotMoveError(f"the sheets {title} and {new_title} have other columns")
                line = ends[new_title] = ends[new_title] + 1
                book[new_title].insert_rows(line)
                for cell in cells:
                    _copy_cell(cell, book[new_title].cell(line, cell.column))
            if row.changes:
                _change_cells([book[new_title].cell(line, cell.column) for cell in cells], row)

        # Neighbouring rows are deleted together, since each deletion shifts all the rows below.
        places = enumerate(sorted(removed, reverse=True))
        for (title, _), run in groupby(places, lambda at: (at[1][0], at[0] + at[1][1])):
            lines = [line for _, (_, line) in run]
            book[title].delete_rows(lines[-1], len(lines))
        book.save(path)

    def _header(self, title: str) -> list[Any]:
        first_line = next(line for own, line in self._places if own == title)
        cells = self._values_only[title][first_line - 1] if first_line > 1 else ()
        return [cell.value for cell in cells]


def _copy_cell(source: Any, target: Any) -> None:
    target.value = source.value
    target.data_type = source.data_type
    for style in _STYLES:
        setattr(target, style, copy(getattr(source, style)))


def _change_cells(cells: Sequence[Any], row: Row) -> None:
    old_cells = row.cells
    texts = [str(cell.value).strip() for cell in cells]
    for column, value in row.changes.items():
        old = old_cells[column]
        found = [cell for cell, text in zip(cells, texts, strict=True) if text == old]
        # A part that is the sheet's name has no cell.
        if found and column != SECTION:
            later = list(old_cells.values())[list(old_cells).index(column) :]
            cell = found[-min(later.count(old), len(found))]
            cell.value = _typed_like(cell.value, value)


def _typed_like(old: Any, text: str) -> Any:
    if isinstance(old, bool):
        return text == "True"
    return type(old)(text) if isinstance(old, int | float) else text
