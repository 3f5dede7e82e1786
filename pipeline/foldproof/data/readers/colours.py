"""Read a colour table, which names the class that each colour in a mask stands for.

It has lines such as `64 128 64 Animal`, `Animal:64,128,64` or `Animal #408040`, or is a CSV file.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from foldproof.data.readers.tables import HEADER_SEARCH_LINES, SYNONYMS, read_table, read_table_text
from foldproof.utils.errors import InputError

_COLUMNS = {
    "name": ("name", *SYNONYMS["class"], "category"),
    "red": ("r", "red"),
    "green": ("g", "green"),
    "blue": ("b", "blue"),
}
_CHANNEL_NAMES = re.compile(
    r"\b(r|red)\W+(g|green)\W+(b|blue)\b|\b(b|blue)\W+(g|green)\W+(r|red)\b", re.IGNORECASE
)
_COLOUR = re.compile(
    r"#(?P<hex>[0-9a-f]{6})\b"
    r"|(?<![\w.])(?P<red>\d{1,3})[\s,;]+(?P<green>\d{1,3})[\s,;]+(?P<blue>\d{1,3})(?![\w.])"
    # Of more than three numbers the last three are the colour, since a class id may come first.
    r"(?![\s,;]+\d+\b)",
    re.IGNORECASE,
)
_PUNCTUATION = " \t,;:|\"'()[]="


class _ColourLine(NamedTuple):
    """One line of a colour table, not yet validated."""

    number: int
    name: str
    # Red, green and blue as text, or nothing if the line has no colour.
    channels: list[str]


def read_colours(path: Path) -> dict[str, str]:
    """Return the name of each colour, keyed by the text "r,g,b"."""
    name_by_colour: dict[str, str] = {}
    for line, name, channels in _read_lines(path):
        colour = _format_colour(channels)
        if not name or not colour or name_by_colour.setdefault(colour, name) != name:
            raise InputError(
                f"{path}, line {line}: expected a name and a colour of its own, from 0 to 255, "
                f"found '{name}' and {','.join(channels) or 'none'}. Correct the line."
            )
    if not name_by_colour:
        raise InputError(f"{path}: expected lines such as `64 128 64 Animal`, found none.")
    return name_by_colour


def _format_colour(channels: list[str]) -> str | None:
    """Return "r,g,b" without leading zeros, or None unless each is a number from 0 to 255."""
    # A spreadsheet may write 128 as 128.0.
    channels = [re.sub(r"[.,]0+$", "", text) for text in channels]
    if not channels or not all(text.isdecimal() and int(text) <= 255 for text in channels):
        return None
    return ",".join(str(int(text)) for text in channels)


def _read_lines(path: Path) -> Iterator[_ColourLine]:
    """Yield the rows of a table with a header, or else the lines of a free-form list."""
    lines = read_table_text(path).split("\n")
    if any(map(_is_header, lines[:HEADER_SEARCH_LINES])):
        for number, cells in read_table(path, _COLUMNS):
            yield _ColourLine(number, cells["name"], [cells["red"], cells["green"], cells["blue"]])
        return
    # Text before the first colour is a title. After it, a line without a colour is a mistake.
    is_past_title = False
    for number, line in enumerate(lines, 1):
        if colour := _COLOUR.search(line):
            is_past_title = True
            text_after = line[colour.end() :].strip(_PUNCTUATION)
            text_before = line[: colour.start()].strip(_PUNCTUATION)
            if colour["hex"]:
                channels = [str(value) for value in bytes.fromhex(colour["hex"])]
            else:
                channels = [colour["red"], colour["green"], colour["blue"]]
            yield _ColourLine(number, text_after or text_before, channels)
        elif is_past_title and line.strip(_PUNCTUATION) and not line.startswith("#"):
            yield _ColourLine(number, line.strip(), [])


def _is_header(line: str) -> bool:
    """Say whether a line names the three channels, holds no number and is not a comment."""
    return bool(_CHANNEL_NAMES.search(line)) and not re.search(r"\d|^#", line)
