"""Predictions in a table: a label for each id, or a column for each class."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from foldproof.csvfiles import write_csv
from foldproof.errors import InputError
from foldproof.predictions.forms.base import Form, Pairs
from foldproof.predictions.keys import Loose
from foldproof.readers.ids import TABLE_SUFFIXES
from foldproof.readers.numbers import number_in
from foldproof.readers.tables import SYNONYMS, Row, column_key, read_table
from foldproof.tasks.exam import Exam
from foldproof.text import some_of

KEY_COLUMNS = ("episode_id", "sample_id", *SYNONYMS["id"], *SYNONYMS["path"])
_LABEL_COLUMNS = ("label", "class", "class_name", "class_id")
_OTHER_COLUMNS = (*KEY_COLUMNS, "fold", "seed", "train_fingerprint", "split", "domain", "group")
_PREFIXES = ("p:", "p_", "prob_", "probability_", "")


class LabelTables(Form):
    wanted = "a CSV file"
    saved_as = "predictions.csv"

    def read(self, path: Path, key: str) -> Iterable[Loose] | None:
        if path.suffix.lower() not in TABLE_SUFFIXES:
            return super().read(path, key)
        return self.from_rows(read_table(path, {"id": KEY_COLUMNS}), str(path))

    def from_rows(self, rows: Sequence[Row], where: str) -> Iterator[Loose]:
        return _labels(rows, self.classes, where)

    def save(self, exam: Exam, answers: Pairs, folder: Path) -> None:
        key = "episode_id" if exam.fold.episodes else "sample_id"
        rows = (
            {key: unit.Index, **{f"p:{name}": chance for name, chance in given.items()}}
            if isinstance(given, Mapping)
            else {key: unit.Index, "predicted_name": given}
            for unit, given in answers
        )
        write_csv(folder / self.saved_as, pd.DataFrame(rows))


def placed(row: Row, where: str) -> Loose:
    """A row's id, fold, seed and stamp, without its answer."""
    line, cells = row
    seed = int(number_in(cells.get("seed") or "0", f"{where}, line {line}"))
    fold, stamp = _unguarded(cells.get("fold", "")), cells.get("train_fingerprint")
    return Loose(_unguarded(cells["id"]), None, fold or None, seed, stamp or None)


def _labels(rows: Sequence[Row], classes: Sequence[str], where: str) -> Iterator[Loose]:
    if not rows:
        raise InputError(f"{where}: expected a row for each prediction, found only the header.")
    header = rows[0].cells
    chances = _class_columns(header, classes, where)
    label = None if chances else _label_column(header, classes, where)
    by_id = label is not None and are_ids(label, {r.cells[label] for r in rows}, classes, where)
    for line, cells in rows:
        place = f"{where}, line {line}"
        answer: object = {
            c: number_in(cells[key], place) for c, key in chances.items() if cells[key]
        }
        if label:
            answer = int(number_in(cells[label], place)) if by_id else _unguarded(cells[label])
        yield placed(Row(line, cells), where)._replace(answer=answer)


def _label_column(header: Collection[str], classes: Sequence[str], where: str) -> str:
    found = [name for name in header if re.search(r"(^|_)pred(icted|ictions?|s)?($|_)", name)]
    # An export has both of the last two, and there they are the truth.
    own = _LABEL_COLUMNS[:2] if set(_LABEL_COLUMNS[2:]) <= set(header) else _LABEL_COLUMNS
    if len(found := found or [name for name in own if name in header]) != 1:
        raise InputError(
            f"{where}: expected a `label` column, or one column for each class "
            f"({some_of(classes)}), found {some_of(found or header, 12)}. Rename the columns."
        )
    return found[0]


def are_ids(column: str, labels: set[str], classes: Sequence[str], where: str) -> bool:
    """All labels are read one way, since classes may be named by numbers too."""
    if column.endswith(("_id", "_name")) or not all(text.isdecimal() for text in labels):
        return column.endswith("_id")
    if not labels <= set(classes):
        return True
    if all(int(text) < len(classes) for text in labels) and any(
        classes[int(t)] != t for t in labels
    ):
        raise InputError(
            f"{where}: expected labels that are either names or ids, found numbers that could be "
            f"both (the classes are {some_of(classes)}). Call the column `predicted_name` or "
            "`predicted_id`."
        )
    return False


def _class_columns(header: Collection[str], classes: Sequence[str], where: str) -> dict[str, str]:
    for prefix in _PREFIXES:
        found = {name: key for name in classes if (key := column_key(prefix + name)) in header}
        if len(found) > 1:
            known = {*found.values(), *_OTHER_COLUMNS, *_LABEL_COLUMNS}
            others = [key for key in header if key.startswith(prefix) and key not in known]
            if others and (lacking := [name for name in classes if name not in found]):
                raise InputError(
                    f"{where}: expected a column for {some_of(lacking)} too, found "
                    f"{some_of(others)}. Rename or remove those."
                )
            return found
    return {}


def _unguarded(cell: str) -> str:
    return cell.removeprefix("'")
