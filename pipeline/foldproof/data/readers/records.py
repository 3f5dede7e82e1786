"""Read JSON Lines and Parquet files as the text cells that a CSV file would have."""

import io
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from foldproof.data.readers.parquet import read_columns
from foldproof.utils.errors import InputError
from foldproof.utils.files import read_text

# A row's line number, counted from 1, and its cells in the order of the columns.
type Record = tuple[int, list[str]]

_TWO_OBJECTS = re.compile(rb"[^\n\[{]*\{.*\}\s*\n\s*\{")
_BYTES_TO_PROBE = 64


class RecordTable(NamedTuple):
    column_names: list[str]
    records: list[Record]
    # Whether cells hold files, so that a row without any text is still a row.
    holds_files: bool = False


def _read_json_lines(path: Path) -> RecordTable:
    """Read one object a line. The columns are the keys that any of them has."""
    row_by_line = {}
    for line_number, line in enumerate(io.StringIO(read_text(path)), 1):
        if not line.strip():
            continue
        try:
            # Numbers stay as they were written, since they may be ids. Unpacking raises a
            # TypeError for anything but an object.
            row_by_line[line_number] = {**json.loads(line, parse_int=str, parse_float=str)}
        except ValueError, TypeError, RecursionError:
            raise InputError(
                f"{path}, line {line_number}: expected one JSON object, found "
                f"{line.strip()[:60]!r}. Write each row as {{...}} on a line of its own."
            ) from None
    names = list(dict.fromkeys(name for row in row_by_line.values() for name in row))
    records = [
        (line_number, [_format_cell(row.get(name)) for name in names])
        for line_number, row in row_by_line.items()
    ]
    return RecordTable(names, records)


def _read_parquet(path: Path) -> RecordTable:
    """Read every row. A cell that holds a file gives that file's name, if it has one."""
    columns, holds_files = read_columns(path)
    cells = (map(_format_cell, values) for values in columns.values())
    rows = map(list, zip(*cells, strict=True))
    return RecordTable(list(columns), list(enumerate(rows, 1)), holds_files)


def _format_cell(value: object) -> str:
    """Return a value as text: "" if it is missing, and a list's items with spaces between."""
    if isinstance(value, list):
        return " ".join(_format_cell(item) or "nan" for item in value)
    if isinstance(value, bytes):
        return _format_bytes(value)
    is_nan = value != value
    if value is None or is_nan:
        return ""
    # A column of whole numbers with one gap has become floats on its way here.
    is_whole = isinstance(value, float) and value.is_integer()
    text = f"{value:.0f}" if is_whole else str(value)
    # JSON can hold half of a surrogate pair, which UTF-8 cannot.
    return text.encode(errors="replace").decode().strip()


def _format_bytes(value: bytes) -> str:
    """Return text that was stored as bytes, or the hexadecimal digits of a binary id."""
    try:
        return value.decode().strip()
    except UnicodeDecodeError:
        return value.hex()


def is_json_lines(path: Path) -> bool:
    """Say whether a file has one object a line. Many that do are called .json."""
    suffix = path.suffix.lower()
    if suffix != ".json":
        return suffix in (".jsonl", ".ndjson")
    with path.open("rb") as file:
        return _TWO_OBJECTS.match(file.readline() + file.read(_BYTES_TO_PROBE)) is not None


def find_record_reader(path: Path) -> Callable[[Path], RecordTable] | None:
    """Return the reader of JSON Lines or of Parquet, if the file is one of them."""
    if path.suffix.lower() == ".parquet":
        return _read_parquet
    return _read_json_lines if is_json_lines(path) else None
