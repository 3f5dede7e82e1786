"""The `table` layout: one row for each sample, which holds its text or values, or names a file."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

import numpy as np

from foldproof.data.annotations.masks import IGNORE_NAME
from foldproof.data.annotations.masks.convert import MaskInputs
from foldproof.data.layouts.base import Entry, Source, SourceContents
from foldproof.data.layouts.embedded import (
    EmbeddedColumns,
    choose_columns,
    hash_files,
    name_classes,
)
from foldproof.data.layouts.lookup import SourceFile, find_source_files, raw_paths_of
from foldproof.data.layouts.patterns import Pattern
from foldproof.data.layouts.roles import Roles
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.modalities import detect_modality, get_modality
from foldproof.data.names import id_key, name_key, natural_key
from foldproof.data.readers.any_table import read_sample_rows
from foldproof.data.readers.ids import (
    TABLE_SUFFIXES,
    IdFinder,
    may_be_mask,
    normalize_unicode,
    without_suffix,
)
from foldproof.data.readers.numbers import parse_number_columns
from foldproof.data.readers.parquet import EmbeddedFile, describe_columns
from foldproof.data.readers.tables import (
    ANY_SAMPLE_COLUMN,
    SYNONYMS,
    RequiredColumns,
    Row,
    column_key,
    first_column,
)
from foldproof.utils.errors import InputError
from foldproof.utils.hashing import hash_bytes
from foldproof.utils.parts import PART_NAMES
from foldproof.utils.settings import Names
from foldproof.utils.text import format_list

ColumnRole = Literal["id", "path", "text", "domain", "class", "group", "split", "mask"]

# How many rows are tried to see whether a column names files.
_ROWS_TO_PROBE = 100
# How many digits of its content's hash name a row that has no id.
_HASH_DIGITS = 10
# How the Hugging Face hub names the files of one table, such as train-00000-of-00002.parquet.
_SHARD_NAME = re.compile(r"(?P<part>[^/]+?)-\d+-of-\d+[^/]*\.parquet$")
_NO_FILE_SHA = hash_bytes(b"")


class _FileFinder:
    """Finds the raw files that a cell names."""

    def __init__(self, raw: RawFolder) -> None:
        self.raw = raw
        # Images and masks come first, since a caption or a label may lie beside one under its name.
        self._images = IdFinder((path, path) for path in raw.files if may_be_mask(path))
        self._all_files = IdFinder((path, path) for path in raw.files)

    def find(self, cell: str) -> list[str]:
        return self._images.find(cell) or self._all_files.find(cell)

    def find_one(self, row: Row, column: str, table: SourceFile) -> str:
        """Return the file that a row names in `column`, or "" if that file is not there."""
        cell = row.cells.get(column, "")
        files = self.find(cell)
        if len(files) > 1 or (column == "path" and not cell):
            raise InputError(
                f"{table.path}, line {row.line}: expected the path of one file, found "
                f"'{cell}', which fits {format_list(files) or 'none'}. Write its whole path."
            )
        return files[0] if files else ""


class TableSource(Source):
    """A source with one row of a table for each sample."""

    layout: Literal["table"] = "table"
    """Each sample is a row of a CSV, TSV, JSON Lines or Parquet file, or of an .xlsx or JSON file
    that `table` names. The row holds the sample's text or numbers, or names its file in `path` and
    perhaps its mask in `mask`. In Parquet, a row may also hold an image and its mask, or a sound.
    A table needs no settings if its columns are among `id`, `path`, `text`, `mask`, `domain`,
    `class`, `group` and `split`. A text table must be UTF-8. It may use commas, semicolons, tabs or
    bars, and may have a title and blank rows."""

    table: str | None = None
    """The table: a file in the raw or the curated folder, or a pattern of several raw ones, such
    as `"{domain}_labelled.txt"`, whose fields become columns. The default is the only table in the
    raw folder, or the only one that is nearest to its top, or all the shards there that are named
    like `train-00000-of-00002.parquet`."""

    columns: dict[ColumnRole, str] = {}  # noqa: RUF012 - pydantic copies defaults
    """Your own name for each column that foldproof knows by another, such as
    `{path: File, class: Diagnosis}` or `{text: Review, class: Stars}`."""

    header: list[str] | None = None
    """The names of the columns in a file that has no header, such as `[text, class]`."""

    values: Names = []  # noqa: RUF012 - pydantic copies defaults
    """The columns of numbers that make up a sample: their names in order, or a pattern such as
    `"x*"`, which orders them by name. A single column may hold a whole list; the default is the
    column `values`. A column with a role is never a value, and an empty cell becomes the training
    mean."""

    categories: dict[str, Names] = {}  # noqa: RUF012 - pydantic copies defaults
    """Columns of words that are part of a sample beside its `values`, each with all its kinds,
    such as `{sex: [f, m]}`. Each kind becomes a value of 0 or 1."""

    particulars: Names = []  # noqa: RUF012 - pydantic copies defaults
    """Columns, such as a name or a time, that tell apart rows whose values are equal by
    coincidence. Two rows are exact copies only if these agree too."""

    def describe(self) -> str:
        return f"the table {self.table}" if self.table else "a table of paths and labels"

    def read(self, raw: RawFolder, curated: Path) -> SourceContents:
        finder = _FileFinder(raw)
        tables = self._find_tables(raw, curated)
        all_contents = [self._read_table(table, finder, len(tables) > 1) for table in tables]
        first = all_contents[0]
        for table, contents in zip(tables, all_contents, strict=True):
            if not _have_same_structure(contents, first):
                raise InputError(
                    f"{table.path}: expected the columns of {tables[0].path}, found others. "
                    "Narrow the source's `table`, or give each table a source of its own."
                )
        entries = [entry for contents in all_contents for entry in contents.entries]
        raw_tables = raw_paths_of(tables)
        rows_are_samples = any(entry.content is not None for entry in entries)
        shared_files = raw_tables if rows_are_samples else []
        return replace(first, entries=entries, other_files=raw_tables, shared_files=shared_files)

    def _find_tables(self, raw: RawFolder, curated: Path) -> list[SourceFile]:
        """Return the files that `table` names, or else the raw folder's one obvious table."""
        if self.table:
            return find_source_files(self.table, "table", raw, curated)
        paths = [path for path in raw.files if path.lower().endswith(TABLE_SUFFIXES)]
        paths = [path for path in paths if path.lower().endswith((".csv", ".tsv"))] or paths
        # Recordings may be tables themselves, in folders below the one that lists them.
        min_depth = min((path.count("/") for path in paths), default=0)
        paths = [path for path in paths if path.count("/") == min_depth]
        are_shards = paths and all(map(_SHARD_NAME.search, paths))
        if len(paths) != 1 and not are_shards:
            raise InputError(
                f"Expected one table in {raw.root} or {curated}, found "
                f"{format_list(paths) or 'no table'}. Name it with `table:` on the source in "
                "params.yaml; a pattern such as '{domain}.csv' reads several."
            )
        return [SourceFile.in_raw_folder(raw, path) for path in paths]

    def _read_table(
        self, table: SourceFile, finder: _FileFinder, is_one_of_several: bool
    ) -> SourceContents:
        kinds, class_names = describe_columns(table.path)
        named = {str(role): name for role, name in self.columns.items()}
        holds_other_samples = self.values or self.input in ("text", "values")
        embedded = None if holds_other_samples else choose_columns(table.path, kinds, named)
        required = self._required_columns()
        if embedded:
            # The columns of files keep their own names.
            required = {role: required[role] for role in named.keys() - {"path", "mask"}}
        advice = "Add the header, or name your columns with the source's `columns` or `values`."
        rows = read_sample_rows(table.path, required, self.header, advice)
        if not rows:
            raise InputError(f"{table.path}: expected a row for each sample, found only a header.")
        # The fields in the table's own path are further columns.
        if match := Pattern(self.table or "*").match(table.rel_path):
            for row in rows:
                row.cells.update(match.fields)
        # A table that release 0.2.0 could read keeps the parts and the classes that it had then.
        if embedded or (is_one_of_several and not self.table):
            _add_part_of_shard(table, rows)
        if embedded:
            return self._read_rows_holding_files(table, rows, embedded, class_names, finder)
        if path_column := self._find_path_column(rows, finder):
            return self._read_rows_naming_files(table, rows, path_column, finder)
        return self._read_rows_holding_samples(table, rows)

    def _required_columns(self) -> RequiredColumns:
        """Return the columns by which the header is recognised."""
        required: dict[str, list[str]] = {
            role: [column_key(name)] for role, name in self.columns.items()
        }
        if "path" not in required and "text" not in required:
            value_names = [column_key(name) for name in self.values if "*" not in name]
            label_names = SYNONYMS["class"] if self.values else ()
            usual_names = ["path", "text", "values", *SYNONYMS["path"], *SYNONYMS["text"]]
            required[ANY_SAMPLE_COLUMN] = [
                *value_names,
                *label_names,
                *usual_names,
                *SYNONYMS["id"],
            ]
        return required

    def _find_path_column(self, rows: list[Row], finder: _FileFinder) -> str | None:
        """Return the column that names each sample's file, or None if rows hold the samples."""
        if self.values or "text" in self.columns:
            return None
        header = rows[0].cells
        column = first_column((*SYNONYMS["path"], *SYNONYMS["id"]), header)
        if "path" in self.columns or not first_column((*SYNONYMS["text"], "values"), header):
            return column
        if column is None or self.input in ("text", "values"):
            return None
        # Beside text, a path or an id names the sample only if that is a file of another kind.
        files = (file for row in rows[:_ROWS_TO_PROBE] for file in finder.find(row.cells[column]))
        return column if detect_modality(files) else None

    def _read_rows_naming_files(
        self, table: SourceFile, rows: list[Row], path_column: str, finder: _FileFinder
    ) -> SourceContents:
        for row in rows:
            row.cells["path"] = row.cells.pop(path_column)
        header = list(rows[0].cells)
        # A file that is not there becomes an error row of the manifest.
        paths = [finder.find_one(row, "path", table) or row.cells["path"] for row in rows]
        fallback_modality = "file" if any(map(finder.find, paths)) else "image"
        modality = self.input or detect_modality(paths, are_samples=True) or fallback_modality
        kind = get_modality(modality)
        if kind.header_roles:
            fields = kind.header_fields(finder.raw.root, finder.raw.files)
            own_fields = fields.reindex(paths, fill_value="").to_dict("records")
            for row, own in zip(rows, own_fields, strict=True):
                row.cells.update(own)
            header = list(rows[0].cells)
        roles = Roles(self, header, str(table.path), modality)
        entries = [roles.make_entry(path, row.cells) for path, row in zip(paths, rows, strict=True)]
        mask_column = first_column(SYNONYMS["mask"], header)
        if mask_column:
            masks = [finder.find_one(row, mask_column, table) for row in rows]
            entries = [
                entry._replace(annotation=mask, annotation_data=MaskInputs({}))
                for entry, mask in zip(entries, masks, strict=True)
            ]
        unused = [name for name in roles.unused_fields if name not in ("path", mask_column)]
        return SourceContents(
            entries,
            roles.domain_levels,
            unused_fields=unused,
            annotation="masks" if mask_column else "classes",
            modality=modality,
        )

    def _read_rows_holding_files(
        self,
        table: SourceFile,
        rows: list[Row],
        columns: EmbeddedColumns,
        class_names: dict[str, list[str]],
        finder: _FileFinder,
    ) -> SourceContents:
        files = hash_files(table.path, columns.sample, rows)
        masks = hash_files(table.path, columns.mask, rows) if columns.mask else []
        class_column, classes = self._name_classes(table, rows, class_names)
        # Beside masks, a class of the whole image is no label.
        label = "" if masks else class_column and f"{{{class_column}}}"
        source = self.model_copy(update={"label": label}) if self.label is None else self
        roles = Roles(source, list(rows[0].cells), str(table.path), columns.modality)

        entries = list(_make_row_entries(table, rows, files, roles))
        for index, (row, file) in enumerate(zip(rows, files, strict=True)):
            # A row may hold only the path of a file that lies beside the table.
            if file.sha == _NO_FILE_SHA and file.name and len(paths := finder.find(file.name)) == 1:
                entries[index] = roles.make_entry(paths[0], row.cells)
        for index, mask in enumerate(masks):
            entries[index] = entries[index]._replace(
                annotation="" if mask.sha == _NO_FILE_SHA else table.name,
                annotation_data=MaskInputs({}, embedded_mask=mask),
            )
        uses_class_names = source.label == f"{{{class_column}}}"
        return SourceContents(
            entries,
            roles.domain_levels,
            unused_fields=roles.unused_fields,
            annotation="masks" if masks else "classes",
            modality=columns.modality,
            classes=dict.fromkeys(self._map_classes(classes) if uses_class_names else ()),
        )

    def _name_classes(
        self, table: SourceFile, rows: list[Row], class_names: dict[str, list[str]]
    ) -> tuple[str | None, list[str]]:
        """Replace class ids with names. Return the column of classes, if it is one of those."""
        role_by_key = {column_key(name): str(role) for role, name in self.columns.items()}
        names_by_column = {}
        for name, names in class_names.items():
            key = role_by_key.get(column_key(name), column_key(name))
            if key in rows[0].cells:
                names_by_column[key] = name_classes(rows, key, names, table.path)
        column = column_key(self.label.strip("{}")) if self.label else None
        column = column or first_column(SYNONYMS["class"], rows[0].cells)
        if column is None and len(names_by_column) == 1:
            [column] = names_by_column
        return (column, names_by_column[column]) if column in names_by_column else (None, [])

    def _map_classes(self, names: list[str]) -> Iterator[str]:
        """Yield the dataset's class for each name, unless `class_map` takes it away."""
        for name in names:
            mapped = self.map_class(name)
            if mapped != IGNORE_NAME or name == IGNORE_NAME:
                yield mapped

    def _read_rows_holding_samples(self, table: SourceFile, rows: list[Row]) -> SourceContents:
        header = list(rows[0].cells)
        wants_numbers = self.values or self.input == "values"
        text_column = None if wants_numbers else first_column(SYNONYMS["text"], header)
        has_rate = self.rate or "rate" in header
        modality = "text" if text_column else self.input or ("signal" if has_rate else "values")
        roles = Roles(self, header, str(table.path), modality)

        contents: Iterable[str | np.ndarray]
        if text_column:
            columns = [text_column]
            contents = [row.cells[text_column] for row in rows]
        else:
            # A column with a role is never a value: the class would give itself away.
            columns = self._select_value_columns(roles.unused_fields)
            if not columns:
                raise InputError(
                    f"{table.path}: expected a column of paths, text or values, found "
                    f"{format_list(header)}. Name yours with the source's `columns` or `values`."
                )
            contents = _read_values(rows, columns, table.path)
            if self.categories:
                indicators = _read_categories(rows, self.categories, table.path)
                contents = np.hstack([np.array(list(contents)), indicators])
                columns = [*columns, *map(column_key, self.categories)]
        entries = list(_make_row_entries(table, rows, contents, roles))
        if self.particulars:
            entries = [
                entry._replace(particulars=self._hash_particulars(row, table.path))
                for entry, row in zip(entries, rows, strict=True)
            ]
        return SourceContents(
            entries,
            roles.domain_levels,
            unused_fields=[name for name in roles.unused_fields if name not in columns],
            modality=modality,
            value_columns=() if text_column else columns,
        )

    def _hash_particulars(self, row: Row, path: Path) -> str:
        try:
            cells = [id_key(row.cells[column_key(name)]) for name in self.particulars]
        except KeyError as error:
            raise InputError(
                f"{path}: expected the column {error}, found {format_list(row.cells)}. Correct "
                "the source's `particulars`."
            ) from None
        return _hash_content("\0".join(cells))

    def _select_value_columns(self, candidates: Collection[str]) -> list[str]:
        """Return the `candidates` that `values` names or matches, each once."""
        patterns = [column_key(name) for name in self.values or ["values"]]
        # By name, since two exports may order their columns differently.
        ordered = sorted(candidates, key=natural_key)
        matching = (name for pattern in patterns for name in ordered if fnmatchcase(name, pattern))
        return list(dict.fromkeys(matching))


