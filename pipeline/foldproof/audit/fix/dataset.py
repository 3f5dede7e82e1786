"""Write the whole fixed dataset into a folder, in the form of the original."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from posixpath import basename, dirname, join

from foldproof.audit.fix.errors import CannotMoveError
from foldproof.audit.fix.files import Placement, place_files, write_files
from foldproof.audit.fix.formats import Row, TableFile
from foldproof.audit.fix.moves import Moves
from foldproof.audit.fix.routing import Router
from foldproof.audit.fix.table_rows import SampleTable, find_families
from foldproof.audit.fix.yolo import repoint_yolo_files
from foldproof.data.fields.hints import part_named
from foldproof.data.layouts.path_fields import file_stem
from foldproof.data.readers.ids import ARRAY_SUFFIXES, suffix_of
from foldproof.data.reading.options import NONE, ReadOptions
from foldproof.data.reading.reader import Reading
from foldproof.utils.errors import InputError
from foldproof.utils.files import write_text
from foldproof.utils.parts import PARTS, Part

_ARRAY_SUFFIXES = (*ARRAY_SUFFIXES, ".pkl", ".mat")


@dataclass
class FixedDataset:
    """What the fixed dataset holds. Its paths start at its own folder."""

    placement: Placement
    # The tables that are written anew, each in the format of one of the user's.
    tables: dict[str, tuple[TableFile, list[Row]]] = field(default_factory=dict)
    # The lists of a new split, with their lines.
    lists: dict[str, list[str]] = field(default_factory=dict)
    # The user's tables that were divided into parts.
    divided: set[str] = field(default_factory=set)
    # The tables or lists of a new split.
    new_parts: dict[Part, list[str]] = field(default_factory=dict)


def arrange_dataset(reading: Reading, moves: Moves, out: Path) -> FixedDataset:
    """Decide what becomes of each file and row, or raise if the form cannot express `moves`."""
    if moves.moved() and "=" in (reading.options.part or ""):
        raise CannotMoveError(f"--part {reading.options.part} makes the part a fact of each sample")
    dataset = FixedDataset(place_files(reading, moves))
    placement = dataset.placement
    families = find_families(reading, placement, moves)
    if not moves.old:
        _add_split(dataset, [table for family in families for table in family], reading, moves)
        return dataset

    unstated = {id_ for id_ in moves.moved() if not placement.moves_of(id_)}
    for family in families:
        router = Router(family, reading, placement, moves, out)
        for table, rows in router.route().items():
            if rows != [Row(table.file, position, {}) for position in range(len(table.samples))]:
                dataset.tables[table.table.name] = table.file, rows
        unstated -= router.restated
    if unstated:
        raise CannotMoveError(
            f"no folder, list or cell that could be changed gives {min(unstated)} its part, which "
            f"comes from {reading.split.description}"
        )
    _require_no_arrays_in_step(dataset, reading)
    return dataset


def _require_no_arrays_in_step(dataset: FixedDataset, reading: Reading) -> None:
    """Raise if a file such as y_train.npy may follow the order of a table that changes."""
    changed = {(dirname(name), part_named(basename(name))) for name in dataset.tables}
    for path in reading.raw.files:
        part = suffix_of(path) in _ARRAY_SUFFIXES and part_named(basename(path))
        if part and (dirname(path), part) in changed:
            raise InputError(
                f"{reading.raw.root / path}: expected only tables beside the table of the {part} "
                "part, found an array, which would fall out of step with it. Save it as CSV. If "
                f"it is unrelated, leave it as it is with --ignore {shlex.quote(path)}."
            )


def _add_split(
    dataset: FixedDataset, tables: Sequence[SampleTable], reading: Reading, moves: Moves
) -> None:
    """State a new split: by dividing the samples' table, or else in folders, or else in lists."""
    placement, options = dataset.placement, reading.options
    parts = [part for part in PARTS if part in moves.new.values()]
    is_told = options.names_layout or bool(options.part)
    complete = [
        table
        for table in tables
        if table.table.names_files
        and table.ids >= moves.new.keys()
        and all(len(ids) == 1 for ids in table.samples)
    ]
    if not placement.files:
        _divide(dataset, tables, parts, reading, moves)
    elif complete and (reading.location.table or not is_told):
        largest = max(complete, key=lambda table: table.table.cells.size)
        in_step = [t for t in tables if t.is_parallel and t.samples[-1:] == largest.samples[-1:]]
        _divide(dataset, [largest, *in_step], parts, reading, moves)
    elif not tables and not is_told:
        placement.moved = {
            path: join(part, path)
            for id_, part in moves.new.items()
            for path in placement.files[id_]
        }
    else:
        for part, name in zip(parts, _free_names("", ".txt", parts, reading), strict=True):
            ids = (id_ for id_, own in moves.new.items() if own == part)
            dataset.lists[name] = sorted(placement.files[id_][0] for id_ in ids)
            dataset.new_parts[part] = [name]


