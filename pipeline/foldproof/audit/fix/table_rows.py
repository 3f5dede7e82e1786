"""Find the samples of each row of the user's tables, and the parts that each table stands for."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from posixpath import basename

import pandas as pd

from foldproof.audit.fix.files import Placement
from foldproof.audit.fix.folders import enclosing_folder
from foldproof.audit.fix.formats import TableFile, open_table
from foldproof.audit.fix.moves import Moves, sample_paths
from foldproof.data.layouts.joins import JoinedColumns, join_keys, match_rows
from foldproof.data.readers.ids import IdFinder
from foldproof.data.readers.lists import read_list
from foldproof.data.reading.parallel_tables import find_parallel_tables
from foldproof.data.reading.reader import Reading
from foldproof.data.reading.side_tables import SideTable
from foldproof.data.reading.split_sources import parts_of_tables, scheme_of
from foldproof.utils.errors import InputError
from foldproof.utils.parts import PARTS


@dataclass(eq=False)
class SampleTable:
    """A table that holds samples or says something about them."""

    table: SideTable
    # For each row: the one sample that it is about, or a pair, or all those of a patient.
    samples: list[tuple[str, ...]]
    # The parts whose samples it lists, or none if it is about all of them.
    parts: frozenset[str] = frozenset()
    # Whether it names no sample, and only follows the order of another table.
    is_parallel: bool = False

    @cached_property
    def file(self) -> TableFile:
        return open_table(self.table)

    @cached_property
    def ids(self) -> set[str]:
        return {id_ for ids in self.samples for id_ in ids}

    @cached_property
    def first_ids(self) -> set[str]:
        return {ids[0] for ids in self.samples if ids}


def find_families(reading: Reading, placement: Placement, moves: Moves) -> list[list[SampleTable]]:
    """Return the tables in families that exchange rows, such as train.txt and trainval.txt."""
    companions = {path for paths in placement.files.values() for path in paths}
    samples = reading.labels.samples
    finder = IdFinder(zip(samples.sample_id, samples.rel_path, strict=True))
    given = _given_parts(reading)
    tables = [
        SampleTable(table, _samples_of(table, reading, finder, table.name in given))
        for table in reading.tables
        if table.name not in companions
    ]
    others = [table.table for table in tables if not table.ids]
    tables = [table for table in tables if table.ids]
    tables += _follow_by_position(tables, others)

    schemes = defaultdict(list)
    for table in tables:
        folder = enclosing_folder(table.table.name, placement.folders)
        name = (
            table.table.name.replace(basename(folder), "train", 1) if folder else table.table.name
        )
        schemes[scheme_of(name)].append(table)
    members = {part: {id_ for id_, own in moves.old.items() if part in own} for part in PARTS}
    for scheme in schemes.values():
        named = dict(parts_of_tables([table.table.name for table in scheme]))
        for table in scheme:
            name = table.table.name
            part = named.get(name) or placement.folders.get(
                enclosing_folder(name, placement.folders)
            )
            if name in given:
                table.parts = frozenset(given[name])
            elif part and moves.old:
                whole = (other for other, ids in members.items() if ids and ids <= table.ids)
                table.parts = frozenset({part, *whole})
    return _join_given(schemes.values(), given)


def _follow_by_position(tables: list[SampleTable], others: list[SideTable]) -> list[SampleTable]:
    """Give the rows of y_train.csv the samples of X_train.csv, so that the two stay in step."""
    samples_by_name = {table.table.name: table.samples for table in tables}
    parallel = []
    for other, partner in find_parallel_tables([table.table for table in tables], others):
        samples = samples_by_name[partner.name]
        if len(other.cells) > len(samples) and not other.has_header:
            samples = [(), *samples]
        if len(other.cells) != len(samples):
            raise InputError(
                f"{other.path}: expected a row for each of the {len(partner.cells):,} rows of "
                f"{partner.name}, found {len(other.cells):,}. Give both a header, or neither. If "
                f"they are unrelated, leave it as it is with --ignore {shlex.quote(other.name)}."
            )
        parallel.append(SampleTable(other, samples, is_parallel=True))
    return parallel


def _join_given(
    schemes: Collection[list[SampleTable]], given: Mapping[str, set[str]]
) -> list[list[SampleTable]]:
    """Join the tables that state the split under names that are not alike, as a.csv and b.csv."""
    families, joined = [], []
    for scheme in schemes:
        parts = {part for table in scheme for part in given.get(table.table.name, ())}
        if len(parts) == 1:
            joined += scheme
        else:
            families.append(scheme)
    return [*families, joined] if joined else families


def _given_parts(reading: Reading) -> dict[str, set[str]]:
    """Return the parts of each table from which the audit read the split."""
    parts = defaultdict(set)
    name_by_path = {table.path: table.name for table in reading.tables}
    for part, locations in reading.split.locations.items():
        for location in name_by_path.keys() & locations:
            parts[name_by_path[location]].add(str(part))
    for source in reading.description.sources:
        if "table" in source and source.get("split") in reading.split.parts:
            parts[source["table"]].add(source["split"])
    return dict(parts)


def _samples_of(
    table: SideTable, reading: Reading, finder: IdFinder, is_given: bool
) -> list[tuple[str, ...]]:
    if table.names_files:
        columns = [match_rows(table.cells, key, table.name, finder) for key in table.keys]
        rows = [tuple(dict.fromkeys(filter(None, ids))) for ids in zip(*columns, strict=True)]
    elif table.keys:
        return list(_samples_by_field(table, reading))
    else:
        ids = reading.samples_in(table).to_dict()
        rows = [(ids[line],) if line in ids else () for line in table.cells.index]
    if is_given and not any(rows):
        listed = read_list(table.path, finder)
        ids = dict(zip(listed.lines, listed.ids, strict=True))
        rows = [(ids[line],) if line in ids else () for line in table.cells.index]
    return rows


def _samples_by_field(table: SideTable, reading: Reading) -> Iterator[tuple[str, ...]]:
    """Yield the samples of each row of a table that is keyed by a field, such as the patient."""
    paths = sample_paths(reading)
    joined = JoinedColumns(list(paths.values()), reading.settings.used_sources[0].path_reader())
    for other in reading.tables:
        if other.names_files:
            joined.add(other.cells, other.name, other.keys[0], other.matches)
    for other in reading.tables:
        if other is table:
            break
        if other.keys and not other.names_files:
            joined.add(other.cells, other.name, other.keys[0], other.matches)
    keys = join_keys(joined.field(table.matches)).to_numpy()
    by_key = pd.Series(list(paths)).groupby(keys).agg(tuple).drop("", errors="ignore").to_dict()
    for key in join_keys(table.cells[table.keys[0]]):
        yield by_key.get(key, ())
