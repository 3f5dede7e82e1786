"""Tell the predicted classes from the other columns in a copy of the user's test table."""

from collections.abc import Sequence

import pandas as pd

from foldproof.audit.price.keys import plain_cell
from foldproof.data.readers.tables import column_key
from foldproof.tasks.predictions.columns import (
    BOOKKEEPING_COLUMNS,
    CLASS_FIELD,
    PredictionTable,
    is_named_as_prediction,
)
from foldproof.utils.errors import InputError

# pandas reads these as missing, and saves them as empty cells.
_MISSING_VALUES = ("na", "n/a", "nan", "null", "none")


def copied_columns(table: pd.DataFrame, own_rows: pd.DataFrame) -> list[str]:
    """Return the columns that repeat those of `own_rows`, which has the same samples in order."""
    return [
        name
        for name in table
        if name in own_rows and _comparable(table[name]) == _comparable(own_rows[name])
    ]


def candidate_columns(
    table: pd.DataFrame,
    own_rows: pd.DataFrame,
    label_column: str | None,
    classes: Sequence[str],
    where: str,
) -> list[str]:
    """Return the columns that may hold the prediction: those that the user added to their table."""
    # A class may be called "text" or "group", and so may the column of its scores.
    bookkeeping = set(BOOKKEEPING_COLUMNS) - set(map(column_key, classes)) | {"id", "seed"}
    names = [name for name in table if name != label_column and name not in bookkeeping]
    copied = copied_columns(table, own_rows)
    added = [name for name in names if name not in copied]
    declared = _declared_columns(added or names, classes)
    if label_column in table and label_column not in copied and not declared:
        raise InputError(
            f"{where}: expected a column of predictions, found `{label_column}`, which is where "
            "your split has its true labels. Its cells differ from those, as corrected labels "
            "would too. Call the column that holds the predictions `predicted`."
        )
    # With nothing added, one table may still serve as both the split and the predictions.
    if added or declared:
        return added or declared
    raise InputError(
        f"{where}: expected a column of predictions, found only keys and the columns of your "
        "split. Add one called `predicted`, or one for each class's probability."
    )


def evident_column(table: PredictionTable, candidates: Sequence[str]) -> str | None:
    """Return the only candidate that can be a prediction, or the pattern of the score columns.

    Return None to leave the choice to the rules of `score`.
    """
    if len(candidates) == 1:
        cells = {plain_cell(row.cells[candidates[0]]) for row in table.rows}
        if cells <= set(map(plain_cell, table.classes)):
            return candidates[0]
        if any(cell.startswith("0.") for cell in cells):
            raise InputError(
                f"{table.where}: expected classes, or a column of probabilities for each class, "
                f"found fractions in `{candidates[0]}` alone, which say neither their class nor "
                "your threshold. Add the class that you predict as a column called `predicted`."
            )
        return None
    if any(table.readings(name) for name in candidates):
        return None
    return score_pattern(candidates, table.classes)


def score_pattern(columns: Sequence[str], classes: Sequence[str]) -> str | None:
    """Return the one pattern, such as "proba_{class}", by which every class has a column."""
    first_class = column_key(classes[0])
    patterns = {
        name[:start] + CLASS_FIELD + name[start + len(first_class) :]
        for name in columns
        for start in range(len(name))
        if name.startswith(first_class, start)
    }
    complete = [pattern for pattern in patterns if set(_fill(pattern, classes)) <= set(columns)]
    return complete[0] if len(complete) == 1 else None


def _declared_columns(columns: Sequence[str], classes: Sequence[str]) -> list[str]:
    """Return the columns whose names say that they are predictions, or scores of the classes."""
    pattern = score_pattern(columns, classes)
    # Columns that are named after the classes alone are as often the truth, one-hot.
    score_columns = _fill(pattern, classes) if pattern and pattern != CLASS_FIELD else []
    return [name for name in columns if is_named_as_prediction(name) or name in score_columns]


def _fill(pattern: str, classes: Sequence[str]) -> list[str]:
    return [column_key(pattern.replace(CLASS_FIELD, name)) for name in classes]


def _comparable(cells: pd.Series) -> list[str]:
    folded = (plain_cell(cell).casefold() for cell in cells)
    return ["" if cell in _MISSING_VALUES else cell for cell in folded]
