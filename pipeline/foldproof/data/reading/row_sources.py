"""Describe tables whose rows are the samples, as sources of params.yaml."""

from collections.abc import Iterator, Sequence
from posixpath import dirname

import numpy as np
import pandas as pd

from foldproof.data.fields.hints import Hint, hint_of, suggests_label
from foldproof.data.fields.profile import FieldProfile
from foldproof.data.layouts.base import ONE_DOMAIN
from foldproof.data.layouts.roles import FIELD
from foldproof.data.readers.ids import suffix_of
from foldproof.data.readers.parquet import describe_columns
from foldproof.data.readers.tables import SYNONYMS, column_key, first_column
from foldproof.data.reading.description import (
    Description,
    Yaml,
    new_dataset,
    role_settings,
    taken_fields,
)
from foldproof.data.reading.inventory import SPREADSHEET_SUFFIXES
from foldproof.data.reading.labels import choose_domain, choose_label
from foldproof.data.reading.options import ReadOptions
from foldproof.data.reading.parallel_tables import find_parallel_tables
from foldproof.data.reading.part_fields import find_part_field
from foldproof.data.reading.row_content import MAX_KINDS, choose_text, choose_values
from foldproof.data.reading.side_tables import SideTable
from foldproof.data.reading.split_sources import group_into_schemes
from foldproof.utils.parts import Part

# With one of these, the user has said what a row holds.
_CONTENT_KEYS = {"values", "columns", "input", "rate"}


def choose_row_tables(
    tables: Sequence[SideTable], options: ReadOptions
) -> list[tuple[SideTable, Part | None]]:
    """Return the tables that hold the samples, each with the part that its name gives it."""
    by_path = {table.path: table for table in tables}
    named = {
        location: part
        for part, locations in options.parts.items()
        for location in locations
        if location in by_path and _holds_rows(by_path[location])
    }
    if named:
        return [(by_path[location], part) for location, part in named.items()]
    regular = [table for table in tables if table.is_regular]
    for scheme in group_into_schemes(regular)[:1]:
        if len({part for _, part in scheme}) > 1:
            return [*scheme, *_further_parts(scheme, regular)]
    if not regular:
        return []
    largest = max(regular, key=lambda t: (suffix_of(t.name) in SPREADSHEET_SUFFIXES, t.cells.size))
    part_by_name = {t.name: part for scheme in group_into_schemes(regular) for t, part in scheme}
    return [
        (table, part_by_name.get(table.name)) for table in regular if _are_alike(table, largest)
    ]


def _further_parts(
    scheme: Sequence[tuple[SideTable, Part]], tables: Sequence[SideTable]
) -> Iterator[tuple[SideTable, Part]]:
    """Yield the parts beside `scheme` that are named in another way, as test2.csv is."""
    first = scheme[0][0]
    has_training = any(part == "train" for _, part in scheme)
    for other in group_into_schemes(tables)[1:]:
        for table, part in other:
            is_beside = dirname(table.name) == dirname(first.name) and _are_alike(table, first)
            if len(other) == 1 and is_beside and not (part == "train" and has_training):
                yield table, part


def _holds_rows(table: SideTable) -> bool:
    """Say whether a file that the user named as a part is more than a list of ids."""
    return suffix_of(table.name) in SPREADSHEET_SUFFIXES or (
        table.is_regular and table.cells.shape[1] > 1
    )


def _are_alike(table: SideTable, other: SideTable) -> bool:
    """Say whether two tables have the same columns, but for a class that one may lack."""
    n_different = len(set(table.cells) ^ set(other.cells))
    is_same_format = suffix_of(table.name) == suffix_of(other.name)
    return is_same_format and n_different <= min(1, len(set(table.cells) & set(other.cells)) - 1)


