"""Find out which of the tables beside the samples describe them, and by which column."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from posixpath import basename

import pandas as pd

from foldproof.data.fields.hints import Hint, hint_of, part_named
from foldproof.data.fields.judge import MANY_SETS, Context, judge_field
from foldproof.data.fields.profile import FieldProfile
from foldproof.data.fields.undeclared import column_hint
from foldproof.data.layouts.joins import BY_PATH, JoinedColumns, find_loosely, join_keys
from foldproof.data.layouts.path_fields import file_stem
from foldproof.data.readers.any_table import WORKBOOK_SUFFIXES, AnyTable, read_any_table
from foldproof.data.readers.ids import (
    TABLE_SUFFIXES,
    IdFinder,
    are_file_names,
    suffix_of,
    without_suffix,
)
from foldproof.data.readers.tables import SYNONYMS, column_key, read_table
from foldproof.data.reading.inventory import SPREADSHEET_SUFFIXES
from foldproof.data.reading.options import resolve_field
from foldproof.data.reading.part_fields import find_part_field
from foldproof.utils.errors import InputError

_CELLS_TO_PROBE = 50
_USUAL_KEYS = (*SYNONYMS["path"], *SYNONYMS["id"])


@dataclass
class SideTable:
    """A table or a list, and how it relates to the samples."""

    # Its path from the raw folder, or its name in the curated one.
    name: str
    path: Path
    cells: pd.DataFrame
    has_header: bool
    # The columns that name samples, the likeliest first. Without any, it is about something else.
    keys: list[str] = field(default_factory=list)
    # What the first key holds: paths, or the values of this field.
    matches: str = BY_PATH
    # The field that each of its other columns became.
    fields: dict[str, str] = field(default_factory=dict)

    @property
    def names_files(self) -> bool:
        return bool(self.keys) and self.matches == BY_PATH

    @property
    def is_regular(self) -> bool:
        """Whether it is a table at all, and not prose or the settings of some program."""
        if suffix_of(self.name) in SPREADSHEET_SUFFIXES:
            return len(self.cells) > 0
        return len(self.cells) >= MANY_SETS and bool((self.cells != "").mean(axis=None) > 0.9)


def read_tables(paths: Mapping[str, Path]) -> tuple[list[SideTable], dict[str, str]]:
    """Read the tables by name. Return them, and why any that could matter cannot be read."""
    tables, errors = [], {}
    for name, path in paths.items():
        try:
            tables.append(SideTable(name, path, *_read(path)))
        except (InputError, OSError) as error:
            if suffix_of(name) in SPREADSHEET_SUFFIXES or part_named(file_stem(basename(name))):
                errors[name] = str(error).replace(f"{path}: ", "").replace(f"{path}, ", "")
    return tables, errors


def _read(path: Path) -> AnyTable:
    suffix = suffix_of(path.name)
    if suffix in SPREADSHEET_SUFFIXES and suffix not in (*TABLE_SUFFIXES, *WORKBOOK_SUFFIXES):
        raise InputError(
            f"expected CSV, Parquet or .xlsx, found {suffix}. Save it as one of those."
        )
    table = read_any_table(path)
    if suffix == ".txt" and part_named(path.stem) and _is_prose(table.cells):
        rows = read_table(path, {}, ["text"])
        return AnyTable(pd.DataFrame.from_dict(dict(rows), "index", object), has_header=False)
    return table


def _is_prose(cells: pd.DataFrame) -> bool:
    """Say whether lines of many lengths were split at their spaces, and so are one text each."""
    n_words = (cells != "").sum(axis=1)
    if len(cells) < MANY_SETS or n_words.nunique() <= 3 or are_file_names(cells.iloc[:, 0]):
        return False
    return bool(cells.iloc[:_CELLS_TO_PROBE, 1].map(str.isalpha).mean() > 0.25)


def find_keys(tables: Collection[SideTable], paths: Collection[str], option: str | None) -> None:
    """Give each table the columns that name the files at `paths`. `option` is that of --path."""
    stems = {_bare_name(path) for path in paths} if tables else set()
    # pandas heads a column without a name with 0.
    stem_keys = cache(lambda: set(map(column_key, stems)) - {*_USUAL_KEYS, "0"})
    finder = IdFinder((path, path) for path in paths)
    for table in tables:
        if option and column_key(option) in table.cells:
            table.keys = [column_key(option)]
            continue
        table.keys = _rank_keys(table, stems, finder)
        # A supposed header that names a sample, as whale9 does above whale10, is the first row.
        if table.has_header and table.keys and _bare_name(table.keys[0]) in stem_keys():
            table.cells, table.has_header = read_any_table(table.path, may_have_header=False)
            table.keys = _rank_keys(table, stems, finder)
    if option and not any(column_key(option) in table.cells for table in tables):
        columns = {name for table in tables if table.has_header for name in table.cells}
        resolve_field("--path", option, columns)


# The score of a column whose cells have a suffix, and lead to samples as they are written.
_SURE = 3


def _rank_keys(table: SideTable, stems: set[str], finder: IdFinder) -> list[str]:
    scores = {name: _score_key(cells, stems, finder) for name, cells in table.cells.items()}
    ranked = sorted(scores, key=lambda name: (scores[name], name in _USUAL_KEYS), reverse=True)
    # A table of pairs names two samples in each row.
    others = [name for name in ranked[1:] if scores[name] >= _SURE]
    return [name for name in ranked[:1] if scores[name]] + others


def _bare_name(cell: str) -> str:
    return file_stem(cell.replace("\\", "/").rpartition("/")[2]).casefold()


def _score_key(cells: pd.Series, stems: set[str], finder: IdFinder) -> float:
    """Rate a column as the one that names files: 0 if it does not, and more the surer it is."""
    distinct = [cell for cell in cells.unique() if cell]
    if not distinct or FieldProfile(cells[:_CELLS_TO_PROBE]).is_measurement:
        return 0
    matching = [cell for cell in distinct if _bare_name(cell) in stems]
    if not matching:
        return 0
    n_stems = len(set(map(_bare_name, matching)))
    probe = matching[:: len(matching) // _CELLS_TO_PROBE + 1]
    have_suffixes = all(without_suffix(cell) != cell for cell in probe)
    # A download may hold only a few of the files that its table names.
    are_most = 2 * len(matching) >= len(distinct) or 2 * n_stems >= len(stems)
    if not are_most and not (have_suffixes and n_stems >= MANY_SETS):
        return 0
    coverage = n_stems / (len(stems) + 1)
    if have_suffixes:
        is_exact = 2 * sum(bool(finder.find(cell)) for cell in probe) > len(probe)
        return (_SURE if is_exact else 2) + coverage
    if not all(cell.isdecimal() for cell in probe):
        return 1 + coverage if any(find_loosely(cell, finder) for cell in probe) else 0
    # Ages and class ids are the names of files too, where those are numbered.
    is_key = 2 * len(distinct) > len(cells) or cells.name in _USUAL_KEYS
    return coverage if is_key and hint_of(str(cells.name)) is not Hint.ATTRIBUTE else 0


def join_tables(tables: Collection[SideTable], joined: JoinedColumns, paths: pd.DataFrame) -> None:
    """Add the tables that name files, and then those that are keyed by one of the fields."""
    for table in tables:
        if table.keys:
            table.fields = joined.add(table.cells, table.name, table.keys[0], BY_PATH)
    for table in tables:
        if table.keys or not table.is_regular:
            continue
        fields = {**dict(paths.items()), **dict(joined.cells.items())}
        if best := max(_field_matches(table, fields), default=None):
            *_, column, table.matches = best
            table.keys = [column]
            table.fields = joined.add(table.cells, table.name, column, table.matches)


def _field_matches(
    table: SideTable, fields: Mapping[str, pd.Series]
) -> Iterator[tuple[bool, int, str, str]]:
    """Yield each column that holds most of the values of some field, after how well it does."""
    keys_by_column = {}
    for column, cells in table.cells.items():
        profile = FieldProfile(cells)
        hint = hint_of(column)
        is_unique = profile.n_sets > 0.9 * len(cells) and hint is not Hint.ATTRIBUTE
        if (
            (is_unique or hint is Hint.PERSON)
            and profile.n_sets >= MANY_SETS
            and not profile.is_measurement
        ):
            keys_by_column[column] = set(join_keys(cells)) - {""}
    if not keys_by_column:
        return
    for name, values in fields.items():
        sample_keys = set(join_keys(values.drop_duplicates())) - {""}
        for column, keys in keys_by_column.items():
            n_shared = len(keys & sample_keys)
            is_alike = name.removesuffix("#") in column
            # Small numbers meet by chance, so those must meet nearly all.
            is_chance = (
                not is_alike and all(key.isdecimal() for key in keys) and n_shared < 0.9 * len(keys)
            )
            if n_shared >= max(MANY_SETS, len(sample_keys) / 2) and not is_chance:
                yield is_alike, n_shared, column, name


def may_hide_a_leak(table: SideTable, n_samples: int) -> str | None:
    """Return a column of ids or parts, in a table that is long enough to be about the samples."""
    if not table.is_regular or len(table.cells) < max(MANY_SETS, n_samples / 5):
        return None
    if part_field := find_part_field(table.cells):
        return part_field.name
    no_label = Context(FieldProfile(pd.Series("", table.cells.index)))
    for name, cells in table.cells.items():
        profile = FieldProfile(cells)
        role = judge_field(profile, column_hint(name, profile), no_label).role
        if profile.repeats and role in ("group", "unknown"):
            return str(name)
    return None
