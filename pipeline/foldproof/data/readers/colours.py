"""Colour tables: `64 128 64 Animal`, `Animal:64,128,64`, `Animal #408040`, or a CSV file."""

import re
from collections.abc import Iterator
from pathlib import Path

from foldproof.data.readers.tables import SYNONYMS, read_table
from foldproof.utils.errors import InputError
from foldproof.utils.files import read_text

_COLUMNS = {
    "name": ("name", *SYNONYMS["class"], "category"),
    **{colour: (colour[0], colour) for colour in ("red", "green", "blue")},
}
_HEADER = re.compile(r"(?i)\b(r|red)\W+(g|green)\W+(b|blue)\b|\b(b|blue)\W+(g|green)\W+(r|red)\b")
_COLOUR = re.compile(
    r"#([0-9a-f]{6})\b|(?<![\w.])(\d{1,3})[\s,;]+(\d{1,3})[\s,;]+(\d{1,3})(?![\w.])(?![\s,;]+\d+\b)",
    re.IGNORECASE,
)
_AROUND_NAME = " \t,;:|\"'()[]="


def read_colours(path: Path) -> dict[str, str]:
    """The name of each `r,g,b`."""
    names: dict[str, str] = {}
    for line, name, levels in _entries(path):
        colour = ",".join(str(int(level)) for level in levels if level.isdecimal())
        is_colour = colour.count(",") == 2 and all(int(level) < 256 for level in levels)
        if not name or not is_colour or names.setdefault(colour, name) != name:
            raise InputError(
                f"{path}, line {line}: expected a name and a colour of its own, from 0 to 255, "
                f"found '{name}' and {','.join(levels) or 'none'}. Correct the line."
            )
    if not names:
        raise InputError(f"{path}: expected lines such as `64 128 64 Animal`, found none.")
    return names


def _entries(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    lines = read_text(path).split("\n")
    if any(_HEADER.search(line) and not re.search(r"\d|^#", line) for line in lines[:20]):
        for number, cells in read_table(path, _COLUMNS):
            yield number, cells["name"], [cells["red"], cells["green"], cells["blue"]]
        return
    started = False
    for number, line in enumerate(lines, 1):
        if found := _COLOUR.search(line):
            started, rest = True, (line[found.end() :], line[: found.start()])
            name = next(filter(None, (each.strip(_AROUND_NAME) for each in rest)), "")
            levels = list(map(str, bytes.fromhex(found[1]))) if found[1] else [*found.groups()[1:]]
            yield number, name, levels
        elif started and line.strip(_AROUND_NAME) and not line.startswith("#"):
            yield number, line.strip(), []
