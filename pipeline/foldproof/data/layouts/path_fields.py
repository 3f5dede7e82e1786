"""The pieces of a sample's path, which every source can use as fields without capturing them.

For train/benign/P12_left_003.jpg they are `folder1` (benign) and `folder2` (train), `piece1` (P12)
to `piece3` (003), `piece1_2` (P12_left), `stem` (P12_left_003), and `p#` (12) and `left#` (003) for
the number that follows a word. Stored settings name these fields, so their meaning is fixed.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from foldproof.data.readers.ids import normalize_unicode, without_suffix
from foldproof.utils.parts import Part

# The name of the picture that Roboflow made a variant of.
ORIGINAL = "original"
STEM = "stem"
# The number with which a name starts, as in 12a.jpg.
FIRST_NUMBER = "first#"
PATH_FIELD = re.compile(rf"folder\d+|piece\d+(_\d+)?|[^\W\d_]+#|{STEM}|{ORIGINAL}")

_YEAR, _MONTH, _DAY = r"(?:19[5-9]|20[0-4])\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_CLOCK = r"(?:[01]\d|2[0-3])[-_.:h]?[0-5]\d[-_.:m]?[0-5]\d(?:\.?\d{3})?"
_SHORT_MONTH, _SHORT_DAY = r"(?:1[0-2]|0?[1-9])", r"(?:[12]\d|3[01]|0?[1-9])"
_MONTH_NAME = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATES = (
    rf"{_YEAR}{_MONTH}{_DAY}",
    rf"{_YEAR}[-_./]{_SHORT_MONTH}[-_./]{_SHORT_DAY}",
    rf"{_SHORT_DAY}[-_./]{_SHORT_DAY}[-_./]{_YEAR}",
    rf"{_SHORT_DAY}[-_. ]?{_MONTH_NAME}[-_. ]?{_YEAR}",
    rf"{_MONTH_NAME}[-_. ]?{_SHORT_DAY}[-_., ]+{_YEAR}",
)
# A date, perhaps with the time of day, is one piece of a name, whatever separates its numbers.
DATE = rf"(?:{'|'.join(_DATES)})(?:(?:[-_ T]| at )?{_CLOCK})?(?!\d)"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_PIECE = re.compile(rf"{_UUID}|[^\W\d_]*{DATE}|[^\W_]+", re.IGNORECASE)
_NUMBERED_WORD = re.compile(r"([^\W\d_]+)[-_ ]?(\d+)")
_LEADING_NUMBER = re.compile(rf"(?!{DATE})\d+")
# The letters and digits of a hash mean nothing by themselves.
_HASH = re.compile(rf"{_UUID}|(?=\d*[a-f])[0-9a-f]{{8,}}|\d*(?:[a-z]+\d+){{4}}\w*", re.IGNORECASE)
HASH_OR_DATE = re.compile(rf"{DATE}|{_HASH.pattern}", re.IGNORECASE)
_ROBOFLOW_VARIANT = re.compile(r"(.+?)(?:_(?:jpe?g|png|bmp|tiff?|webp))?\.rf\.\w+", re.IGNORECASE)
_MAX_PIECES = 8


class _Folder(NamedTuple):
    """What a folder says of the samples in it."""

    part: str
    fields: dict[str, str]


class PathReader:
    """Reads a path's fields and its part, given a source's `parts` and `plain_folders`."""

    def __init__(self, parts: Mapping[Part, Sequence[str]], plain_folders: Collection[str]) -> None:
        self._patterns = [
            (pattern.split("/"), part) for part, patterns in parts.items() for pattern in patterns
        ]
        self._plain_folders = set(plain_folders)
        self._read_folder = cache(self._parse_folder)

    def part(self, path: str) -> str:
        """Return the part whose folder holds `path`, or ""."""
        return self._read_folder(path.rpartition("/")[0]).part

    def folder_fields(self, path: str) -> dict[str, str]:
        return self._read_folder(path.rpartition("/")[0]).fields

    def fields(self, path: str) -> dict[str, str]:
        """Return every field that `path` has."""
        return name_fields(path.rpartition("/")[2]) | self.folder_fields(path)

    def _parse_folder(self, folder: str) -> _Folder:
        names = normalize_unicode(folder).split("/") if folder else []
        matches = [
            (len(pattern), part)
            for pattern, part in self._patterns
            if len(pattern) <= len(names) and all(map(_fits, names, pattern, strict=False))
        ]
        part_depth, part = max(matches, default=(0, ""))
        part_depths = {depth for depth, _ in matches} | {part_depth}
        telling = [
            name
            for depth, name in enumerate(names, 1)
            if depth not in part_depths and name not in self._plain_folders
        ]
        fields: dict[str, str] = {}
        for level, name in enumerate(reversed(telling), 1):
            fields |= {f"folder{level}": name, **_numbered_words(name)}
        return _Folder(part, fields)


def _fits(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def stem_of(file_name: str) -> str:
    """Return a file's name without its suffix, and without what Roboflow adds to it."""
    stem = file_stem(file_name)
    variant = ".rf." in stem and _ROBOFLOW_VARIANT.fullmatch(stem)
    return variant[1] if variant else stem


def original_of(file_name: str) -> str:
    """Return the picture after which Roboflow has named a variant, or "" for any other file."""
    return file_name.rpartition(".rf.")[0]


def pieces_of(stem: str) -> list[str]:
    """Split a name at its separators.

    >>> pieces_of("IMG 2021-03-04_10.15.00 (2)")
    ['IMG', '2021-03-04_10.15.00', '2']
    """
    return _PIECE.findall(stem)


def name_fields(file_name: str) -> dict[str, str]:
    """Return the fields of a file's own name."""
    stem = stem_of(file_name)
    fields = {STEM: stem, **_numbered_words(stem)}
    if original := original_of(file_name):
        fields[ORIGINAL] = original
    pieces = pieces_of(stem)[:_MAX_PIECES]
    for number, piece in enumerate(pieces, 1):
        fields[f"piece{number}"] = piece
        if number > 1:
            fields[f"piece1_{number}"] = "_".join(pieces[:number])
    if pieces and not _HASH.fullmatch(pieces[0]) and (first := _LEADING_NUMBER.match(stem)):
        fields[FIRST_NUMBER] = first[0]
    return fields


def file_stem(file_name: str) -> str:
    """Return a file's name without its suffix, which is a known one or else only letters."""
    name = normalize_unicode(file_name)
    stem = without_suffix(name)
    if stem == name and name.rpartition(".")[2].isalpha():
        return name.rpartition(".")[0] or name
    return stem


def _numbered_words(name: str) -> dict[str, str]:
    """Return the number that follows each word, such as {"patient#": "007"}."""
    plain = HASH_OR_DATE.sub("/", name)
    return {
        f"{word.casefold()}#": number for word, number in reversed(_NUMBERED_WORD.findall(plain))
    }