def _have_same_structure(a: SourceContents, b: SourceContents) -> bool:
    return a.modality == b.modality and a.annotation == b.annotation and a.levels == b.levels


def _add_part_of_shard(table: SourceFile, rows: list[Row]) -> None:
    """Give the rows the part that their shard is named after, unless they have one."""
    shard = _SHARD_NAME.search(table.name)
    if shard and shard["part"].lower() in PART_NAMES:
        for row in rows:
            row.cells.setdefault("split", shard["part"])


def _read_values(rows: list[Row], columns: list[str], path: Path) -> Iterable[np.ndarray]:
    """Return a vector of numbers for each row. A single column may hold a whole list."""
    if len(columns) > 1:
        return parse_number_columns(rows, columns, path, allow_missing=True)
    [column] = columns
    vectors = []
    for row in rows:
        # Each item is parsed as a row of its own, so that an error names the right line.
        items = [Row(row.line, {column: item}) for item in _split_list(row.cells[column])]
        vectors.append(parse_number_columns(items, columns, path, allow_missing=True)[:, 0])
    return vectors


def _read_categories(
    rows: list[Row], categories: Mapping[str, list[str]], path: Path
) -> np.ndarray:
    """Return an array of shape [rows, kinds], with 1 where a row is of that kind."""
    blocks = []
    for column, kinds in categories.items():
        keys = np.array([name_key(row.cells.get(column_key(column), "")) for row in rows])
        block = keys[:, None] == np.array([name_key(kind) for kind in kinds])
        is_unknown = ~block.any(axis=1) & (keys != "")
        if is_unknown.any():
            index = is_unknown.argmax()
            raise InputError(
                f"{path}, line {rows[index].line}: expected one of {format_list(kinds)} in "
                f"`{column}`, found '{keys[index]}'. Add it to the source's `categories`."
            )
        blocks.append(block)
    return np.hstack(blocks)


