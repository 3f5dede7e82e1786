"""Describe tables whose rows are the samples, as sources of params.yaml."""

from collections.abc import Iterator, Sequence
from posixpath import dirname

import pandas as pd

from foldproof.data.fields.hints import Hint, hint_of
from foldproof.data.fields.judge import MANY_SETS
from foldproof.data.fields.profile import FieldProfile
from foldproof.data.fields.undeclared import KnownRoles, judge_fields
from foldproof.data.layouts.base import ONE_DOMAIN
from foldproof.data.layouts.roles import FIELD
from foldproof.data.names import name_key
from foldproof.data.readers.ids import suffix_of, without_suffix
from foldproof.data.readers.parquet import describe_columns
from foldproof.data.readers.tables import SYNONYMS, column_key, first_column
from foldproof.data.reading.description import Description, Yaml, role_settings, taken_fields
from foldproof.data.reading.inventory import SPREADSHEET_SUFFIXES
from foldproof.data.reading.labels import choose_domain, choose_label
from foldproof.data.reading.options import ReadOptions
from foldproof.data.reading.part_fields import find_part_field
from foldproof.data.reading.side_tables import SideTable
from foldproof.data.reading.split_sources import group_into_schemes
from foldproof.utils.errors import InputError
from foldproof.utils.parts import Part
from foldproof.utils.text import format_list

# Cells with this many words are the sample, even beside columns of numbers.
_SENTENCE_WORDS = 6
_MAX_KINDS = 50
_NUMBER_OR_BLANK = r"(?i)[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?|n/?a|nan|null|none|"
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
    chosen: Sequence[tuple[SideTable, Part | None]], options: ReadOptions, overrides: Yaml
) -> Description:
    """Work out which columns are the samples, their classes and their parts.

    `overrides` are the keys that --set gives the source, which are left as they are.
    """
    tables = [table for table, _ in chosen]
    frames = [_with_header(table, overrides) for table in tables]
    cells = pd.concat(frames, ignore_index=True).fillna("")
    origins = (
        pd.Series([table.name for table in tables])
        .repeat(list(map(len, frames)))
        .reset_index(drop=True)
    )
    part_field = find_part_field(cells, options.part)
    free = cells.drop(columns=taken_fields(options, part_field, cells))
    embedded = [column_key(name) for name in describe_columns(tables[0].path).embedded]
    is_described = bool(embedded or _CONTENT_KEYS & overrides.keys() or "values" in cells)
    shared = [name for name in free if all(name in frame for frame in frames)]
    text = None if is_described else _choose_text(free[shared], options.label)

    free = free.drop(columns=[*embedded, *filter(None, [text])], errors="ignore")
    label = _only_in_training(chosen, frames, free) or choose_label(free, None)
    domain = choose_domain(free, None, label)
    roles = {"domain": ONE_DOMAIN, "group": []} | role_settings(
        options, cells, part_field, label, domain
    )
    content: Yaml = {}
    if text:
        content = (
            {"columns": {"text": text}} if text != first_column(SYNONYMS["text"], cells) else {}
        )
    elif not is_described:
        used = " ".join(str(roles[key]) for key in ("class", "domain", "group"))
        candidates = free[[name for name in shared if name in free and f"{{{name}}}" not in used]]
        labels = cells[label] if label else pd.Series("", cells.index)
        content = _choose_values(candidates, labels, origins, roles.get("not_group", ()))
        if not content:
            raise InputError(
                f"{tables[0].path}: expected a column of text, numbers or files that are there, "
                f"found {format_list(cells, 8)}. Name a column of files with --path, or of text "
                "with --set columns.text=COLUMN."
            )

    id_column, ids_restart = _choose_id(frames, cells, origins)
    sources = []
    for (table, part), frame in zip(chosen, frames, strict=True):
        source: Yaml = {"table": table.name, **content, **roles}
        if not table.has_header:
            source["header"] = list(frame)
        source["id"] = (
            (f"{table.name}#" if ids_restart else "") + f"{{{id_column}}}" if id_column else ""
        )
        if not part_field or part_field.name not in frame:
            source["split"] = part or ""
        source = _without_absent_columns(source, frame)
        if "columns" in overrides and not options.label:
            # The user's own names decide the roles, as they do in a project.
            source = {
                key: value
                for key, value in source.items()
                if key not in overrides["columns"] or (key == "split" and not part_field)
            }
        sources.append(source | overrides)
    return Description(sources, cells, list(cells))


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
    return withheld[0] if FieldProfile(free[withheld[0]]).n_sets <= _MAX_KINDS else None


