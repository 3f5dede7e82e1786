"""Read the tables in data/curated/<dataset>/, in which users correct or add to the raw data."""

import re
from pathlib import Path
from typing import NamedTuple

from foldproof.data.names import name_key
from foldproof.data.readers.ids import IdFinder
from foldproof.data.readers.tables import SYNONYMS, Row, read_table
from foldproof.links.settings import PairVerdict
from foldproof.utils.errors import InputError
from foldproof.utils.parts import PART_NAMES
from foldproof.utils.text import format_list

_SAMPLE_HEADERS = (*SYNONYMS["id"], *SYNONYMS["path"])
_ESCAPED_CELL = re.compile(r"'[-+=@'\s]")
# Whether each word in the `verdict` column of pairs.csv confirms its pair.
_IS_SAME = {
    **dict.fromkeys(("same", "confirm", "confirmed", "yes"), True),
    **dict.fromkeys(("different", "reject", "rejected", "no"), False),
}


class CuratedFiles(NamedTuple):
    """The path of each curated table, or None if the dataset does not have it."""

    aliases: Path | None = None
    groups: Path | None = None
    exclusions: Path | None = None
    pairs: Path | None = None
    parts: Path | None = None

    @classmethod
    def find(cls, folder: Path) -> CuratedFiles:
        """Find the curated tables in `folder`."""
        # Letter case is ignored: to skip a file called Groups.CSV would cause a silent leak.
        files = {path.name.lower(): path for path in sorted(folder.glob("*"))}
        return cls(*(files.get(f"{name}.csv") for name in cls._fields))


def read_aliases(path: Path) -> dict[str, str]:
    """Read aliases.csv, and return the class name for the `name_key` of each alias."""
    aliases: dict[str, str] = {}
    for line, cells in read_table(path, {"alias": ("alias",), "class": SYNONYMS["class"]}):
        alias, name = cells["alias"], cells["class"]
        earlier = aliases.setdefault(name_key(alias), name)
        if not alias or not name or name_key(earlier) != name_key(name):
            conflict = f" and for '{earlier}'" if earlier != name else ""
            raise InputError(
                f"{path}, line {line}: expected an alias and its one class, found '{alias}' for "
                f"'{name}'{conflict}. Correct it."
            )
    for name in aliases.values():
        target = aliases.get(name_key(name), name)
        if name_key(target) != name_key(name):
            raise InputError(
                f"{path}: expected each alias to lead to a class, found '{name}', which is itself "
                f"an alias of '{target}'. Write '{target}' in its place."
            )
    return aliases


def read_groups(path: Path, finder: IdFinder) -> tuple[dict[str, str], list[str]]:
    """Read groups.csv, and return each listed sample's group and the ids that fit no sample."""
    groups: dict[str, str] = {}
    unknown = []
    rows = list(read_table(path, {"id": _SAMPLE_HEADERS, "group": SYNONYMS["group"]}))
    for row in rows:
        sample_id = _find_sample(path, row, finder)
        group = row.cells["group"]
        if sample_id is None:
            unknown.append(row.cells["id"])
        elif group and groups.setdefault(sample_id, group).casefold() != group.casefold():
            raise InputError(
                f"{path}, line {row.line}: expected one group for {sample_id}, found "
                f"'{groups[sample_id]}' and '{group}'. Remove one row."
            )
    if unknown and not groups:
        raise InputError(
            f"{path}: expected ids or paths of this dataset's samples, found "
            f"{format_list(unknown)}, and none fits. Write each image's file name or path."
        )
    if rows and not groups:
        raise InputError(
            f"{path}: expected a patient or a video in the column of groups, found it empty in "
            "every row. Fill it in, or leave the file out."
        )
    return groups, unknown


def read_parts(path: Path, finder: IdFinder) -> dict[str, str]:
    """Read parts.csv, and return each listed sample's part."""
    parts: dict[str, str] = {}
    for row in read_table(path, {"id": _SAMPLE_HEADERS, "split": ("split", "part")}):
        sample_id = _require_sample(path, row, finder)
        part = PART_NAMES.get(row.cells["split"].casefold())
        if part is None or parts.setdefault(sample_id, part) != part:
            raise InputError(
                f"{path}, line {row.line}: expected one of train, val and test for {sample_id}, "
                f"found '{row.cells['split']}'. Give each sample one part."
            )
    return parts


def read_exclusions(path: Path, finder: IdFinder) -> dict[str, str]:
    """Read exclusions.csv, and return the reason for leaving out each listed sample."""
    reasons = {}
    for row in read_table(path, {"id": _SAMPLE_HEADERS}):
        reasons[_require_sample(path, row, finder)] = row.cells.get("reason") or "no reason given"
    return reasons


def read_verdicts(path: Path, finder: IdFinder) -> list[PairVerdict]:
    """Read pairs.csv. Rows without a verdict are skipped, so a copy of links.csv can be used."""
    verdicts: dict[tuple[str, str], bool] = {}
    for row in read_table(path, {"a": ("a",), "b": ("b",), "verdict": ("verdict",)}):
        word = row.cells["verdict"]
        if not word:
            continue
        a, b = sorted(_require_sample(path, row, finder, column) for column in ("a", "b"))
        same = _IS_SAME.get(word.casefold())
        if same is None or verdicts.setdefault((a, b), same) != same:
            conflict = "" if same is None else " after its opposite"
            raise InputError(
                f"{path}, line {row.line}: expected one verdict on {a} and {b}, `same` or "
                f"`different`, found '{word}'{conflict}. Correct the row."
            )
    return [PairVerdict(a, b, same) for (a, b), same in verdicts.items() if a != b]


def _require_sample(path: Path, row: Row, finder: IdFinder, column: str = "id") -> str:
    """Return the id of the sample that a cell names, or raise an error if it names none."""
    sample_id = _find_sample(path, row, finder, column)
    if sample_id is None:
        raise InputError(
            f"{path}, line {row.line}: expected a sample's id or path, found "
            f"'{row.cells[column]}', which fits none. Correct or remove the row."
        )
    return sample_id


def _find_sample(path: Path, row: Row, finder: IdFinder, column: str = "id") -> str | None:
    """Return the id of the sample that a cell names, if any. Raise an error if several fit."""
    cell = row.cells[column]
    # foldproof's own tables put an apostrophe before an id that a spreadsheet would run.
    if _ESCAPED_CELL.match(cell) and finder.find(cell[1:]) == [cell[1:]]:
        return cell[1:]
    matches = finder.find(cell)
    if len(matches) > 1:
        raise InputError(
            f"{path}, line {row.line}: expected one sample, found that '{cell}' "
            f"fits {format_list(matches)}. Write its whole path."
        )
    return matches[0] if matches else None
