"""Put each sample in the parts that the user's folders, lists or tables give it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from posixpath import dirname

import pandas as pd

from foldproof.data.layouts.joins import find_loosely, match_rows
from foldproof.data.modalities.signal.settings import WINDOW_NUMBER
from foldproof.data.readers.ids import IdFinder, normalize_unicode
from foldproof.data.readers.lists import read_list
from foldproof.data.reading.part_fields import find_part_field
from foldproof.data.reading.side_tables import SideTable
from foldproof.data.reading.split_sources import SplitSource
from foldproof.utils.parts import PART_NAMES, PARTS, Part


@dataclass
class GivenSplit:
    """The user's split. A sample may be in several parts, twice in one, or in none."""

    description: str = ""
    parts: dict[Part, list[str]] = field(default_factory=dict)
    # Listed names that fit no sample, and those that fit several.
    missing: list[str] = field(default_factory=list)
    ambiguous: list[str] = field(default_factory=list)
    # The folders, lists and tables that state it.
    locations: dict[Part, list[Path]] = field(default_factory=dict)
    # Whether the user named the parts, and so left out the other samples on purpose.
    is_explicit: bool = False
    # Other splits that the data states, and whether each tests on what this one trains on.
    rivals: list[tuple[SplitSource, bool]] = field(default_factory=list)

    @classmethod
    def of(cls, description: str, part_by_id: Mapping[str, str]) -> GivenSplit:
        """Build the split in which each sample has the one part that `part_by_id` gives it."""
        parts = {part: [id_ for id_, own in part_by_id.items() if own == part] for part in PARTS}
        return cls(description, {part: ids for part, ids in parts.items() if ids})

    @property
    def scored_part(self) -> Part:
        """The part whose score is reported: the test part, or without one the validation part."""
        return "test" if self.parts.get("test") or not self.parts.get("val") else "val"

    def parts_by_id(self) -> dict[str, set[Part]]:
        by_id = defaultdict(set)
        for part, ids in self.parts.items():
            for sample_id in ids:
                by_id[sample_id].add(part)
        return dict(by_id)

    def with_windows(self, ids: Iterable[str]) -> GivenSplit:
        """Return the split with each recording replaced by its windows, where `ids` has those."""
        windows = defaultdict(list)
        assigned = self.parts_by_id()
        for sample_id in ids:
            recording = sample_id if sample_id in assigned else WINDOW_NUMBER.sub("", sample_id)
            windows[recording].append(sample_id)
        parts = {part: [w for id_ in own for w in windows[id_]] for part, own in self.parts.items()}
        return replace(self, parts=parts)

    def fill_in(self, other: GivenSplit, parts: Iterable[Part] = PARTS) -> bool:
        """Give the samples that have no part yet their `parts` in `other`. Say if any had one."""
        assigned = self.parts_by_id()
        added = {
            part: [id_ for id_ in other.parts.get(part, ()) if id_ not in assigned]
            for part in parts
        }
        for part, ids in added.items():
            if ids:
                self.parts[part] = [*self.parts.get(part, ()), *ids]
                self.locations.setdefault(part, []).extend(other.locations.get(part, ()))
        is_used = any(added.values())
        if is_used:
            self.description = ", and ".join(filter(None, (self.description, other.description)))
            self.missing += other.missing
            self.ambiguous += other.ambiguous
        return is_used

    def disagreements(self, other: GivenSplit) -> set[frozenset[Part]]:
        """Return the pairs of parts between which some sample lies differently in `other`."""
        own = self.parts_by_id()
        return {
            frozenset((part, own_part))
            for part, ids in other.parts.items()
            for sample_id in ids
            if part not in own.get(sample_id, (part,))
            for own_part in own[sample_id]
        }


