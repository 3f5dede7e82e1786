"""Decide which columns of a user's table hold the predicted class. If two could, raise an error.

A table often has the ground truth beside the prediction, and scoring that would give a perfect 1.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from foldproof.data.names import name_key
from foldproof.data.readers.numbers import parse_number, parse_whole_number
from foldproof.data.readers.tables import SYNONYMS, Row, column_key
from foldproof.tasks.predictions.keys import UnmatchedPrediction
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list, suggest_name

# The columns that may hold a row's id, in order of preference.
KEY_COLUMNS = ("episode_id", "sample_id", *SYNONYMS["id"], *SYNONYMS["path"])
# The columns that never hold a prediction.
BOOKKEEPING_COLUMNS = (
    *KEY_COLUMNS,
    *("fold", "seed", "train_fingerprint", "split", "domain", "group", "text"),
    *("shots", "episode_seed", "query"),
)
_LABEL_COLUMNS = ("label", "class")
# An export has both of these, and there they are the ground truth.
_EXPORTED_LABEL_COLUMNS = ("class_name", "class_id")
CLASS_FIELD = "{class}"
_SCORE_PATTERNS = [prefix + CLASS_FIELD for prefix in ("p:", "p_", "prob_", "probability_", "")]
_WHOLE_NUMBER = re.compile(r"\d+([.,]0+)?")
_MAX_DIGITS = 18

# Says whether a class for each row of the table repeats the ground truth.
type TruthTest = Callable[[Sequence[str]], bool]


def is_named_as_prediction(column: str) -> bool:
    """Return whether a column has a name such as `predicted`, `y_pred` or `pred_class`."""
    return bool(re.search(r"(^|_)pred(icted|ictions?|s)?($|_)", column))


def identify_row(row: Row, where: str) -> UnmatchedPrediction:
    """Return a row's id, fold, seed and fingerprint. Its `prediction` is left as None."""
    line, cells = row
    return UnmatchedPrediction(
        key=_unescape(cells["id"]),
        prediction=None,
        fold=_unescape(cells.get("fold", "")) or None,
        seed=parse_whole_number(cells.get("seed") or "0", f"{where}, line {line}"),
        train_fingerprint=cells.get("train_fingerprint") or None,
    )


@dataclass(frozen=True)
class PredictionTable:
    """The rows of a user's table, and the classes that its cells may name."""

    rows: Sequence[Row]
    classes: Sequence[str]
    where: str
    """Names the table at the start of an error message."""

    @property
    def header(self) -> Collection[str]:
        return self.rows[0].cells.keys()

    def require_column(self, name: str) -> str:
        """Return the column that the user means by `name`, or raise an `InputError`."""
        column = column_key(name)
        if column not in self.header:
            raise InputError(
                f"{self.where}: expected the column '{name}', found none. "
                + suggest_name(column, self.header)
            )
        return column

    def labels(self, column: str) -> list[str | int]:
        """Read a column as class names or as class ids. Every cell is read the same way."""
        cells = self._cells(column)
        if not self._holds_ids(column, set(cells)):
            return list(cells)
        return [
            parse_whole_number(cell, f"{self.where}, line {row.line}")
            for cell, row in zip(cells, self.rows, strict=True)
        ]

    def readings(self, column: str) -> list[list[str]]:
        """Return the class of each row, once for each way in which `column` can hold classes.

        There are two readings if it works both as names and as ids, and none if it is neither.
        """
        cells = self._cells(column)
        class_of_name = {name_key(name): name for name in self.classes}
        class_of_id = dict(enumerate(self.classes))
        as_names = {cell: class_of_name.get(name_key(cell)) for cell in set(cells)}
        as_ids = {cell: class_of_id.get(_whole_number(cell)) for cell in as_names}
        return [
            [str(class_of_cell[cell]) for cell in cells]
            for class_of_cell in (as_names, as_ids)
            if None not in class_of_cell.values()
        ]

    def holds_names(self, column: str) -> bool:
        """Return whether a column holds class names, which are not all numbers."""
        cells = {row.cells[column] for row in self.rows}
        return bool(self.readings(column)) and not all(map(_WHOLE_NUMBER.fullmatch, cells))

    def score_columns(self, pattern: str) -> dict[str, str]:
        """Return the column of each class that has one named by `pattern`, such as "p_{class}"."""
        columns = {name: column_key(pattern.replace(CLASS_FIELD, name)) for name in self.classes}
        return {name: column for name, column in columns.items() if column in self.header}

    def require_score_columns(self, pattern: str) -> dict[str, str]:
        """Return the columns of the user's pattern, filled with class names or else with ids."""
        by_id = {
            name: column_key(pattern.replace(CLASS_FIELD, str(class_id)))
            for class_id, name in enumerate(self.classes)
        }
        if columns := self.score_columns(pattern):
            return columns
        if set(by_id.values()) <= set(self.header):
            return by_id
        expected = (pattern.replace(CLASS_FIELD, name) for name in self.classes)
        raise InputError(
            f"{self.where}: expected the columns {format_list(expected)}, or one for each class id "
            f"from 0, found {format_list(self.header, 12)}. Correct the pattern."
        )

    def scores(self, score_columns: dict[str, str]) -> list[dict[str, float]]:
        """Return each row's scores by class.

        Empty cells are left out. The task refuses a row that lacks a class which it needs.
        """
        return [
            {
                name: parse_number(cells[column], f"{self.where}, line {line}")
                for name, column in score_columns.items()
                if cells[column]
            }
            for line, cells in self.rows
        ]

    def ambiguity_error(self, columns: Collection[str], reason: str = "") -> InputError:
        """Return the error that asks the user which of `columns` holds the prediction."""
        return InputError(
            f"{self.where}: expected one column that holds the predicted class, or one for each "
            f"class ({format_list(self.classes)}), found {format_list(columns, 12) or 'none'}"
            f"{reason}. Name it with `--column NAME` (in Python, `column=`), or name those of the "
            f"scores with a pattern such as `--column 'score_{CLASS_FIELD}'`."
        )

    def _cells(self, column: str) -> list[str]:
        return [_unescape(row.cells[column]) for row in self.rows]

    def _holds_ids(self, column: str, cells: set[str]) -> bool:
        """Return whether a column's distinct `cells` are class ids, rather than class names."""
        if column.endswith("_id"):
            return True
        if column.endswith("_name") or not all(map(_WHOLE_NUMBER.fullmatch, cells)):
            return False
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
        could_be_names = {str(_whole_number(cell)) for cell in cells} <= set(self.classes)
        names_equal_ids = all(str(class_id) == name for class_id, name in enumerate(self.classes))
        return not could_be_names or names_equal_ids


