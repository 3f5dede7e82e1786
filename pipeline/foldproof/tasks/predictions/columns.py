"""Deciding which columns of a table hold the predicted class. If two could, foldproof asks."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from foldproof.data.names import name_key
from foldproof.data.readers.numbers import number_in, whole_number_in
from foldproof.data.readers.tables import SYNONYMS, Row, column_key
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list, suggest_name

KEY_COLUMNS = ("episode_id", "sample_id", *SYNONYMS["id"], *SYNONYMS["path"])
LABEL_COLUMNS = ("label", "class", "class_name", "class_id")
_BOOKKEEPING = (
    *KEY_COLUMNS,
    *("fold", "seed", "train_fingerprint", "split", "domain", "group", "text"),
    *("shots", "episode_seed", "query"),
)
_CLASS_FIELD = "{class}"
_SCORE_PATTERNS = [f"{start}{_CLASS_FIELD}" for start in ("p:", "p_", "prob_", "probability_", "")]
_WHOLE_NUMBER = re.compile(r"\d+([.,]0+)?")


def says_predicted(column: str) -> bool:
    return bool(re.search(r"(^|_)pred(icted|ictions?|s)?($|_)", column))


def unguarded(cell: str) -> str:
    """Remove the apostrophe that foldproof's own files put before what looks like a formula."""
    return cell.removeprefix("'")


@dataclass(frozen=True)
class PredictionTable:
    """The rows of a user's table, and the classes that its cells may name."""

    rows: Sequence[Row]
    classes: Sequence[str]
    where: str

    @property
    def header(self) -> Collection[str]:
        return self.rows[0].cells.keys()

    def named_column(self, name: str) -> str:
        if (key := column_key(name)) not in self.header:
            raise InputError(
                f"{self.where}: expected the column '{name}', found none. "
                + suggest_name(key, self.header)
            )
        return key

    def labels(self, column: str) -> list[str | int]:
        """Read a column as class names or as class ids. Every cell is read the same way."""
        cells = [unguarded(row.cells[column]) for row in self.rows]
        if not self._holds_ids(column, set(cells)):
            return list(cells)
        places = (f"{self.where}, line {row.line}" for row in self.rows)
        return list(map(whole_number_in, cells, places, strict=True))

    def readings(self, column: str) -> list[list[str]]:
        """Return the class of each row, once for each way in which `column` can hold classes."""
        cells = [unguarded(row.cells[column]) for row in self.rows]
        names = {name_key(name): name for name in self.classes}
        by_name = {cell: names.get(name_key(cell)) for cell in set(cells)}
        ids = dict(enumerate(self.classes))
        by_id = {cell: ids.get(_whole_number(cell)) for cell in by_name}
        return [
            [str(meaning[cell]) for cell in cells]
            for meaning in (by_name, by_id)
            if None not in meaning.values()
        ]

    def holds_names(self, column: str) -> bool:
        cells = {row.cells[column] for row in self.rows}
        return bool(self.readings(column)) and not all(map(_WHOLE_NUMBER.fullmatch, cells))

    def score_columns(self, pattern: str) -> dict[str, str]:
        keys = {name: column_key(pattern.replace(_CLASS_FIELD, name)) for name in self.classes}
        return {name: key for name, key in keys.items() if key in self.header}

    def scores(self, columns: dict[str, str]) -> list[dict[str, float]]:
        """Empty cells are left out. The task refuses a row that lacks a class which it needs."""
        return [
            {
                name: number_in(cells[key], f"{self.where}, line {line}")
                for name, key in columns.items()
                if cells[key]
            }
            for line, cells in self.rows
        ]

    def ambiguity(self, columns: Collection[str], why: str = "") -> InputError:
        return InputError(
            f"{self.where}: expected one column that holds the predicted class, or one for each "
            f"class ({format_list(self.classes)}), found {format_list(columns, 12) or 'none'}{why}. Name "
            "it with `--column NAME` (in Python, `column=`), or name those of the scores with "
            f"such as `--column 'score_{_CLASS_FIELD}'`."
        )

    def _holds_ids(self, column: str, cells: set[str]) -> bool:
        if column.endswith(("_id", "_name")) or not all(map(_WHOLE_NUMBER.fullmatch, cells)):
            return column.endswith("_id")
        readings = self.readings(column)
        if len(readings) == 2 and readings[0] != readings[1]:
            raise InputError(
                f"{self.where}: expected labels that are either names or ids, found numbers that "
                f"could be both (the classes are {format_list(self.classes)}). Call the column "
                "`predicted_name` or `predicted_id`."
            )
        if cells <= set(self.classes):
            return False
        # Classes 1 to 7, written 1.0 to 7.0, must not be taken for the ids 1 to 7.
        named_by_numbers = {str(_whole_number(cell)) for cell in cells} <= set(self.classes)
        return not named_by_numbers or all(str(n) == name for n, name in enumerate(self.classes))


