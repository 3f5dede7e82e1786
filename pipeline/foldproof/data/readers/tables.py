"""Tables as people save them: any common separator, a title, blank rows, JSON Lines or Parquet."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from foldproof.data.readers.records import RECORD_READERS
from foldproof.utils.errors import InputError
from foldproof.utils.files import read_text

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 20
csv.field_size_limit(10_000_000)
# In place of a needed column: one of the names must be there, and keeps its name.
ANY = "*"

# Other usual names for the columns and pattern fields that foldproof knows.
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
Required = Mapping[str, Collection[str]]


class Row(NamedTuple):
    line: int
    cells: dict[str, str]


def column_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def read_table(
    path: Path,
    required: Required,
    names: Sequence[str] | None = None,
    advice: str = "Add the header, or rename its columns.",
) -> list[Row]:
    """Rows by column key. `required` gives, for each needed column, the names it may have.

    The first of those names that the header holds is renamed to the needed column. `names` are
    the columns of a file that has no header.
    """
    records: Iterable[tuple[int, list[str]]]
    if reader := RECORD_READERS.get(path.suffix.lower()):
        names, records = reader(path)
        header = _renamed(path, names, required)
    elif names:
        text, header = read_text(path), _renamed(path, names, required)
        records = _records(path, text, _separator_of(text, len(names)), len(names), 0)
    else:
        separator, header_line, header = _find_header(path, text := read_text(path), required)
        records = _records(path, text, separator, len(header or ()), header_line)
        names = None if header else [text.strip().partition("\n")[0][:120]]
    if header is None:
        wanted = " and ".join(
            "'" + "' or '".join(list(each)[:3]) + "'" for each in required.values()
        )
        found = ", ".join(names or ())
        raise InputError(
            f"{path}: expected a header with {wanted}, found {repr(found) if found else 'no text'}."
            f" {advice}"
        )
    padding, own_names = [""] * len(header), [column_key(name) for name in names or ()]
    return [
        Row(line, {key: cell for key, cell in zip(header, cells + padding, strict=False) if key})
        for line, cells in records
        # A file that was said to have no header may have one after all.
        if any(cells) and (line > _HEADER_WITHIN or list(map(column_key, cells)) != own_names)
    ]


def _renamed(path: Path, names: Iterable[str], required: Required) -> list[str] | None:
    header = [column_key(name.strip(' "')) for name in names]
    found = {need: next((n for n in own if n in header), None) for need, own in required.items()}
    renamed = {name: need for need, name in found.items() if need != ANY}
    if not all(found.values()) or len(renamed) < len(found.keys() - {ANY}):
        return None
    header = [renamed.get(key, "" if key in required else key) for key in header]
    if repeated := [key for key in header if key and header.count(key) > 1]:
        raise InputError(
            f"{path}: expected each column once, found '{repeated[0]}' twice. Rename or remove one."
        )
    return header


def _find_header(path: Path, text: str, required: Required) -> tuple[str, int, list[str] | None]:
    for line, content in enumerate(islice(io.StringIO(text), _HEADER_WITHIN), 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([content[: csv.field_size_limit()]], delimiter=separator), [])
            if header := _renamed(path, cells, required):
                return separator, line, header
    return ",", 0, None


def _separator_of(text: str, width: int) -> str:
    """The one that most lines have enough of. Text is full of commas, so tabs come first."""
    lines = list(islice(io.StringIO(text), 200))
    return max("\t;|,", key=lambda sign: sum(line.count(sign) >= width - 1 for line in lines))


def _records(
    path: Path, text: str, separator: str, width: int, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    lines = list(islice(io.StringIO(text), skipped, None))
    # Programs write tabs without quoting, and a stray quote there must not swallow lines.
    is_plain = separator == "\t" and all(
        line.count("\t") >= width - 1 for line in lines if line.strip()
    )
    for line, cells in _line_by_line(lines) if is_plain else _quoted(lines, separator):
        if cells is None:
            raise InputError(
                f"{path}, line {line + skipped}: expected a row of the table, found one that "
                "cannot be read. Check its quotes."
            )
        if any((cells := [cell.strip() for cell in cells])[width:]):
            raise InputError(
                f"{path}, line {line + skipped}: expected {width} cells, as in the header, found "
                f"{len(cells)}. Put quotes around a value that holds {separator!r}."
            )
        yield line + skipped, cells


def _quoted(lines: list[str], separator: str) -> Iterator[tuple[int, list[str] | None]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield reader.line_num, cells
            line = reader.line_num + 1
    except csv.Error:
        yield line, None


def _line_by_line(lines: list[str]) -> Iterator[tuple[int, list[str] | None]]:
    for number, line in enumerate(lines, 1):
        yield number, next(_quoted([line], "\t"))[1] or line.split("\t")
