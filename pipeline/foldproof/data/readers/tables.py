"""Read tables as people save them.

A text table may have any common separator, a title above its header, and blank rows. JSON Lines
and Parquet are read too.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from foldproof.data.readers.extra_rows import without_code_fence, without_extra_rows
from foldproof.data.readers.records import Record, RecordTable, find_record_reader
from foldproof.utils.errors import InputError
from foldproof.utils.files import read_text

# A cell may hold a whole document or recording.
csv.field_size_limit(10_000_000)

# The header must be among this many first lines.
HEADER_SEARCH_LINES = 20
_SEPARATORS = ",;\t|"
# Without a header, the separator is guessed from this many first lines.
_SEPARATOR_SEARCH_LINES = 200

# For each column that a table must have, the names that its header may give it.
type RequiredColumns = Mapping[str, Collection[str]]
# A key of `RequiredColumns`: the header must have one of its names, which is not renamed.
ANY_COLUMN = "*"
# The same for a table of samples, in which two columns without a role may have one name.
ANY_SAMPLE_COLUMN = "**"

# The usual names for the columns and pattern fields that foldproof knows.
SYNONYMS = {
    "id": ("id", "sample_id", "image_id"),
    "path": ("path", "rel_path", "file", "filename", "file_name", "filepath", "file_path", "image"),
    "text": ("text", "sentence"),
    "class": ("class", "label", "class_name"),
    "mask": ("mask", "mask_path", "mask_file", "annotation"),
    "group": (
        "group",
        *(f"{kind}{end}" for kind in ("patient", "subject", "video") for end in ("", "_id", "id")),
        "group_id",
    ),
}


class Row(NamedTuple):
    """One row of a table: its line number, and its cells by `column_key`."""

    line: int
    cells: dict[str, str]


class _HeaderLine(NamedTuple):
    """The header that was found in a text table."""

    number: int
    separator: str
    columns: list[str]


def column_key(name: str) -> str:
    """Return a column's name in lower case, with underscores between its words."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def first_column(names: Iterable[str], header: Container[str]) -> str | None:
    """Return the first of `names` that `header` has, if it has any."""
    return next((name for name in names if name in header), None)


def read_table_text(path: Path) -> str:
    """Return the text of a table or a list, without any code fence around it."""
    return without_code_fence(read_text(path))


def read_table(
    path: Path,
    required: RequiredColumns,
    names: Sequence[str] | None = None,
    advice: str = "Add the header, or rename its columns.",
    read_records: Callable[[Path], RecordTable] | None = None,
) -> list[Row]:
    """Return the rows of a table, or raise with `advice` if it lacks a `required` column.

    For each required column, the first of its possible names that the header has is renamed to
    it. `names` are the columns of a file that has no header. `read_records` reads a format that is
    neither text, JSON Lines nor Parquet.
    """
    records: Iterable[Record]
    holds_files = False
    if read_records := read_records or find_record_reader(path):
        names, records, holds_files = read_records(path)
        columns = _resolve_columns(path, names, required)
    elif names:
        text = read_table_text(path)
        columns = _resolve_columns(path, names, required)
        separator = _guess_separator(text, len(names))
        records = _parse_records(path, text, separator, len(names), n_skipped=0)
    else:
        text = read_table_text(path)
        header = _find_header(path, text, required)
        if header is None:
            first_line = text.strip().partition("\n")[0][:120]
            raise _missing_header_error(path, required, first_line, advice)
        names, columns = (), header.columns
        records = _parse_records(path, text, header.separator, len(columns), header.number)
    if columns is None:
        raise _missing_header_error(path, required, ", ".join(names), advice)

    if not read_records:
        records = without_extra_rows([record for record in records if any(record[1])])
    header_keys = [column_key(name) for name in names]
    padding = [""] * len(columns)
    rows = []
    for line, cells in records:
        # A file that was said to have no header may have one after all.
        is_header = line <= HEADER_SEARCH_LINES and list(map(column_key, cells)) == header_keys
        if holds_files or (any(cells) and not is_header):
            named_cells = zip(columns, cells + padding, strict=False)
            rows.append(Row(line, {column: cell for column, cell in named_cells if column}))
    return rows


def _missing_header_error(
    path: Path, required: RequiredColumns, found: str, advice: str
) -> InputError:
    expected = " and ".join(
        " or ".join(f"'{name}'" for name in islice(names, 3)) for names in required.values()
    )
    return InputError(
        f"{path}: expected a header with {expected}, found {repr(found) if found else 'no text'}."
        f" {advice}"
    )


