"""Decide which rows each table keeps, loses and gains, and which of their cells change."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from foldproof.audit.fix.errors import CannotMoveError
from foldproof.audit.fix.files import Placement
from foldproof.audit.fix.formats import Row
from foldproof.audit.fix.moves import Moves
from foldproof.audit.fix.table_rows import SampleTable
from foldproof.data.readers.ids import without_suffix
from foldproof.data.reading.part_fields import PartField, find_part_column
from foldproof.data.reading.reader import Reading


class Router:
    """Sends the rows of one family of tables to the tables of their samples' new parts."""

    def __init__(
        self,
        family: Sequence[SampleTable],
        reading: Reading,
        placement: Placement,
        moves: Moves,
        out: Path,
    ) -> None:
        self._family, self._placement, self._moves = family, placement, moves
        self._root, self._out = reading.raw.root, out
        self._part_field = _find_part_column(family, reading) if moves.old else None
        # The samples whose new part some row states.
        self.restated: set[str] = set()
        # Samples that rows of some table name in a further column only, such as `made_from`.
        self._only_cited = {id_ for table in family for id_ in table.ids - table.first_ids}
        self._seen: set[tuple[object, ...]] = set()
        self._donors: dict[Hashable, object] = {}
        self._gained: dict[SampleTable, list[Row]] = defaultdict(list)

    def route(self) -> dict[SampleTable, list[Row]]:
        """Return the rows of each table."""
        self._require_rows_for_arrivals()
        kept = {
            table: [row for at in range(len(table.samples)) if (row := self._route(table, at))]
            for table in self._family
        }
        return {table: rows + self._gained[table] for table, rows in kept.items()}

    def _require_rows_for_arrivals(self) -> None:
        """Raise if a part that is listed in full gains samples from a part that has no list."""
        moves = self._moves
        listed = {part for table in self._family for part in table.parts}
        if not listed:
            return
        ids = set[str]().union(*(table.ids for table in self._family))
        incomplete = {part for id_ in moves.old.keys() - ids for part in moves.old[id_]}
        for id_ in sorted(moves.moved() - ids):
            part = moves.new[id_]
            if part in listed - incomplete and listed.isdisjoint(moves.old[id_]):
                name = next(table.table.name for table in self._family if part in table.parts)
                raise CannotMoveError(f"the {min(moves.old[id_])} part has no table like {name}")

    def _route(self, table: SampleTable, position: int) -> Row | None:
        """Return a row if it stays in its table. If it leaves for others, hand it to those."""
        moves, ids = self._moves, table.samples[position]
        remaining = [id_ for id_ in ids if not moves.is_dropped(id_)]
        # A pair needs both of its samples, but a patient's row serves while any is left.
        if len(remaining) < len(ids) and (table.table.names_files or not remaining):
            return None
        cells = table.file.cells(position)
        row = Row(table.file, position, self._new_paths(table, cells, remaining))

        field = self._part_field
        stated = field.part_by_value.get(cells.get(field.name, "")) if field else None
        own_parts = {stated} if stated else table.parts
        old_parts = {part for id_ in remaining for part in moves.old.get(id_, ())}
        # The row says nothing about parts, or belongs to another split than the audited one.
        if own_parts.isdisjoint(old_parts):
            return row
        new_parts = {moves.new[id_] for id_ in remaining if id_ in moves.new}
        if len(new_parts) > 1:
            if new_parts <= own_parts or new_parts == old_parts:
                return row
            raise CannotMoveError(f"the samples of one row of {table.table.name} would be parted")
        [part] = new_parts
        if part in own_parts:
            return row if self._is_first(table, row, ids, part) else None
        if len(ids) == 1 and part in moves.old[ids[0]] and ids[0] not in self._only_cited:
            # It was listed twice, and its other row stays.
            return None

        self.restated.update(remaining)
        if field and stated:
            row = row._replace(changes={**row.changes, field.name: _spell(field, part, table)})
        if not table.parts or part in table.parts:
            is_first = self._donors.setdefault((table, ids), stated) == stated
            return row if is_first and self._is_first(table, row, ids, part) else None
        self._hand_over(table, row, ids, part)
        return None

    def _is_first(self, table: SampleTable, row: Row, ids: tuple[str, ...], part: str) -> bool:
        """Say whether no row has said the same already. Other rows of a sample are its boxes."""
        # A pair that is listed twice is no fault.
        if len(ids) > 1:
            return True
        cells = row.cells | dict(row.changes)
        for column in table.table.keys[:1]:
            del cells[column]
        key = (table.parts, part, ids, *cells.values())
        is_first = key not in self._seen
        self._seen.add(key)
        return is_first

    def _hand_over(self, table: SampleTable, row: Row, ids: tuple[str, ...], part: str) -> None:
        # Of several shards of one part, the last takes the row.
        receivers = {other.parts: other for other in self._family if part in other.parts}
        if not receivers and table.table.cells.shape[1] > 1:
            raise CannotMoveError(f"the {part} part has no table like {table.table.name}")
        for other in receivers.values():
            is_only_donor = self._donors.setdefault((other, ids), table) is table
            if not is_only_donor or (other.ids if len(ids) > 1 else other.first_ids).issuperset(
                ids
            ):
                continue
            if type(other.file) is not type(table.file) or other.file.form != table.file.form:
                raise CannotMoveError(
                    f"{table.table.name} and {other.table.name} differ in their format, their "
                    "columns or their categories"
                )
            if self._is_first(other, row, ids, part):
                self._gained[other].append(row)

    def _new_paths(
        self, table: SampleTable, cells: Mapping[str, str], ids: Sequence[str]
    ) -> dict[str, str]:
        """Return the cells that name a file that has moved, as they must now be written."""
        moved = {old: new for id_ in ids for old, new in self._placement.moves_of(id_).items()}
        changes = {}
        for column, cell in cells.items() if moved else ():
            # Outside the key, a bare 7 is a label and not the file 7.png.
            is_file = column in table.table.keys or without_suffix(cell) != cell
            # An address such as COCO's coco_url says where the file came from, which stays true.
            if is_file and ("://" not in cell or column == table.table.keys[0]):
                new_cell = follow_file(cell, moved)
                if new_cell != cell:
                    changes[column] = re.sub(
                        f"^{re.escape(str(self._root))}(?=/)", lambda _: str(self._out), new_cell
                    )
        return changes