class SplitReader:
    """Looks up which samples a folder, a list or a table holds."""

    def __init__(
        self,
        root: Path,
        samples: pd.DataFrame,
        tables: Iterable[SideTable],
        part_option: str | None = None,
    ) -> None:
        self._root = root
        self._path_by_id = dict(zip(samples.sample_id, samples.rel_path, strict=True))
        self._default_parts = dict(zip(samples.sample_id, samples.split, strict=True))
        self._tables = {table.path: table for table in tables}
        self._part_option = part_option

    @cached_property
    def finder(self) -> IdFinder:
        return IdFinder(self._path_by_id.items())

    def read(self, source: SplitSource) -> GivenSplit:
        split = GivenSplit(source.description)
        for part, locations in source.locations.items():
            split.parts[part] = []
            split.locations[part] = list(locations)
            for location in locations:
                table = self._tables.get(location)
                ids = self._stored_in(location, table)
                if ids or location.is_dir():
                    split.parts[part] += ids
                elif (
                    table and table.names_files and (table.has_header or table.keys != ["column1"])
                ):
                    self._add_table(split, part, table)
                else:
                    self._add_list(split, part, location)
        return split

    def read_folders(self, source: SplitSource) -> GivenSplit:
        """Read a split in which the innermost folder of a part decides for each sample."""
        part_by_folder = {
            os.path.relpath(folder, self._root): part
            for part, folders in source.locations.items()
            for folder in folders
        }

        @cache
        def part_of(folder: str) -> str:
            return part_by_folder.get(folder) or (part_of(dirname(folder)) if folder else "")

        parts = {id_: part_of(dirname(path)) for id_, path in self._path_by_id.items()}
        locations = {part: list(folders) for part, folders in source.locations.items()}
        return replace(GivenSplit.of(source.description, parts), locations=locations)

    def _stored_in(self, location: Path, table: SideTable | None) -> list[str]:
        """Return the samples that lie below a folder, or that are the rows of a table."""
        name = table.name if table else os.path.relpath(location, self._root)
        prefix = "" if location == self._root else normalize_unicode(f"{name}/")
        return [
            sample_id
            for sample_id, path in self._path_by_id.items()
            if normalize_unicode(f"{path}/").startswith(prefix)
        ]

    def rows_of_part(self, table: SideTable, part: Part) -> pd.DataFrame:
        """Return the rows that belong to `part`, or all of them if none says that it does."""
        cells = table.cells
        option = self._part_option
        is_here = option and option.partition("=")[0].casefold() in map(str.casefold, cells)
        if part_field := find_part_field(cells, option if is_here else None):
            parts = cells[part_field.name].map(part_field.part_by_value)
        else:
            parts = cells.get("split", pd.Series("", cells.index)).str.lower().map(PART_NAMES)
        return cells[parts == part] if (parts == part).any() else cells

    def _add_table(self, split: GivenSplit, part: Part, table: SideTable) -> None:
        rows = self.rows_of_part(table, part)
        for column in table.keys:
            ids = match_rows(rows, column, table.name, self.finder)
            # A sample has a row for each of its boxes, but a row that is repeated counts twice.
            is_further_row = ids.duplicated() & (~rows.duplicated() | (len(table.keys) > 1))
            listed = set(split.parts[part]) if len(table.keys) > 1 else set()
            split.parts[part] += [id_ for id_ in ids[~is_further_row] if id_ and id_ not in listed]
            for name in filter(None, rows[column][ids == ""].unique()):
                self._add_unmatched(split, part, name, bool(find_loosely(name, self.finder)))

    def _add_list(self, split: GivenSplit, part: Part, path: Path) -> None:
        listed = read_list(path, self.finder, part)
        split.parts[part] += listed.ids
        for names, is_ambiguous in ((listed.missing, False), (listed.ambiguous, True)):
            for name in names.values():
                self._add_unmatched(split, part, name, is_ambiguous)

    def _add_unmatched(self, split: GivenSplit, part: Part, name: str, is_ambiguous: bool) -> None:
        # A bare name in test.txt means the file in test/, even if train/ has one of that name.
        candidates = self.finder.find(name) if is_ambiguous else []
        ids = [id_ for id_ in candidates if self._default_parts[id_] == part]
        if len(ids) == 1:
            split.parts[part] += ids
        else:
            (split.ambiguous if is_ambiguous else split.missing).append(name)
