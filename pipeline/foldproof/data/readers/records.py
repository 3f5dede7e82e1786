"""JSON Lines and Parquet, as the text cells that a CSV file would have."""

import io
import json
from collections.abc import Callable
from pathlib import Path

lazy from pyarrow import ArrowException, parquet

from foldproof.utils.errors import InputError
from foldproof.utils.files import read_text

Records = tuple[list[str], list[tuple[int, list[str]]]]


def _json_lines(path: Path) -> Records:
    rows = {}
    for number, line in enumerate(io.StringIO(read_text(path)), 1):
        if not line.strip():
            continue
        try:
            # Numbers stay as they were written, since they may be ids.
            rows[number] = {**json.loads(line, parse_int=str, parse_float=str)}
        except ValueError, TypeError, RecursionError:
            raise InputError(
                f"{path}, line {number}: expected one JSON object, found "
                f"{line.strip()[:60]!r}. Write each row as {{...}} on a line of its own."
            ) from None
    names = list({name: None for row in rows.values() for name in row})
    return names, [(n, [_cell(row.get(name)) for name in names]) for n, row in rows.items()]


def _parquet(path: Path) -> Records:
    with path.open("rb") as file:
        try:
            table = parquet.read_table(file)
        except ArrowException, OSError:
            raise InputError(
                f"{path}: expected a Parquet file, found a damaged one. Write or download it again."
            ) from None
    columns = [list(map(_cell, column.to_pylist())) for column in table.columns]
    return table.column_names, list(enumerate(map(list, zip(*columns, strict=True)), 1))


def _cell(value: object) -> str:
    if isinstance(value, list):
        return " ".join(_cell(each) or "nan" for each in value)
    if value is None or value != value:
        return ""
    # A column of whole numbers with one gap has become floats on its way here.
    is_whole = isinstance(value, float) and value.is_integer()
    text = f"{value:.0f}" if is_whole else str(value)
    return text.encode(errors="replace").decode().strip()


RECORD_READERS: dict[str, Callable[[Path], Records]] = {
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".parquet": _parquet,
}
