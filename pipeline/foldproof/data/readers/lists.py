"""Read list files, which name one sample a line.

A line is an id, a path, `path label`, `id__label` or `image mask`. The file may also be a table.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from foldproof.data.readers.ids import IMAGE_SUFFIXES, IdFinder
from foldproof.data.readers.tables import (
    HEADER_SEARCH_LINES,
    SYNONYMS,
    column_key,
    first_column,
    read_table,
    read_table_text,
)
from foldproof.utils.parts import PART_NAMES

_ID_COLUMNS = (*SYNONYMS["path"], *SYNONYMS["id"])
_REMAINDER_COLUMNS = (*SYNONYMS["class"], *SYNONYMS["mask"])
_PUNCTUATION = ' \t,;|"'
# Where a name may end: at a separator, or before the label in `id__label`.
_POSSIBLE_END = re.compile(r"[\s,;|]+|__(?=\d+$)")
_MAX_POSSIBLE_ENDS = 8
# An image's suffix with more text after it, where a name surely ends.
_END_OF_PATH = re.compile(rf"(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))})(?=[\s,;|\"])", re.I)


@dataclass
class ListContents:
    """The lines of a list file, sorted by whether they name one sample, none or several."""

    ids: list[str] = field(default_factory=list)
    # The names that fit no sample, and those that fit several, by line number.
    missing: dict[int, str] = field(default_factory=dict)
    ambiguous: dict[int, str] = field(default_factory=dict)
    # For each of `ids`, what followed it on its line: a label, a mask's path or "".
    remainders: list[str] = field(default_factory=list)
    # For each of `ids`, the number of its line.
    lines: list[int] = field(default_factory=list)


class _Reading(NamedTuple):
    """One way to cut a line into a sample's name and what follows it."""

    name: str
    remainder: str


def read_list(path: Path, finder: IdFinder, part: str = "") -> ListContents:
    """Find the sample on each line. Of a table with a `split` column, only `part` is read."""
    contents = ListContents()
    for line_number, readings in _read_lines(path, part):
        for reading in readings:
            ids = finder.find(reading.name)
            if len(ids) == 1:
                contents.ids += ids
                contents.lines.append(line_number)
                contents.remainders.append(reading.remainder)
                break
            if ids:
                contents.ambiguous[line_number] = readings[0].name
                break
        else:
            contents.missing[line_number] = readings[0].name
    return contents


def _read_lines(path: Path, part: str) -> Iterator[tuple[int, list[_Reading]]]:
    """Yield each line's number and the ways to read it, likeliest first."""
    lines = [line.strip() for line in read_table_text(path).split("\n")]
    if any(map(_is_header, lines[:HEADER_SEARCH_LINES])):
        yield from _read_rows(path, part)
        return
    for line_number, line in enumerate(lines, 1):
        if line.strip(_PUNCTUATION) and not line.startswith("# "):
            yield line_number, _readings_of(line)


def _is_header(line: str) -> bool:
    return any(column_key(cell.strip('" ')) in _ID_COLUMNS for cell in re.split(r"[,;|\t]", line))


def _read_rows(path: Path, part: str) -> Iterator[tuple[int, list[_Reading]]]:
    """Yield the table's rows that belong to `part`, or all of them if none says that it does."""
    rows = read_table(path, {"id": _ID_COLUMNS})
    rows_of_part = [
        row for row in rows if PART_NAMES.get(row.cells.get("split", "").lower()) == part
    ]
    for line_number, cells in rows_of_part or rows:
        column = first_column(_REMAINDER_COLUMNS, cells)
        yield line_number, [_Reading(cells["id"], cells[column] if column else "")]


def _readings_of(line: str) -> list[_Reading]:
    if suffix := _END_OF_PATH.search(line):
        ends = [suffix.end()]
    else:
        # A name may hold spaces, so without a suffix to end it, the longest that fits wins.
        possible_ends = [match.start() for match in _POSSIBLE_END.finditer(line)]
        ends = [len(line), *reversed(possible_ends[:_MAX_POSSIBLE_ENDS])]
    return [
        _Reading(line[:end].strip('"'), line[end:].removeprefix("__").strip(_PUNCTUATION))
        for end in ends
    ]
