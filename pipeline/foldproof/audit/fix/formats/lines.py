"""Edit text tables, lists and JSON Lines line by line, so that a kept row keeps its bytes."""

import io
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from foldproof.audit.fix.errors import CannotMoveError
from foldproof.audit.fix.formats.base import Row, TableFile
from foldproof.audit.fix.formats.json_text import with_values
from foldproof.data.reading.side_tables import SideTable

BYTE_ORDER_MARK = "\ufeff"
_SEPARATORS = "\t;|,"


class TextFile(TableFile):
    """A table or a list with any separator. Titles, comments and blank lines stay in place."""

    def __init__(self, table: SideTable) -> None:
        super().__init__(table)
        text = table.path.read_bytes().decode()
        self._mark = BYTE_ORDER_MARK if text.startswith(BYTE_ORDER_MARK) else ""
        self._lines = io.StringIO(text.removeprefix(self._mark), newline="").readlines()
        self._spans = list(self._find_spans())

    def _find_spans(self) -> Iterator[range]:
        """Yield the lines of each row. The reader knows a row by its last line."""
        previous_end = 0
        for end in self.table.cells.index:
            start, n_quotes = end - 1, 0
            # A quoted cell may hold line breaks.
            for line in range(end - 1, previous_end - 1, -1):
                n_quotes += self._lines[line].count('"')
                if n_quotes % 2 == 0:
                    start = line
                    break
            yield range(start, end)
            previous_end = end

    def _text_of(self, position: int) -> str:
        span = self._spans[position]
        return "".join(self._lines[span.start : span.stop])

    @cached_property
    def _separator(self) -> str | None:
        """The character between the cells, or None if that is any white space."""
        for position in range(len(self._spans)):
            text, cells = self._text_of(position), set(self.cells(position).values()) - {""}
            for separator in _SEPARATORS:
                found = {_unquoted(cell[0]) for cell in _split(text, separator)}
                if separator in text and cells <= found:
                    return separator
        return None

    @cached_property
    def form(self) -> Hashable:
        # A column without a name, such as an index, is not among the cells.
        width = len(_split(self._text_of(0), self._separator)) if self._separator else None
        return tuple(self.table.cells), self._separator, width

    def write(self, rows: Sequence[Row], path: Path) -> None:
        first_line = self._lines[0] if self._lines else ""
        line_end = first_line.removeprefix(first_line.rstrip("\r\n")) or "\n"
        lines = list(self._lines)
        for span in self._spans:
            lines[span.start : span.stop] = [""] * len(span)
        added = []
        for row in rows:
            assert isinstance(row.source, TextFile)
            text = row.source._edit(row)
            if row.source is self:
                lines[self._spans[row.position].start] = text
            else:
                added.append(text.rstrip("\r\n") + line_end)
        end = self._spans[-1].stop if self._spans else len(lines)
        body = "".join(lines[:end])
        if added and body and not body.endswith(("\r", "\n")):
            body += line_end
        path.write_bytes("".join([self._mark, body, *added, *lines[end:]]).encode())

    def _edit(self, row: Row) -> str:
        text, cells = self._text_of(row.position), row.cells
        for column, value in row.changes.items():
            old = cells[column]
            if self._separator:
                found = [c for c in _split(text, self._separator) if _unquoted(c[0]) == old]
            else:
                found = list(re.finditer(rf'(?<![^\s"]){re.escape(old)}(?![^\s"])', text))
            # Equal cells are told apart from the right, since an unnamed index may come first.
            n_from_right = list(cells.values())[list(cells).index(column) :].count(old)
            if len(found) < n_from_right:
                raise CannotMoveError(f"the cell {old!r} of {self.table.name} cannot be changed")
            cell = found[-n_from_right]
            text = text[: cell.start()] + cell[0].replace(old, value, 1) + text[cell.end() :]
            cells[column] = value
        return text


class JsonLinesFile(TextFile):
    """One JSON object a line."""

    def _find_spans(self) -> Iterator[range]:
        return (range(end - 1, end) for end in self.table.cells.index)

    @cached_property
    def form(self) -> Hashable:
        return frozenset(self.table.cells)

    def _edit(self, row: Row) -> str:
        return with_values(self._text_of(row.position), row.changes)


def _split(text: str, separator: str) -> list[re.Match[str]]:
    """Find each cell of a row, with its quotes and the spaces around it."""
    mark = re.escape(separator)
    cell = rf'(?:^|(?<={mark}))(?: *"(?:[^"]|"")*+" *(?={mark}|$)|[^{mark}]*)'
    return list(re.finditer(cell, text.rstrip("\r\n")))


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"').strip() if is_quoted else cell