def _divide(
    dataset: FixedDataset,
    tables: Sequence[SampleTable],
    parts: Sequence[Part],
    reading: Reading,
    moves: Moves,
) -> None:
    """Replace each table by one for each part."""
    for table in tables:
        name = table.table.name
        prefix = f"{file_stem(basename(name))}-" if len(tables) > 1 else ""
        names = _free_names(dirname(name), suffix_of(name), parts, reading, prefix)
        dataset.divided.add(name)
        for part, new_name in zip(parts, names, strict=True):
            rows = [
                Row(table.file, position, {})
                for position, ids in enumerate(table.samples)
                if ids and moves.new.get(ids[0]) == part
            ]
            if rows:
                has_unseen_header = table.is_parallel and not table.samples[0]
                header = [Row(table.file, 0, {})] if has_unseen_header else []
                dataset.tables[new_name] = table.file, header + rows
            if rows and not table.is_parallel:
                dataset.new_parts.setdefault(part, []).append(new_name)


def _free_names(
    folder: str, suffix: str, parts: Sequence[Part], reading: Reading, prefix: str = ""
) -> list[str]:
    """Return names such as train.csv that no file of the data has."""
    taken = {*reading.raw.files, *reading.files.ignored}
    while not taken.isdisjoint(names := [join(folder, prefix + part + suffix) for part in parts]):
        prefix += "new-"
    return names


def write_dataset(
    dataset: FixedDataset, reading: Reading, moves: Moves, staging: Path, out: Path
) -> None:
    """Write the dataset into `staging`, which is going to be renamed to `out`."""
    root, options = reading.raw.root, reading.options
    replaced = dataset.tables.keys() | dataset.divided | {table.name for table in reading.tables}
    own_tables = {path.resolve() for path in (options.groups, options.pairs) if path}
    # If the data is a table, an earlier output may lie beside it.
    earlier = f"{out.relative_to(root).as_posix()}/" if out.is_relative_to(root) else "/"
    companions = {path for paths in dataset.placement.files.values() for path in paths}
    paths = [
        path
        for path in (*reading.raw.files, *reading.files.ignored)
        if (path in companions or path not in replaced)
        and not path.startswith(earlier)
        and not (own_tables and (root / path).resolve() in own_tables)
    ]
    write_files(reading, dataset.placement, paths, staging)
    for table in reading.tables:
        is_replaced = table.name in dataset.tables or table.name in dataset.divided
        if not is_replaced and table.name not in companions:
            table.path.copy(_with_folder(staging / table.name))
    for name, (file, rows) in dataset.tables.items():
        file.write(rows, _with_folder(staging / name))
    for name, lines in dataset.lists.items():
        write_text(staging / name, "".join(f"{line}\n" for line in lines))
    repoint_yolo_files(reading, dataset.placement, moves.new, staging, out)


def _with_folder(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def how_to_read(dataset: FixedDataset, reading: Reading, folder: Path) -> tuple[Path, ReadOptions]:
    """Return the path and the options that read the fixed dataset in `folder` as the original was.

    They leave out the tables of --groups and --pairs, which are written later.
    """
    name_by_path = {table.path: table.name for table in reading.tables}

    def follow(path: Path) -> Path:
        return folder / (name_by_path.get(path) or path.relative_to(reading.raw.root))

    options = replace(reading.options, groups=None, pairs=None)
    parts = {part: list(map(follow, paths)) for part, paths in options.parts.items()}
    if dataset.new_parts and (options.part or options.names_layout or len(dataset.divided) > 1):
        parts = {part: [folder / name for name in own] for part, own in dataset.new_parts.items()}
    options = replace(options, parts=parts, part=None if options.part == NONE else options.part)
    table = reading.location.table
    is_still_a_table = table and name_by_path[table] not in dataset.divided
    return follow(table) if table and is_still_a_table else folder, options
