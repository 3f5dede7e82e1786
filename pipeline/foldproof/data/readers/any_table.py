"""Read a table of which nothing is known: not its separator, nor whether it has a header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from foldproof.data.readers.coco import read_user_json
from foldproof.data.readers.ids import without_suffix
from foldproof.data.readers.records import RecordTable, find_record_reader, is_json_lines
from foldproof.data.readers.tables import (
    ANY_SAMPLE_COLUMN,
    HEADER_SEARCH_LINES,
    RequiredColumns,
    Row,
    column_key,
    read_table,
    read_table_text,
)
from foldproof.utils.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
# The column that says which sheet of a workbook, or which list of a JSON file, a row is from.
SECTION = "section"
_LINES_TO_PROBE = 200
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(?:e[-+]?\d+)?", re.IGNORECASE)
# A name may hold spaces if a suffix shows where it ends.
_NAME_AND_REST = re.compile(r"(.+?\.[A-Za-z][\w.]{1,5})(?:\s+(.*))?")
_MAX_HEADER_WORDS = 8


class AnyTable(NamedTuple):
    """A table's cells as text, indexed by line, with its columns named by `column_key`."""

    cells: pd.DataFrame
    # Without a header, the columns are called column1, column2 and so on.
    has_header: bool = True


def read_any_table(path: Path, may_have_header: bool = True) -> AnyTable:
    """Read a text table, a list, a workbook, Parquet, JSON Lines, or the lists in a JSON file.

    Without `may_have_header`, the first line of a text file is a row like any other.
    """
    suffix = path.suffix.lower()
    if find_record_reader(path):
        return AnyTable(_tabulate(read_table(path, {})))
    if suffix == ".json":
        return AnyTable(_read_json_lists(path))
    if suffix in WORKBOOK_SUFFIXES:
        return _read_workbook(path)
    text = read_table_text(path)
    records = _first_records(text)
    if not records:
        return _from_records([_split_at_spaces(line) for line in text.split("\n")], may_have_header)
    header = _find_header(records) if may_have_header else None
    if header is None:
        width = Counter(map(len, records)).most_common(1)[0][0]
        return AnyTable(_tabulate(read_table(path, {}, _numbered(width))), has_header=False)
    names = [column_key(cell) for cell in records[header] if cell]
    return AnyTable(_tabulate(read_table(path, {ANY_SAMPLE_COLUMN: names[-1:]})))


def read_sample_rows(
    path: Path, required: RequiredColumns, names: Sequence[str] | None, advice: str
) -> list[Row]:
    """Read a table as `read_table` does, but also from a workbook or the lists in a JSON file."""

    def read_records(path: Path) -> RecordTable:
        cells, has_header = read_any_table(path)
        records = list(zip(cells.index, cells.to_numpy().tolist(), strict=True))
        return RecordTable(list(names if names and not has_header else cells), records)

    is_text = path.suffix.lower() not in (".json", *WORKBOOK_SUFFIXES) or is_json_lines(path)
    return read_table(path, required, names, advice, None if is_text else read_records)


def _tabulate(rows: Sequence[tuple[int, dict[str, str]]]) -> pd.DataFrame:
    lines, cells = zip(*rows, strict=True) if rows else ((), ())
    return pd.DataFrame(list(cells), index=list(lines), dtype=object).fillna("")


def _numbered(width: int) -> list[str]:
    return [f"column{number}" for number in range(1, width + 1)]


def _first_records(text: str) -> list[list[str]]:
    """Split the first lines at the separator that gives most of them one width, if any does."""
    lines = [line for line in islice(io.StringIO(text), _LINES_TO_PROBE) if line.strip()]
    best: tuple[float, list[list[str]]] = (0.5, [])
    # Text is full of commas, so they lose a tie.
    for separator in "\t;|,":
        # Programs write tabs without quoting.
        quote = None if separator == "\t" else '"'
        try:
            records = list(csv.reader(lines, delimiter=separator, quotechar=quote))
        except csv.Error:
            continue
        width, count = max(Counter(map(len, records)).items(), key=lambda w: w[1], default=(0, 0))
        if width > 1 and count / len(records) > best[0]:
            best = count / len(records), [[cell.strip(' "') for cell in row] for row in records]
    return best[1]