def _choose_text(cells: pd.DataFrame, label: str | None) -> str | None:
    """Return the column of text that is the sample, or None if the rows are numbers."""
    if usual := first_column(SYNONYMS["text"], cells):
        return usual
    numeric = [name for name in cells if _is_numeric(cells[name][:200])]
    words = cells.drop(columns=[*numeric, column_key(label or "")], errors="ignore")
    profiles = {name: FieldProfile(values) for name, values in words.items()}
    varied = [
        name
        for name, field in profiles.items()
        if 3 * field.n_sets > len(cells) and not field.is_time
    ]
    sentences = [name for name in varied if profiles[name].words_per_value >= _SENTENCE_WORDS]
    if not sentences and len(numeric) > 2:
        return None
    # Single words, such as molecules, are text too, unless they are ids or the names of files.
    strings = [
        name
        for name in varied
        if name not in (*SYNONYMS["id"], *SYNONYMS["path"])
        and hint_of(name) not in (Hint.PERSON, Hint.THING)
        and without_suffix(profiles[name].distinct[0]) == profiles[name].distinct[0]
        and (profiles[name].words_per_value > 1.5 or len(numeric) < 2)
    ]
    return max(
        sentences or strings, key=lambda name: _distinct_length(profiles[name]), default=None
    )


def _distinct_length(field: FieldProfile) -> tuple[float, int]:
    return round(field.n_sets / len(field.values), 1), sum(map(len, field.distinct))


def _is_numeric(values: pd.Series) -> bool:
    distinct = pd.Series(values.unique(), dtype=object)
    return bool(distinct.str.fullmatch(_NUMBER_OR_BLANK).all() and (distinct != "").any())


def _choose_values(
    cells: pd.DataFrame, labels: pd.Series, origins: pd.Series, not_groups: Sequence[str]
) -> Yaml:
    """Return the columns of numbers and of kinds that make up a sample. Ids are neither."""
    roles = judge_fields(
        cells, None, KnownRoles(labels, (), (), origins), dict.fromkeys(not_groups, "attribute")
    )
    apart = {field.name for field in roles if field.role in ("group", "unknown", "time")}
    apart |= {
        name
        for name in cells
        if name in SYNONYMS["id"] or _numbers_the_rows(name, cells[name], origins)
    }
    usable = [name for name in cells if name not in apart]
    values = [name for name in usable if _is_numeric(cells[name])]
    kinds = {
        name: sorted({name_key(kind): kind for kind in cells[name].unique() if kind}.values())
        for name in usable
        if name not in values and cells[name].nunique() <= min(_MAX_KINDS, len(cells) / 2)
    }
    if not values:
        return {}
    return {"values": values, "categories": kinds} if kinds else {"values": values}


def _numbers_the_rows(name: str, values: pd.Series, origins: pd.Series) -> bool:
    """Say whether a column is an index: whole numbers, each once in its table, with few gaps."""
    field = FieldProfile(values)
    numbers = field.integers
    if (
        numbers is None
        or field.n_sets < MANY_SETS
        or not field.is_unique_within(FieldProfile(origins))
    ):
        return False
    return hint_of(name) is Hint.THING or int(numbers.max() - numbers.min()) < 2 * len(values)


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
