"""List files: one sample a line, as an id, a path, `path label`, `id__label` or `image mask`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from foldproof.data.readers.ids import IMAGE_SUFFIXES, IdFinder
from foldproof.data.readers.tables import SYNONYMS, column_key, read_table
from foldproof.utils.files import read_text
from foldproof.utils.parts import PART_NAMES

_ID_COLUMNS = (*SYNONYMS["path"], *SYNONYMS["id"])
_SEPARATORS = ' \t,;|"'
_BREAK = re.compile(r"[\s,;|]+|__(?=\d+$)")
_END_OF_PATH = re.compile(rf"(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))})(?=[\s,;|\"])", re.I)


@dataclass
class Listed:
    """Each line ends in one of the three lists. `rests` holds what followed each id."""

    ids: list[str] = field(default_factory=list)
    missing: dict[int, str] = field(default_factory=dict)
    ambiguous: dict[int, str] = field(default_factory=dict)
    rests: list[str] = field(default_factory=list)


def read_list(path: Path, finder: IdFinder, part: str = "") -> Listed:
    """Where a table has a `split` column, only the rows of `part` are read."""
    listed = Listed()
    for number, readings in _lines(path, part):
        matches = ((finder.find(name), rest) for name, rest in readings)
        found, rest = next((match for match in matches if match[0]), ([], ""))
        if len(found) == 1:
            listed.ids += found
            listed.rests.append(rest)
        else:
            (listed.ambiguous if found else listed.missing)[number] = readings[0][0]
    return listed


def _lines(path: Path, part: str) -> Iterator[tuple[int, list[tuple[str, str]]]]:
    """Each line's number, and the ways to read it as a name and a rest, likeliest first."""
    lines = [line.strip() for line in read_text(path).split("\n")]
    cells = (cell.strip('" ') for line in lines[:20] for cell in re.split(r"[,;|\t]", line))
    if any(column_key(cell) in _ID_COLUMNS for cell in cells):
        rows = read_table(path, {"id": _ID_COLUMNS})
        own = [row for row in rows if PART_NAMES.get(row.cells.get("split", "").lower()) == part]
        for number, row in own or rows:
            rest = next(
                (row[name] for name in (*SYNONYMS["class"], *SYNONYMS["mask"]) if name in row), ""
            )
            yield number, [(row["id"], rest)]
        return
    for number, line in enumerate(lines, 1):
        if line.strip(_SEPARATORS) and not line.startswith("# "):
            # A name may hold spaces, so without a suffix to end it, the longest that fits wins.
            suffix = _END_OF_PATH.search(line)
            breaks = [match.start() for match in _BREAK.finditer(line)]
            ends = [suffix.end()] if suffix else [len(line), *reversed(breaks[:8])]
            yield (
                number,
                [
                    (line[:end].strip('"'), line[end:].removeprefix("__").strip(_SEPARATORS))
                    for end in ends
                ],
            )