def follow_file(cell: str, moved: Mapping[str, str]) -> str:
    """Return a path as it reads after its file has moved, with the same start and the same suffix.

    >>> follow_file("/data/train/7", {"train/7.png": "test/7b.png"})
    '/data/test/7b'
    """
    separator = "\\" if "\\" in cell else "/"
    stem = without_suffix(cell)
    names = stem.split(separator)

    def count_shared(path: str) -> int:
        pairs = zip(reversed(names), reversed(without_suffix(path).split("/")), strict=False)
        is_equal = [own.casefold() == other.casefold() for own, other in pairs]
        return [*is_equal, False].index(False)

    old = max(moved, key=count_shared)
    n_shared = count_shared(old)
    if not n_shared:
        return cell
    old_names, new_names = (without_suffix(path).split("/") for path in (old, moved[old]))
    if n_shared < len(old_names):
        old_names, new_names = old_names[-n_shared:], new_names[-n_shared:]
    if new_names == old_names:
        return cell
    return separator.join([*names[:-n_shared], *new_names]) + cell.removeprefix(stem)


def _find_part_column(family: Sequence[SampleTable], reading: Reading) -> PartField | None:
    cells = pd.concat([table.table.cells for table in family], ignore_index=True).fillna("")
    return find_part_column(cells, reading.options.part)


def _spell(field: PartField, part: str, table: SampleTable) -> str:
    """Return what the column of parts calls `part`."""
    for value, own in field.part_by_value.items():
        if own == part:
            return value
    raise CannotMoveError(f"`{field.name}` of {table.table.name} has no value for {part}")