def _whole_number(cell: str) -> int:
    return int(float(cell.replace(",", "."))) if _WHOLE_NUMBER.fullmatch(cell[:18]) else -1


def read_predicted_classes(
    table: PredictionTable, column: str | None, is_truth: Callable[[Sequence[str]], bool]
) -> Sequence[str | int | dict[str, float]]:
    """Return each row's prediction: a class name, a class id, or a score for each class.

    `column` is what the user named, if anything. `is_truth` says whether a class for each row
    repeats the ground truth, which tables often hold beside the prediction.
    """
    if column and _CLASS_FIELD in column:
        if not (columns := table.score_columns(column)):
            raise table.ambiguity(table.header)
        return table.scores(columns)
    if column:
        return table.labels(table.named_column(column))

    # The columns that might be the model's answer: neither bookkeeping nor the truth.
    free = [name for name in table.header if name not in _BOOKKEEPING]
    unexplained = [name for name in free if not any(map(is_truth, table.readings(name)))]
    for pattern in _SCORE_PATTERNS:
        if len(columns := table.score_columns(pattern)) > 1:
            others = [name for name in unexplained if name not in columns.values()]
            return _checked_scores(table, columns, others, is_truth)
    return table.labels(_label_column(table, free, unexplained))


def _checked_scores(
    table: PredictionTable,
    columns: dict[str, str],
    others: list[str],
    is_truth: Callable[[Sequence[str]], bool],
) -> list[dict[str, float]]:
    scores = table.scores(columns)
    best = [max(row, key=row.__getitem__, default="") for row in scores]
    is_one_hot = all(value in (0, 1) for row in scores for value in row.values())
    if others and is_one_hot and is_truth(best):
        raise table.ambiguity([*columns.values(), *others], ", of which the first are the truth")

    def has_top_score(row: dict[str, float], name: str) -> bool:
        return name not in row or row[name] == max(row.values())

    for other in others:
        readings = (
            table.readings(other) if says_predicted(other) or table.holds_names(other) else []
        )
        if readings and not any(all(map(has_top_score, scores, r, strict=True)) for r in readings):
            raise table.ambiguity([*columns.values(), other], ", which disagree")
    return scores


def _label_column(table: PredictionTable, free: list[str], unexplained: list[str]) -> str:
    predicted = [name for name in free if says_predicted(name)]
    if len(predicted) > 1:
        predicted = [name for name in predicted if table.readings(name)] or predicted
    if len(predicted) == 1:
        return predicted[0]
    # An export has both of the last two, and there they are the truth.
    usual = LABEL_COLUMNS[:2] if set(LABEL_COLUMNS[2:]) <= set(free) else LABEL_COLUMNS
    found = [name for name in usual if name in free]
    found = found or [name for name in unexplained if table.holds_names(name)]
    if predicted or len(found) != 1:
        raise table.ambiguity(predicted or found or table.header)
    [column] = found
    if column not in unexplained and unexplained:
        raise table.ambiguity([column, *unexplained], f", and `{column}` repeats the ground truth")
    if rivals := [name for name in unexplained if name != column and table.readings(name)]:
        raise table.ambiguity([column, *rivals])
    return column