def _split_list(cell: str) -> list[str]:
    """Return the items in a cell. Outside brackets, a comma without a space is a decimal one."""
    separator = "," if cell.startswith("[") else ", "
    return cell.strip("[]").replace(separator, " ").split()


def _make_row_entries(
    table: SourceFile,
    rows: list[Row],
    contents: Iterable[str | np.ndarray | EmbeddedFile],
    roles: Roles,
) -> Iterator[Entry]:
    """Yield an entry for each row, with the row's text, values or file as its content.

    A row without an id is named by its content, so that inserting a row renames no other.
    """
    stem = normalize_unicode(without_suffix(table.name))
    occurrences = Counter[str]()
    for row, content in zip(rows, contents, strict=True):
        digest = _hash_content(content)[:_HASH_DIGITS]
        occurrences[digest] += 1
        default_id = f"{stem}#{digest}"
        if occurrences[digest] > 1:
            default_id += f"-{occurrences[digest]}"
        own_name = content.name if isinstance(content, EmbeddedFile) else ""
        entry = roles.make_entry(table.name, row.cells, default_id, own_name)
        yield entry._replace(content=content, line=row.line)


def _hash_content(content: str | np.ndarray | EmbeddedFile) -> str:
    if isinstance(content, EmbeddedFile):
        return content.sha
    return hash_bytes(content.encode() if isinstance(content, str) else content.tobytes())
