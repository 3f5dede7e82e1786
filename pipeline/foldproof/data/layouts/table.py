"""The `table` layout: one row for each sample, which holds its text or values, or names a file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from foldproof.data.annotations.masks.convert import MaskInputs
from foldproof.data.layouts.base import Entry, Source, SourceContents
from foldproof.data.layouts.patterns import Located, Pattern, located
from foldproof.data.layouts.roles import Roles
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.modalities import detect_modality
from foldproof.data.names import natural_key
from foldproof.data.readers.ids import (
    TABLE_SUFFIXES,
    IdFinder,
    is_annotation,
    normalize_unicode,
    without_suffix,
)
from foldproof.data.readers.numbers import number_columns
from foldproof.data.readers.tables import ANY, SYNONYMS, Row, column_key, read_table
from foldproof.utils.errors import InputError
from foldproof.utils.hashing import hash_bytes
from foldproof.utils.settings import Names
from foldproof.utils.text import format_list

Role = Literal["id", "path", "text", "domain", "class", "group", "split", "mask"]


class TableSource(Source):
    """`table` is a pattern, whose fields are further columns. `header` is for files without one."""

    layout: Literal["table"] = "table"
    table: str | None = None
    columns: dict[Role, str] = {}  # noqa: RUF012 - pydantic copies defaults
    header: list[str] | None = None
    values: Names = []  # noqa: RUF012 - pydantic copies defaults

    def describe(self) -> str:
        return f"the table {self.table}" if self.table else "a table of paths and labels"

    def read(self, raw: RawFolder, curated: Path) -> SourceContents:
        # A caption or a label may lie beside an image, under its name.
        images = list(filter(is_annotation, raw.files))
        finder = [IdFinder((file, file) for file in files) for files in (images, raw.files)]
        tables = self._tables(raw, curated)
        first, *others = found = [self._read_one(table, finder) for table in tables]
        for table, each in zip(tables[1:], others, strict=True):
            if (each.modality, each.annotation, each.levels) != (
                first.modality,
                first.annotation,
                first.levels,
            ):
                raise InputError(
                    f"{table.path}: expected the columns of {tables[0].path}, found others. "
                    "Narrow the source's `table`, or give each table a source of its own."
                )
        own = [table.in_raw for table in tables if table.in_raw]
        entries = [entry for each in found for entry in each.entries]
        holds_samples = entries[0].content is not None
        return replace(first, entries=entries, other_files=own, shared_files=own * holds_samples)

    def _tables(self, raw: RawFolder, curated: Path) -> list[Located]:
        if self.table:
            return located(self.table, "table", raw, curated)
        tables = [file for file in raw.files if file.lower().endswith(TABLE_SUFFIXES)]
        tables = [file for file in tables if file.lower().endswith((".csv", ".tsv"))] or tables
        # Recordings may be tables themselves, in folders below the one that lists them.
        least = min((file.count("/") for file in tables), default=0)
        if len(tables := [file for file in tables if file.count("/") == least]) != 1:
            raise InputError(
                f"Expected one table in {raw.root} or {curated}, found "
                f"{format_list(tables) or 'no table'}. Name it with `table:` on the source in "
                "params.yaml; a pattern such as '{domain}.csv' reads several."
            )
        return [Located(raw.root / tables[0], tables[0])]

    def _read_one(self, table: Located, finder: list[IdFinder]) -> SourceContents:
        required: dict[str, Any] = {role: [column_key(n)] for role, n in self.columns.items()}
        if not required.keys() & {"path", "text"}:
            usual = ["path", "text", "values", *SYNONYMS["path"], *SYNONYMS["text"]]
            named = [column_key(name) for name in self.values if "*" not in name]
            labels = SYNONYMS["class"] if self.values else ()
            required[ANY] = [*named, *labels, *usual, *SYNONYMS["id"]]
        advice = "Add the header, or name your columns with the source's `columns` or `values`."
        if not (rows := read_table(table.path, required, self.header, advice)):
            raise InputError(f"{table.path}: expected a row for each sample, found only a header.")
        if match := Pattern(self.table or "*").match(table.in_raw):
            for row in rows:
                row.cells.update(match.fields)
        if column := self._path_column(rows, finder):
            return self._naming_files(table, rows, column, finder)
        return self._holding_samples(table, rows)

    def _path_column(self, rows: list[Row], finder: list[IdFinder]) -> str | None:
        header = rows[0].cells
        column = _first((*SYNONYMS["path"], *SYNONYMS["id"]), header)
        if self.values or "text" in self.columns:
            return None
        if "path" in self.columns or not _first((*SYNONYMS["text"], "values"), header):
            return column
        if self.input in ("text", "values"):
            return None
        # Beside text, a path or an id names the sample only if that is a file of another kind.
        named = (
            file for row in rows[:100] for file in _find(finder, row.cells.get(column or "", ""))
        )
        return column if detect_modality(named) else None

    def _naming_files(
        self, table: Located, rows: list[Row], column: str, finder: list[IdFinder]
    ) -> SourceContents:
        for row in rows:
            row.cells["path"] = row.cells.pop(column)
        mask_column = _first(SYNONYMS["mask"], rows[0].cells)

        def file_in(row: Row, column: str | None) -> str:
            written = row.cells.get(column or "", "")
            files = _find(finder, written)
            if len(files) > 1 or (column == "path" and not written):
                raise InputError(
                    f"{table.path}, line {row.line}: expected the path of one file, found "
                    f"'{written}', which fits {format_list(files) or 'none'}. Write its whole path."
                )
            return files[0] if files else ""

        # A file that is not there becomes an error row of the manifest.
        paths = [file_in(row, "path") or row.cells["path"] for row in rows]
        is_there = any(_find(finder, path) for path in paths)
        modality = self.input or detect_modality(paths, True) or ("file" if is_there else "image")
        roles = Roles(self, list(rows[0].cells), str(table.path), modality)
        entries = [roles.entry(path, row.cells) for path, row in zip(paths, rows, strict=True)]
        if mask_column:
            entries = [
                entry._replace(annotation=file_in(row, mask_column), annotation_data=MaskInputs({}))
                for entry, row in zip(entries, rows, strict=True)
            ]
        unused = [name for name in roles.unused if name not in ("path", mask_column)]
        annotation = "masks" if mask_column else "classes"
        return SourceContents(entries, roles.levels, (), unused, annotation, modality=modality)

    def _holding_samples(self, table: Located, rows: list[Row]) -> SourceContents:
        header = list(rows[0].cells)
        text = None if self.values or self.input == "values" else _first(SYNONYMS["text"], header)
        has_rate = bool(self.rate) or "rate" in header
        modality = "text" if text else self.input or ("signal" if has_rate else "values")
        roles = Roles(self, header, str(table.path), modality)
        # A column with a role is never a value: the class would give itself away.
        wanted = [column_key(name) for name in self.values or ["values"]]
        # By name, since two exports may order their columns differently.
        free = sorted(roles.unused, key=natural_key)
        used = list({name: None for each in wanted for name in free if fnmatchcase(name, each)})
        if not (used := [text] if text else used):
            raise InputError(
                f"{table.path}: expected a column of paths, text or values, found {format_list(header)}"
                ". Name yours with the source's `columns` or `values`."
            )
        contents = [row.cells[text] for row in rows] if text else _values(rows, used, table.path)
        entries = list(_in_rows(table, rows, contents, roles))
        unused = [name for name in roles.unused if name not in used]
        return SourceContents(
            entries, roles.levels, (), unused, modality=modality, value_columns=() if text else used
        )


def _find(finders: list[IdFinder], written: str) -> list[str]:
    return next(filter(None, (each.find(written) for each in finders)), [])


def _first(names: tuple[str, ...], header: Any) -> str | None:
    return next((name for name in names if name in header), None)


def _values(rows: list[Row], columns: list[str], path: Path) -> Any:
    """One column may hold a whole list."""
    if len(columns) > 1:
        return number_columns(rows, columns, path, may_lack=True)
    [name] = columns
    cells = (_listed(row.cells[name]) for row in rows)
    return [
        number_columns([Row(row.line, {name: cell}) for cell in each], columns, path, True)[:, 0]
        for row, each in zip(rows, cells, strict=True)
    ]


def _listed(cell: str) -> list[str]:
    """Outside brackets, a comma without a space is a decimal one."""
    return cell.strip("[]").replace("," if cell.startswith("[") else ", ", " ").split()


def _in_rows(table: Located, rows: list[Row], contents: Any, roles: Roles) -> Iterator[Entry]:
    """A row without an id is named by its content, so that inserting a row renames no other."""
    place, seen = table.in_raw or table.path.name, Counter[str]()
    stem = normalize_unicode(without_suffix(place))
    for row, content in zip(rows, contents, strict=True):
        sha = hash_bytes(content.encode() if isinstance(content, str) else content.tobytes())[:10]
        seen[sha] += 1
        name = f"{stem}#{sha}" + f"-{seen[sha]}" * (seen[sha] > 1)
        entry = roles.entry(place, row.cells, name)
        yield entry._replace(content=content, line=row.line)
