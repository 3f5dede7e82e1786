"""Edit the lists in a JSON file as text. An image of COCO takes its annotations with it."""

import json
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from foldproof.audit.fix.formats.base import Row, TableFile
from foldproof.audit.fix.formats.json_text import (
    find_members,
    respell_value,
    with_members,
    with_values,
)
from foldproof.audit.fix.formats.lines import BYTE_ORDER_MARK
from foldproof.data.readers.any_table import SECTION
from foldproof.data.reading.side_tables import SideTable

# Stands for the whole file, where that is the one list of rows.
_TOP = None


class JsonFile(TableFile):
    """A list, COCO's images, an object that holds lists, or an object with a key for each row."""

    def __init__(self, table: SideTable) -> None:
        super().__init__(table)
        self._text = text = table.path.read_bytes().decode()
        start, end = len(text) - len(text.lstrip(f"{BYTE_ORDER_MARK} \t\r\n")), len(text.rstrip())
        # Where each list lies in the text.
        self._spans: dict[str | None, slice] = {
            member.key: slice(member.value_start, member.end)
            for member in find_members(text, start)
            if member.key is not None and text[member.value_start] == "["
        } or {_TOP: slice(start, end)}
        self._is_coco = "images" in self._spans
        self._is_keyed = _TOP in self._spans and text[start] == "{"
        self._sections = ["images"] if self._is_coco else list(self._spans)
        self._rows = [(name, item) for name in self._sections for item in self._items(name)]

    def _items(self, section: str | None) -> list[str]:
        if section not in self._spans:
            return []
        members = find_members(self._text, self._spans[section].start)
        return [self._text[member.start : member.end] for member in members]

    @cached_property
    def _annotations(self) -> dict[Any, list[str]]:
        by_image = defaultdict(list)
        for item in self._items("annotations"):
            by_image[_id_in(item, "image_id")].append(item)
        return by_image

    @cached_property
    def form(self) -> Hashable:
        if not self._is_coco:
            return frozenset(self.table.cells), self._is_keyed, tuple(self._sections)
        categories = map(json.loads, self._items("categories"))
        return frozenset((c.get("id"), c.get("name")) for c in categories), bool(self._annotations)

    def write(self, rows: Sequence[Row], path: Path) -> None:
        lists: dict[str | None, list[str]] = {section: [] for section in self._sections}
        # A row that changes its list goes to the end of the new one.
        for row in sorted(rows, key=lambda row: SECTION in row.changes):
            assert isinstance(row.source, JsonFile)
            section, item = row.source._rows[row.position]
            if section is not _TOP:
                section = row.changes.get(SECTION, section)
            lists[section].append(self._edit(item, row))
        if self._is_coco and "annotations" in self._spans:
            lists["annotations"] = self._carry_annotations(rows, lists["images"])

        text = self._text
        for section, span in reversed(self._spans.items()):
            if section in lists:
                edited = with_members(text[span], lists[section])
                text = text[: span.start] + edited + text[span.stop :]
        path.write_bytes(text.encode())

    def _edit(self, item: str, row: Row) -> str:
        key = ""
        if self._is_keyed:
            [member] = find_members(f"{{{item}}}")
            key, item = item[: member.value_start - 1], item[member.value_start - 1 :]
            if "key" in row.changes:
                key = respell_value(key, row.changes["key"]) + key[key.rindex('"') + 1 :]
        if item.startswith("{"):
            return key + with_values(item, row.changes)
        return key + (respell_value(item, row.changes["value"]) if "value" in row.changes else item)

    def _carry_annotations(self, rows: Sequence[Row], images: list[str]) -> list[str]:
        """Return the annotations of `images`, and renumber an arriving image whose id is taken."""
        own_images = {_id_in(item, "id") for _, item in self._rows}
        kept = {
            _id_in(image, "id")
            for row, image in zip(rows, images, strict=True)
            if row.source is self
        }
        own = self._items("annotations")
        removed = own_images - kept
        annotations = [item for item in own if _id_in(item, "image_id") not in removed]
        image_ids = _FreeIds(own_images)
        annotation_ids = _FreeIds({_id_in(item, "id") for item in own})
        for position, row in enumerate(rows):
            assert isinstance(row.source, JsonFile)
            if row.source is self:
                continue
            old_id = _id_in(images[position], "id")
            new_id = image_ids.take(old_id)
            images[position] = with_values(images[position], {"id": new_id})
            for item in row.source._annotations.get(old_id, ()):
                ids = {"image_id": new_id, "id": annotation_ids.take(_id_in(item, "id"))}
                annotations.append(with_values(item, ids))
        return annotations


class _FreeIds:
    """Hands out ids that a file does not use yet."""

    def __init__(self, taken: set[str]) -> None:
        self._taken = set(taken)
        self._last = max((int(id_) for id_ in taken if id_.isdecimal()), default=0)

    def take(self, wanted: str) -> str:
        while wanted in self._taken:
            self._last += 1
            wanted = str(self._last)
        self._taken.add(wanted)
        return wanted


def _id_in(item: str, key: str) -> str:
    fields = json.loads(item)
    # pandas writes 7.0 for 7 in a column with a gap.
    return str(fields.get(key)).removesuffix(".0") if isinstance(fields, dict) else item
