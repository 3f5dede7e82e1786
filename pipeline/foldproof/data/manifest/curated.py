"""The hand-written tables in data/curated/<dataset>/."""

from pathlib import Path
from typing import NamedTuple

from foldproof.data.names import name_key
from foldproof.data.readers.ids import IdFinder
from foldproof.data.readers.tables import SYNONYMS, Row, read_table
from foldproof.links.settings import PairVerdict
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list

_SAMPLE_COLUMN = (*SYNONYMS["id"], *SYNONYMS["path"])
_IS_SAME = {
    **dict.fromkeys(("same", "confirm", "confirmed", "yes"), True),
    **dict.fromkeys(("different", "reject", "rejected", "no"), False),
}


class Curated(NamedTuple):
    """The tables that exist."""

    aliases: Path | None = None
    groups: Path | None = None
    exclusions: Path | None = None
    pairs: Path | None = None

    @classmethod
    def inside(cls, folder: Path) -> Curated:
        # Groups.CSV must not be passed over: that would leak without a word.
        files = {path.name.lower(): path for path in sorted(folder.glob("*"))}
        return cls(*(files.get(f"{name}.csv") for name in cls._fields))


def read_aliases(path: Path) -> dict[str, str]:
    """The class name for each alias's key."""
    aliases: dict[str, str] = {}
    for line, cells in read_table(path, {"alias": ("alias",), "class": SYNONYMS["class"]}):
        alias, name = cells["alias"], cells["class"]
        earlier = aliases.setdefault(name_key(alias), name)
        if not alias or not name or name_key(earlier) != name_key(name):
            raise InputError(
                f"{path}, line {line}: expected an alias and its one class, found '{alias}' for "
                f"'{name}'" + (f" and for '{earlier}'" if earlier != name else "") + ". Correct it."
            )
    for name in aliases.values():
        if name_key(onward := aliases.get(name_key(name), name)) != name_key(name):
            raise InputError(
                f"{path}: expected each alias to lead to a class, found '{name}', which is itself "
                f"an alias of '{onward}'. Write '{onward}' in its place."
            )
    return aliases


def read_groups(path: Path, finder: IdFinder) -> tuple[dict[str, str], list[str]]:
    """The group of each listed sample, and the rows that name no sample."""
    groups: dict[str, str] = {}
    unknown = []
    for row in read_table(path, {"id": _SAMPLE_COLUMN, "group": SYNONYMS["group"]}):
        sample_id, group = _one_sample(path, row, finder), row.cells["group"]
        if sample_id is None:
            unknown.append(row.cells["id"])
        elif group and groups.setdefault(sample_id, group).casefold() != group.casefold():
            raise InputError(
                f"{path}, line {row.line}: expected one group for {sample_id}, found "
                f"'{groups[sample_id]}' and '{group}'. Remove one row."
            )
    if unknown and not groups:
        raise InputError(
            f"{path}: expected ids or paths of this dataset's samples, found {format_list(unknown)}, "
            "and none fits. Write each image's file name or path."
        )
    return groups, unknown


def read_exclusions(path: Path, finder: IdFinder) -> dict[str, str]:
    """The reason for leaving out each listed sample."""
    reasons = {}
    for row in read_table(path, {"id": _SAMPLE_COLUMN}):
        reasons[_known_sample(path, row, finder)] = row.cells.get("reason") or "no reason given"
    return reasons


def read_verdicts(path: Path, finder: IdFinder) -> list[PairVerdict]:
    """A row without a verdict is passed over, so that a copy of links.csv can be filled in."""
    verdicts: dict[tuple[str, str], bool] = {}
    for row in read_table(path, {"a": ("a",), "b": ("b",), "verdict": ("verdict",)}):
        if not (word := row.cells["verdict"]):
            continue
        a, b = sorted(_known_sample(path, row, finder, end) for end in "ab")
        same = _IS_SAME.get(word.casefold())
        if same is None or verdicts.setdefault((a, b), same) != same:
            raise InputError(
                f"{path}, line {row.line}: expected one verdict on {a} and {b}, `same` or "
                f"`different`, found '{word}'{'' if same is None else ' after its opposite'}. "
                "Correct the row."
            )
    return [PairVerdict(a, b, same) for (a, b), same in verdicts.items() if a != b]


def _known_sample(path: Path, row: Row, finder: IdFinder, column: str = "id") -> str:
    if (sample_id := _one_sample(path, row, finder, column)) is None:
        raise InputError(
            f"{path}, line {row.line}: expected a sample's id or path, found "
            f"'{row.cells[column]}', which fits none. Correct or remove the row."
        )
    return sample_id


def _one_sample(path: Path, row: Row, finder: IdFinder, column: str = "id") -> str | None:
    found = finder.find(row.cells[column])
    if len(found) > 1:
        raise InputError(
            f"{path}, line {row.line}: expected one sample, found that '{row.cells[column]}' "
            f"fits {format_list(found)}. Write its whole path."
        )
    return found[0] if found else None
