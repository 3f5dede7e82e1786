"""Find the column, or the piece of the names, that gives each sample's part."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from foldproof.data.fields.hints import names_several_parts, part_named, parts_named, suggests_parts
from foldproof.data.names import name_key
from foldproof.data.readers.ids import are_file_names
from foldproof.data.readers.tables import column_key
from foldproof.data.reading.options import NONE, resolve_field
from foldproof.utils.errors import InputError
from foldproof.utils.parts import Part
from foldproof.utils.text import format_list

MAX_PARTS = 12
_YES, _NO = {"1", "1.0", "true", "yes"}, {"0", "0.0", "false", "no"}


class PartField(NamedTuple):
    """A field, and the part that each of its values stands for."""

    name: str
    part_by_value: Mapping[str, Part]


def find_part_field(fields: pd.DataFrame, option: str | None = None) -> PartField | None:
    """Return the field that `--part` names, or else the first whose values are parts."""
    if option == NONE:
        return None
    if option:
        return _named_by_user(fields, option)
    for name in sorted(fields, key=lambda name: not suggests_parts(name)):
        counts = fields[name].value_counts().drop("", errors="ignore")
        # The paths of a short table may each hold a word for a part.
        if len(counts) <= MAX_PARTS and not are_file_names(counts.index):
            parts = _read_values(name, list(counts.index))
            if names_several_parts(parts) and 2 * counts[list(parts)].sum() >= counts.sum():
                return PartField(name, parts)
    return None


def find_part_column(cells: pd.DataFrame, option: str | None) -> PartField | None:
    """Return a table's column of parts, where `--part` may name a field of another table."""
    is_here = option and column_key(option.partition("=")[0]) in cells
    return find_part_field(cells, option if is_here else None)


def _read_values(name: str, values: list[str]) -> dict[str, Part]:
    """Return the part of each value, where a column such as is_test may say yes or no."""
    flagged = part_named(name)
    if flagged and all(value.casefold() in _YES | _NO for value in values):
        other = _opposite(flagged)
        return {value: flagged if value.casefold() in _YES else other for value in values}
    parts = parts_named(values)
    if suggests_parts(name) and len(values) == 2 and len(parts) == 1:
        # In a column of parts, whatever stands beside one of them is the other.
        [known] = parts.values()
        return dict.fromkeys(values, _opposite(known)) | parts
    return parts


def _opposite(part: Part) -> Part:
    return "test" if part == "train" else "train"


def _named_by_user(fields: pd.DataFrame, option: str) -> PartField:
    """Read `FIELD`, or `FIELD=A,B`, which tests on those values and trains on the others."""
    written, has_values, tested = option.partition("=")
    name = resolve_field("--part", written, list(fields))
    values = sorted(set(fields[name]) - {""})
    if has_values:
        keys = {name_key(tested), *map(name_key, tested.split(","))}
        parts: dict[str, Part] = {v: "test" if name_key(v) in keys else "train" for v in values}
    else:
        parts = _read_values(name, values)
    if not names_several_parts(parts):
        raise InputError(
            f"--part: expected a training and a test part in `{name}`, found "
            f"{format_list(values, 8) or 'no values'}. Name the values that are tested on, as in "
            f"--part {name}={values[-1] if values else 'VALUE'}."
        )
    return PartField(name, parts)
