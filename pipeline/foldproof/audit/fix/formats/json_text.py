"""Find and replace values in JSON text, so that all other characters stay as they were written."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from foldproof.data.readers.tables import column_key

_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class Member(NamedTuple):
    """Where one item of an array, or one key of an object with its value, lies in the text."""

    key: str | None
    start: int
    value_start: int
    end: int


def find_members(text: str, start: int = 0) -> list[Member]:
    """Return the members of the array or the object that opens first from `start` on.

    >>> find_members('{"a": [1, 2]}')
    [Member(key='a', start=1, value_start=6, end=12)]
    """
    position = _skip(text, start)
    is_object = text[position] == "{"
    position = _skip(text, position + 1)
    members = []
    while text[position] not in "]}":
        key, value_start = None, position
        if is_object:
            key, key_end = _DECODER.raw_decode(text, position)
            value_start = _skip(text, key_end)
        _, end = _DECODER.raw_decode(text, value_start)
        members.append(Member(key, position, value_start, end))
        position = _skip(text, end)
    return members


def _skip(text: str, position: int) -> int:
    between = _BETWEEN_VALUES.match(text, position)
    return between.end() if between else position


def with_members(text: str, members: Sequence[str]) -> str:
    """Return an array or an object with other members, which are spaced as its own were.

    >>> with_members("[ 1, 2 ]", ["3", "4", "5"])
    '[ 3, 4, 5 ]'
    """
    own = find_members(text)
    if not own or not members:
        return text[0] + ", ".join(members) + text[-1]
    opening, closing = text[: own[0].start], text[own[-1].end :]
    separator = text[own[0].end : own[1].start] if len(own) > 1 else f",{opening[1:]}"
    return opening + separator.join(members) + closing


def with_values(text: str, changes: Mapping[str, str]) -> str:
    """Return an object with new values for some keys, which are named by `column_key`."""
    for member in reversed(find_members(text) if changes else []):
        if (column := column_key(member.key or "")) in changes:
            value = respell_value(text[member.value_start : member.end], changes[column])
            text = text[: member.value_start] + value + text[member.end :]
    return text


def respell_value(written: str, cell: str) -> str:
    """Return a cell as JSON of the same type as `written`: a string, a number or a boolean."""
    return json.dumps(cell, ensure_ascii=False) if written.startswith('"') else cell.lower()
