"""Recognise the samples of the original in the fixed dataset, where their ids may differ."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from foldproof.audit.fix.dataset import FixedDataset
from foldproof.audit.fix.destination import NOTES_FOLDER
from foldproof.audit.fix.formats import Row, open_table
from foldproof.audit.fix.moves import sample_paths
from foldproof.data.readers.any_table import read_any_table
from foldproof.data.readers.ids import IdFinder
from foldproof.data.readers.tables import SYNONYMS, first_column
from foldproof.data.reading.location import absolute
from foldproof.data.reading.options import ReadOptions
from foldproof.data.reading.reader import Reading
from foldproof.data.reading.side_tables import SideTable


def match_ids(dataset: FixedDataset, original: Reading, fixed: Reading) -> dict[str, str]:
    """Return the id in the `fixed` dataset of each sample of the `original` that is in it."""
    moved = dataset.placement.moved
    id_by_path = {path: id_ for id_, path in sample_paths(fixed).items()}
    new_ids = {
        id_: id_by_path[moved.get(path, path)]
        for id_, path in sample_paths(original).items()
        if moved.get(path, path) in id_by_path and path not in dataset.placement.dropped
    }
    old_rows = {table.name: _ids_by_row(original, table) for table in original.tables}
    for table in fixed.tables:
        old_ids = old_rows.get(table.name, [])
        if table.name in dataset.tables:
            _, rows = dataset.tables[table.name]
            old_ids = [old_rows[row.source.table.name][row.position] for row in rows]
        pairs = zip(old_ids, _ids_by_row(fixed, table), strict=False)
        new_ids |= {old: new for old, new in pairs if old and new}
    return new_ids


def _ids_by_row(reading: Reading, table: SideTable) -> list[str | None]:
    """Return the sample that each row holds, or None for a row that only names one."""
    ids = {} if table.keys else reading.samples_in(table).to_dict()
    return [ids.get(line) for line in table.cells.index]


def write_own_tables(
    original: Reading, new_ids: Mapping[str, str], options: ReadOptions, folder: Path
) -> ReadOptions:
    """Write the tables of --groups and --pairs for the new ids, and return `options` with them."""
    samples = original.labels.samples
    finder = IdFinder(zip(samples.sample_id, samples.rel_path, strict=True))
    root = original.raw.root

    def follow(path: Path | None) -> Path | None:
        if path is None:
            return None
        path = absolute(path)
        target = folder / (path.relative_to(root) if path.is_relative_to(root) else path.name)
        if target.exists():
            target = folder / NOTES_FOLDER / path.name
        target.parent.mkdir(parents=True, exist_ok=True)
        _follow_ids(path, finder, new_ids, target)
        return target

    given = original.options
    return replace(options, groups=follow(given.groups), pairs=follow(given.pairs))


def _follow_ids(path: Path, finder: IdFinder, new_ids: Mapping[str, str], target: Path) -> None:
    """Write a table without the rows of dropped samples, and with the new ids of the others."""
    file = open_table(SideTable(path.name, path, *read_any_table(path)))
    cells = file.table.cells
    key = first_column((*SYNONYMS["id"], *SYNONYMS["path"]), cells)
    columns = ["a", "b"] if "verdict" in cells else [key or cells.columns[0]]
    rows = []
    for position, written in enumerate(cells[columns].to_numpy().tolist()):
        ids = [next(iter(finder.find(cell) or finder.find(cell[1:])), "") for cell in written]
        if all(id_ in new_ids for id_ in ids):
            changes = {
                column: new_ids[id_]
                for column, id_ in zip(columns, ids, strict=True)
                if new_ids[id_] != id_
            }
            rows.append(Row(file, position, changes))
    file.write(rows, target)
