"""Find what states the split besides the folders: YOLO's data.yaml, a column, or lists."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from posixpath import basename, dirname, join
from typing import NamedTuple

from foldproof.data.fields.hints import part_named, parts_named, without_part
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.readers.ids import suffix_of
from foldproof.data.reading.part_fields import find_part_field
from foldproof.data.reading.part_folders import without_unions
from foldproof.data.reading.side_tables import SideTable
from foldproof.utils.errors import InputError
from foldproof.utils.parts import PARTS, Part
from foldproof.utils.settings import as_list
from foldproof.utils.text import format_list
from foldproof.utils.yaml_files import read_yaml

_SHARD_NUMBER = re.compile(r"[-_]\d+-of-\d+[^.]*")


class SplitSource(NamedTuple):
    """One statement of a split: for each part, its folders, lists or tables."""

    description: str
    locations: Mapping[Part, Sequence[Path]]


def find_split_sources(
    raw: RawFolder, tables: Collection[SideTable], part_folders: Collection[str]
) -> list[SplitSource]:
    """Return every statement of a split, starting with the one that is likeliest to be meant."""
    sources = [source for path in raw.files if (source := _from_yolo_yaml(raw, path))]
    keyed = [table for table in tables if table.names_files]
    for table in keyed:
        if part_field := find_part_field(table.cells):
            parts = dict.fromkeys(part_field.part_by_value.values(), (table.path,))
            sources.append(SplitSource(f"column `{part_field.name}` of {table.name}", parts))
    # A table in a part's folder says nothing new, unless it is named for a part itself.
    prefixes = tuple(f"{folder}/" for folder in part_folders)
    lists = [t for t in keyed if not t.name.startswith(prefixes) or part_named(basename(t.name))]
    for members in group_into_schemes(lists):
        locations = defaultdict(list)
        for table, part in members:
            locations[part].append(table.path)
        names = format_list([f"`{table.name}`" for table, _ in members], 3)
        sources.append(SplitSource(f"files {names}", locations))
    return sources


def group_into_schemes(tables: Collection[SideTable]) -> list[list[tuple[SideTable, Part]]]:
    """Group the tables whose names differ only in their part. The fullest group comes first."""
    schemes: dict[str, dict[str, SideTable]] = defaultdict(dict)
    for table in tables:
        schemes[scheme_of(table.name)][table.name] = table
    groups = []
    for by_name in schemes.values():
        parts = without_unions(dict(parts_of_tables(list(by_name))))
        if parts:
            groups.append([(by_name[name], part) for name, part in parts.items()])

    def rank(members: list[tuple[SideTable, Part]]) -> tuple[bool, int, int]:
        # Of X_train.csv and y_train.csv, the larger holds the samples.
        size = sum(len(t.cells) if t.keys else t.path.stat().st_size for t, _ in members)
        is_split = len({part for _, part in members}) > 1
        return is_split, size, -len(members[0][0].name)

    return sorted(groups, key=rank, reverse=True)


def scheme_of(name: str) -> str:
    """Return a table's path without its words for parts and the number of its shard."""
    return _SHARD_NUMBER.sub("", "/".join(map(without_part, name.split("/"))))


def parts_of_tables(names: list[str]) -> Iterator[tuple[str, Part]]:
    """Yield each table's part, by its own name or else by the nearest folder that names one."""
    by_own_name = parts_named(map(basename, names))
    for name in names:
        folders = filter(None, map(part_named, reversed(name.split("/")[:-1])))
        if part := by_own_name.get(basename(name)) or next(folders, None):
            yield name, part


def _from_yolo_yaml(raw: RawFolder, path: str) -> SplitSource | None:
    if suffix_of(path) not in (".yaml", ".yml"):
        return None
    try:
        content = read_yaml(raw.root / path)
    except InputError, OSError:
        return None
    locations = {}
    for part in PARTS:
        written = [text for text in as_list(content.get(part)) if isinstance(text, str)]
        start = str(content.get("path") or "")
        found = [_locate(raw.root, dirname(path), join(start, text)) for text in written]
        if any(found):
            locations[part] = list(filter(None, found))
    return SplitSource(f"`{path}`", locations) if len(locations) > 1 else None


def _locate(root: Path, folder: str, written: str) -> Path | None:
    """Find a path that was written for another machine, by the longest end of it that is here."""
    names = [name for name in written.replace("\\", "/").split("/") if name not in ("", ".", "..")]
    for start in range(len(names)):
        for base in (root / folder, root):
            location = base.joinpath(*names[start:])
            # A bare images/ may hold all the parts.
            if location.exists() and (start == 0 or names[start:] != ["images"]):
                return location
    return None