def describe_rows(
    chosen: Sequence[tuple[SideTable, Part | None]],
    tables: Sequence[SideTable],
    options: ReadOptions,
) -> Description:
    """Work out which columns are the samples, their classes and their parts.

    What --set says of the first source is left as it is, and holds for all.
    """
    overrides = options.source_overrides()
    first_path = chosen[0][0].path
    frames = [_with_header(table, overrides) for table, _ in chosen]
    cells = pd.concat(frames, ignore_index=True).fillna("")
    origins = pd.Series(np.repeat([table.name for table, _ in chosen], list(map(len, frames))))
    part_field = find_part_field(cells, options.part)
    embedded = [column_key(name) for name in describe_columns(first_path).embedded]
    free = cells.drop(columns=[*embedded, *taken_fields(options, part_field, cells)])
    shared = free[[name for name in free if all(name in frame for frame in frames)]]
    is_described = bool(embedded or _CONTENT_KEYS & overrides.keys() or "values" in cells)
    text = None if is_described else choose_text(shared, options.label)

    free = free.drop(columns=[text] if text else [])
    label = _only_in_training(chosen, frames, free) or choose_label(free, None)
    if label and not suggests_label(label) and _has_classes_apart(chosen, tables):
        label = None
    roles: Yaml = {"domain": ONE_DOMAIN, "group": []}
    roles |= role_settings(options, cells, part_field, label, choose_domain(free, None, label))
    if text and text != first_column(SYNONYMS["text"], cells):
        roles["columns"] = {"text": text}
    elif not text and not is_described:
        roles |= choose_values(shared, cells, roles, origins, first_path)
    id_column, ids_restart = _choose_id(frames, cells, origins)

    sources = []
    for (table, part), frame in zip(chosen, frames, strict=True):
        source = _without_absent_columns({"table": table.name, **roles, "id": ""}, frame)
        if not table.has_header:
            source["header"] = list(frame)
        if id_column:
            source["id"] = f"{table.name}#{{{id_column}}}" if ids_restart else f"{{{id_column}}}"
        if not part_field or part_field.name not in frame:
            source["split"] = part or ""
        # A role for which the user has named a column needs no template.
        for role in overrides.get("columns", {}).keys() & source.keys():
            del source[role]
        sources.append(source | overrides)
    return Description(new_dataset(sources, options), cells, list(cells))


def _has_classes_apart(
    chosen: Sequence[tuple[SideTable, Part | None]], tables: Sequence[SideTable]
) -> bool:
    """Say whether the training table has a narrow one beside it, such as y_train.csv."""
    training = [table for table, part in chosen if part in ("train", None)]
    names = {table.name for table, _ in chosen}
    narrow = [table for table in tables if table.name not in names and table.cells.shape[1] <= 2]
    return any(find_parallel_tables(training, narrow))


def _with_header(table: SideTable, overrides: Yaml) -> pd.DataFrame:
    if "header" not in overrides:
        return table.cells
    names = [column_key(str(name)) for name in overrides["header"]]
    return table.cells.rename(columns=dict(zip(table.cells, names, strict=False)))


def _without_absent_columns(source: Yaml, frame: pd.DataFrame) -> Yaml:
    """Leave out the roles for which a table has no column, as a test part may have no classes."""

    def is_here(template: str) -> bool:
        return all(name in frame for name in FIELD.findall(template))

    label = source["class"] if is_here(source["class"]) else ""
    return source | {"class": label, "group": list(filter(is_here, source["group"]))}


def _only_in_training(
    chosen: Sequence[tuple[SideTable, Part | None]],
    frames: Sequence[pd.DataFrame],
    free: pd.DataFrame,
) -> str | None:
    """Return the one column that the test part lacks, since that is what is to be predicted."""
    tested = [frame for (_, part), frame in zip(chosen, frames, strict=True) if part == "test"]
    withheld = [name for name in free if tested and name not in tested[0]]
    if len(withheld) != 1 or hint_of(withheld[0]) in (Hint.PERSON, Hint.THING):
        return None
    return withheld[0] if FieldProfile(free[withheld[0]]).n_sets <= MAX_KINDS else None


def _choose_id(
    frames: Sequence[pd.DataFrame], cells: pd.DataFrame, origins: pd.Series
) -> tuple[str | None, bool]:
    """Return the column of sample ids, and whether each table numbers its own rows in it."""
    name = first_column(SYNONYMS["id"], cells)
    if name is None or not all(name in frame for frame in frames):
        return None, False
    ids, tables = FieldProfile(cells[name]), FieldProfile(origins)
    if not ids.is_present.all() or not ids.is_unique_within(tables):
        return None, False
    # Any other id that two tables share is judged like a further column.
    return (name, ids.repeats) if not ids.repeats or ids.restarts_in(tables) else (None, False)
