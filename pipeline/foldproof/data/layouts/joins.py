"""Give files the columns of the tables that describe them."""

from collections.abc import Sequence
from pathlib import Path
from posixpath import basename, dirname

import pandas as pd

from foldproof.data.layouts.lookup import SourceFile, find_source_files
from foldproof.data.layouts.path_fields import PathReader
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.modalities.base import Modality
from foldproof.data.names import id_key, name_key, without_leading_zeros
from foldproof.data.readers.any_table import read_any_table
from foldproof.data.readers.ids import IdFinder, without_suffix
from foldproof.data.readers.tables import column_key
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Settings
from foldproof.utils.text import suggest_name
from foldproof.utils.words import words_of

BY_PATH = "path"


class Join(Settings):
    """One entry of a source's `tables`: a table whose columns become fields of the samples."""

    table: str
    """A raw or curated file: a text table or list, an Excel workbook, Parquet or JSON. Without a
    header, its columns are `column1`, `column2` and so on."""

    column: str
    """The column that says which samples a row is about."""

    matches: str = BY_PATH
    """What that column holds. With `path` it is a sample's path or file name, with or without its
    suffix. Otherwise this names a field, such as `patient#` or a column of an earlier table."""


class JoinedColumns:
    """Collects the columns of tables, with one row for each of `paths`."""

    def __init__(self, paths: Sequence[str], path_reader: PathReader) -> None:
        self.cells = pd.DataFrame(index=pd.Index(paths, dtype=object))
        self.finder = IdFinder((path, path) for path in paths)
        self._path_reader = path_reader

    def add_headers(self, modality: Modality, raw: RawFolder) -> None:
        """Add the fields that the samples' own headers give, if they give any."""
        if modality.header_roles:
            # All files are read, so that every source calls a patient by the same name.
            self.cells = modality.header_fields(raw.root, raw.files).loc[self.cells.index]

    def read(self, join: Join, raw: RawFolder, curated: Path) -> SourceFile:
        """Add the table that `join` names, and return its file."""
        file = find_source_files(join.table, "tables", raw, curated)[0]
        table = read_any_table(file.path).cells
        column = column_key(join.column)
        if column not in table:
            raise InputError(
                f"{file.path}: expected the column '{join.column}', as the source's `tables` says, "
                f"found none. {suggest_name(column, table)}"
            )
        self.add(table, file.name, column, join.matches)
        return file

    def add(self, table: pd.DataFrame, name: str, column: str, matches: str) -> dict[str, str]:
        """Add the columns that have one value for each sample. Return the field of each."""
        if matches == BY_PATH:
            row_keys = match_rows(table, column, name, self.finder)
            sample_keys = self.cells.index.to_series()
        else:
            row_keys, sample_keys = join_keys(table[column]), join_keys(self.field(matches))
        rows = table.drop(columns=column).set_axis(row_keys)[(row_keys != "").to_numpy()]
        if rows.index.has_duplicates:
            # Several rows of one sample are its boxes or its captions.
            rows = rows.loc[:, rows.groupby(level=0).nunique().max() <= 1]
            rows = rows[~rows.index.duplicated()]
        added = rows.reindex(sample_keys, fill_value="").set_axis(self.cells.index)
        return {column: self._merge(column, values, name) for column, values in added.items()}

    def field(self, name: str) -> pd.Series:
        """Return each sample's value in a column that was added, or in a piece of its path."""
        if name in self.cells:
            return self.cells[name]
        values = [self._path_reader.fields(path).get(name, "") for path in self.cells.index]
        return pd.Series(values, self.cells.index, dtype=object)

    def _merge(self, column: str, values: pd.Series, table_name: str) -> str:
        """Fill in the column of that name, unless another table has said otherwise in it."""
        if column in self.cells:
            earlier = self.cells[column]
            if ((earlier != "") & (values != "") & (earlier != values)).any():
                column = column_key(f"{without_suffix(basename(table_name))}_{column}")
            else:
                values = earlier.where(earlier != "", values)
        self.cells = pd.concat(
            [self.cells.drop(columns=column, errors="ignore"), values.rename(column)], axis=1
        )
        return column


def join_keys(values: pd.Series) -> pd.Series:
    """Return a key for each id, in which 007, 7 and 7.0 are equal."""
    return values.map({value: without_leading_zeros(id_key(value)) for value in values.unique()})


def match_rows(table: pd.DataFrame, column: str, table_name: str, finder: IdFinder) -> pd.Series:
    """Return the one sample that each row names in `column`, or "" for none or several."""
    fits = {cell: find_loosely(cell, finder) for cell in table[column].unique()}
    matched = [fits[cell] for cell in table[column].tolist()]
    if any(len(ids) > 1 for ids in fits.values()):
        rows = table.drop(columns=column).to_numpy().tolist()
        matched = [
            _likeliest(ids, row, table_name) if len(ids) > 1 else ids
            for ids, row in zip(matched, rows, strict=True)
        ]
    return pd.Series([ids[0] if len(ids) == 1 else "" for ids in matched], table.index, object)


def find_loosely(cell: str, finder: IdFinder) -> list[str]:
    """Find a file that may have been converted to another format, or moved, since it was listed."""
    if not cell:
        return []
    name = cell.replace("\\", "/").rpartition("/")[2]
    for spelling in dict.fromkeys((cell, without_suffix(cell), name, without_suffix(name))):
        if ids := finder.find(spelling):
            return ids
    return []


def _likeliest(paths: list[str], cells: list[str], table_name: str) -> list[str]:
    """Choose among files of one name by the folders that the row or its table also names."""
    beside = [
        path for path in paths if dirname(table_name) and path.startswith(f"{dirname(table_name)}/")
    ]
    paths = beside or paths
    clues = {*map(name_key, cells), *words_of(without_suffix(table_name))}

    def count_clues(path: str) -> int:
        folders = path.split("/")[:-1]
        return sum(
            name_key(name) in clues or not clues.isdisjoint(words_of(name)) for name in folders
        )

    counts = list(map(count_clues, paths))
    return [path for path, count in zip(paths, counts, strict=True) if count == max(counts)]