def find_predicted_columns(
    table: PredictionTable, column: str | None, is_truth: TruthTest
) -> str | dict[str, str]:
    """Return the column of predicted classes, or else the column of each class's scores.

    `column` is the column or the pattern of score columns that the user named, if any.
    """
    if column and CLASS_FIELD in column:
        return table.require_score_columns(column)
    if column:
        return table.require_column(column)

    data_columns = [name for name in table.header if name not in BOOKKEEPING_COLUMNS]
    non_truth_columns = [
        name for name in data_columns if not any(map(is_truth, table.readings(name)))
    ]
    for pattern in _SCORE_PATTERNS:
        score_columns = table.score_columns(pattern)
        if len(score_columns) > 1:
            others = [name for name in non_truth_columns if name not in score_columns.values()]
            _require_unambiguous_scores(table, score_columns, others)
            return score_columns
    return _choose_label_column(table, data_columns, non_truth_columns)


def _require_unambiguous_scores(
    table: PredictionTable,
    score_columns: dict[str, str],
    other_columns: list[str],
) -> None:
    """Raise an `InputError` if one of `other_columns` could be the real prediction."""
    scores = table.scores(score_columns)
    # One-hot columns are as often the truth as a prediction.
    is_one_hot = all(value in (0, 1) for row in scores for value in row.values())
    if other_columns and is_one_hot:
        raise table.ambiguity_error([*score_columns.values(), *other_columns])

    def agrees_with_scores(classes: list[str]) -> bool:
        return all(
            name not in row or row[name] == max(row.values())
            for row, name in zip(scores, classes, strict=True)
        )

    for column in other_columns:
        if is_named_as_prediction(column) or table.holds_names(column):
            readings = table.readings(column)
            if readings and not any(map(agrees_with_scores, readings)):
                raise table.ambiguity_error([*score_columns.values(), column], ", which disagree")


def _choose_label_column(
    table: PredictionTable, data_columns: list[str], non_truth_columns: list[str]
) -> str:
    """Return the one column that holds the predicted class.

    A name such as `predicted` decides. Failing that, a name such as `label`, or else cells that
    are class names, decide only if every other column is bookkeeping or the ground truth.
    """
    named = [name for name in data_columns if is_named_as_prediction(name)]
    if len(named) > 1:
        named = [name for name in named if table.readings(name)] or named
    if len(named) == 1:
        return named[0]
    if named:
        raise table.ambiguity_error(named)

    is_export = set(_EXPORTED_LABEL_COLUMNS) <= set(data_columns)
    usual_names = _LABEL_COLUMNS if is_export else _LABEL_COLUMNS + _EXPORTED_LABEL_COLUMNS
    candidates = [name for name in usual_names if name in data_columns]
    if not candidates:
        candidates = [name for name in non_truth_columns if table.holds_names(name)]
    if len(candidates) != 1:
        raise table.ambiguity_error(candidates or data_columns)

    [column] = candidates
    # It may be the truth, perhaps with a few corrections, and any other column the prediction.
    if others := [name for name in non_truth_columns if name != column]:
        raise table.ambiguity_error([column, *others])
    return column


def _unescape(cell: str) -> str:
    """Remove the apostrophe that foldproof's own files put before what looks like a formula."""
    return cell.removeprefix("'")


def _whole_number(cell: str) -> int:
    """Return the number in a cell such as "3", "3.0" or "3,0", or -1 for any other cell."""
    if _WHOLE_NUMBER.fullmatch(cell[:_MAX_DIGITS]):
        return int(float(cell.replace(",", ".")))
    return -1