def _split_at_spaces(line: str) -> list[str]:
    line = line.strip()
    if line.startswith("#"):
        return []
    if match := _NAME_AND_REST.fullmatch(line):
        return [match[1], *(match[2] or "").split()]
    return line.split()


def _find_header(records: list[list[str]]) -> int | None:
    """Return the position of the header, below any title, or None if data comes first."""
    filled = [sum(map(bool, record)) for record in records]
    usual = Counter(count for count in filled if count).most_common(1)[0][0] if any(filled) else 0
    for position, record in enumerate(records[:HEADER_SEARCH_LINES]):
        is_beside_index = len(record) == usual and not record[0] and filled[position] == usual - 1
        if filled[position] > usual / 2 or (is_beside_index and usual > 1):
            return position if _is_header(record, records[position + 1 :]) else None
    return None


def _is_header(record: list[str], below: list[list[str]]) -> bool:
    """Say whether a row is unlike those below it, as the names of columns are."""
    if record == [str(number) for number in range(len(record))] and len(record) > 2:
        return True
    above_digits = []
    for position, cell in enumerate(record):
        column = [row[position] for row in below if position < len(row) and row[position]]
        is_data = without_suffix(cell) != cell or len(cell.split()) > 2 * _MAX_HEADER_WORDS
        if cell and (is_data or column.count(cell) > 1):
            return False
        if cell and column and all(map(_NUMBER.fullmatch, column)):
            above_digits.append(bool(_NUMBER.fullmatch(cell)))
        elif cell and column and all(re.search(r"\d", value) for value in column):
            above_digits.append(bool(re.search(r"\d\d", cell)))
    return not above_digits or not all(above_digits)


def _from_records(records: list[list[str]], may_have_header: bool = True) -> AnyTable:
    """Tabulate rows that have already been split into cells."""
    rows = [(line, record) for line, record in enumerate(records, 1) if any(record)]
    first_records = [record for _, record in rows[:_LINES_TO_PROBE]]
    header = _find_header(first_records) if may_have_header else None
    widths = [len(record) for _, record in rows] or [0]
    # A list of bare words has nothing by which a header would stand out.
    if header is not None and max(widths) == 1 and not re.search(r"\d", rows[-1][1][0]):
        header = None
    if header is None:
        names = _numbered(min(max(widths), 2 * int(pd.Series(widths).median())))
    else:
        names, rows = [column_key(cell) for cell in rows[header][1]], rows[header + 1 :]
    named = [
        (line, {name: cell for name, cell in zip(names, record, strict=False) if name})
        for line, record in rows
    ]
    return AnyTable(_tabulate(named), header is not None)


def _read_workbook(path: Path) -> AnyTable:
    try:
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, na_filter=False)
    except Exception:  # a damaged workbook can raise nearly anything
        raise InputError(
            f"{path}: expected an Excel workbook, found a damaged one. Save it again, or as CSV."
        ) from None
    tables = {
        name: _from_records([[cell.strip() for cell in row] for row in sheet.to_numpy().tolist()])
        for name, sheet in sheets.items()
        if len(sheet)
    }
    if len(tables) == 1:
        return next(iter(tables.values()))
    frames = [table.cells.assign(**{SECTION: name}) for name, table in tables.items()]
    return AnyTable(pd.concat(frames or [pd.DataFrame()]).fillna(""))


def _read_json_lists(path: Path) -> pd.DataFrame:
    """Tabulate a list of objects, COCO's images, or an object that holds lists or single values."""
    content = read_user_json(path)
    if isinstance(content, list):
        rows = list(map(_json_row, content))
    elif not isinstance(content, dict):
        rows = []
    elif isinstance(content.get("images"), list):
        rows = list(map(_json_row, content["images"]))
    elif lists := {key: value for key, value in content.items() if isinstance(value, list)}:
        rows = [{SECTION: key, **_json_row(item)} for key, items in lists.items() for item in items]
    else:
        rows = [{"key": key, **_json_row(value)} for key, value in content.items()]
    return _tabulate(list(enumerate(rows, 1)))


def _json_row(item: Any) -> dict[str, str]:
    fields = item if isinstance(item, dict) else {"value": item}
    return {
        column_key(key): str(value).encode(errors="replace").decode()
        for key, value in fields.items()
        if isinstance(value, str | int | float)
    }