def _resolve_columns(
    path: Path, names: Iterable[str], required: RequiredColumns
) -> list[str] | None:
    """Return the key of each column in a header, or None if it lacks a required one.

    A column whose key is "" is to be skipped.
    """
    keys = [column_key(name.strip(' "')) for name in names]
    new_key_by_old: dict[str, str] = {}
    for required_key, possible_names in required.items():
        key = first_column(possible_names, keys)
        if not key:
            return None
        if required_key in (ANY_COLUMN, ANY_SAMPLE_COLUMN):
            continue
        # One column cannot stand for two required ones.
        if key in new_key_by_old:
            return None
        new_key_by_old[key] = required_key
    # A column that has a required name, but lost it to another column, is skipped.
    keys = [new_key_by_old.get(key, "" if key in required else key) for key in keys]
    if ANY_SAMPLE_COLUMN in required:
        keys = _number_repeats(keys)
    repeated = [key for key in keys if key and keys.count(key) > 1]
    if repeated:
        raise InputError(
            f"{path}: expected each column once, found '{repeated[0]}' twice. Rename or remove one."
        )
    return keys


def _number_repeats(keys: list[str]) -> list[str]:
    """Call a second column `dose` `dose_2`. A second class, path or id stays ambiguous."""
    with_roles = {"", "split", *chain.from_iterable(SYNONYMS.values())}
    counts = Counter[str]()
    numbered = []
    for key in keys:
        counts[key] += 1
        numbered.append(key if counts[key] == 1 or key in with_roles else f"{key}_{counts[key]}")
    return numbered


def _find_header(path: Path, text: str, required: RequiredColumns) -> _HeaderLine | None:
    """Return the first line that has the required columns when some separator splits it.

    A title, or a row that names groups of columns, may use one of their names too. So the next
    line wins if it also has the required columns, and names more.
    """
    headers = _possible_headers(path, text, required)
    header = next(headers, None)
    if header and (len(header.columns) == 1 or not all(header.columns[1:])):
        following = next(headers, None)
        is_adjacent = following and following.number <= header.number + 2
        if following and is_adjacent and _count_names(following) > _count_names(header):
            return following
    return header


def _possible_headers(path: Path, text: str, required: RequiredColumns) -> Iterator[_HeaderLine]:
    for number, line in enumerate(islice(io.StringIO(text), HEADER_SEARCH_LINES), 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator), [])
            if columns := _resolve_columns(path, cells, required):
                yield _HeaderLine(number, separator, columns)
                break


def _count_names(header: _HeaderLine) -> int:
    return sum(map(bool, header.columns))


def _guess_separator(text: str, n_columns: int) -> str:
    """Return the separator that the most lines have enough of."""
    lines = list(islice(io.StringIO(text), _SEPARATOR_SEARCH_LINES))

    def count_complete_lines(separator: str) -> int:
        return sum(line.count(separator) >= n_columns - 1 for line in lines)

    # The first wins a tie. Text is full of commas, so they come last.
    return max("\t;|,", key=count_complete_lines)


def _parse_records(
    path: Path, text: str, separator: str, n_columns: int, n_skipped: int
) -> Iterator[Record]:
    """Yield the rows of a text table that follow its first `n_skipped` lines."""
    lines = list(islice(io.StringIO(text), n_skipped, None))
    # Programs write tabs without quoting, and a stray quote there must not swallow lines.
    each_line_is_a_row = separator == "\t" and all(
        line.count("\t") >= n_columns - 1 for line in lines if line.strip()
    )
    rows = list(_split_each_line(lines) if each_line_is_a_row else _split_quoted(lines, separator))
    # Among texts that have a line each, a rare tab is only a space.
    if each_line_is_a_row and n_columns == 1 and 10 * text.count("\t") < len(lines):
        rows = [(number, [" ".join(cells or ())]) for number, cells in rows]
    # R writes a name before each row, and no cell for it in the header.
    widths = {len(cells) for _, cells in rows if cells}
    are_quoted = all(line.startswith('"') for line in lines if line.strip())
    has_row_names = n_skipped > 0 and len(rows) > 2 and widths == {n_columns + 1} and are_quoted
    for number, cells in rows:
        line_number = number + n_skipped
        if cells is None:
            raise InputError(
                f"{path}, line {line_number}: expected a row of the table, found one that "
                "cannot be read. Check its quotes."
            )
        cells = [cell.rstrip("\0").strip() for cell in cells[has_row_names:]]
        if any(cells[n_columns:]):
            raise InputError(
                f"{path}, line {line_number}: expected {n_columns} cells, as in the header, found "
                f"{len(cells)}. Put quotes around a value that holds {separator!r}."
            )
        yield line_number, cells


def _split_quoted(lines: list[str], separator: str) -> Iterator[tuple[int, list[str] | None]]:
    """Yield each CSV row's last line and its cells. End with None at a row with broken quotes."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    next_row_start = 1
    try:
        for cells in reader:
            yield reader.line_num, cells
            next_row_start = reader.line_num + 1
    except csv.Error:
        yield next_row_start, None


def _split_each_line(lines: list[str]) -> Iterator[tuple[int, list[str] | None]]:
    """Yield each line's number and tab-separated cells. Broken quotes are kept as text."""
    for number, line in enumerate(lines, 1):
        _, cells = next(_split_quoted([line], "\t"))
        yield number, cells or line.split("\t")
