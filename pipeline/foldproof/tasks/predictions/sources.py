"""Turn whatever a user passes to `score` into the `Predictions` of each model."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from foldproof.data.readers.tables import Row, column_key, first_column
from foldproof.tasks.predictions.base import PredictionFormat
from foldproof.tasks.predictions.columns import KEY_COLUMNS
from foldproof.tasks.predictions.folders import read_path
from foldproof.tasks.predictions.keys import PredictionKeys, UnmatchedPrediction
from foldproof.tasks.predictions.stamped import KeyedPredictions, Predictions
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list


def read_predictions(
    source: Any, keys: PredictionKeys, prediction_format: PredictionFormat
) -> Iterable[Predictions]:
    """Return each model's predictions, from a path, a DataFrame, a mapping or `Predictions`."""
    if isinstance(source, str | PathLike):
        if not Path(source).exists():
            raise InputError(f"Expected predictions at {source}, found nothing. Check the path.")
        return keys.group_by_model(read_path(Path(source), keys, prediction_format))
    if isinstance(source, pd.DataFrame):
        return keys.group_by_model(prediction_format.from_rows(_rows_with_ids(source), "The table"))
    if isinstance(source, Mapping | pd.Series):
        return keys.group_by_model(_read_mapping(source, keys))
    if isinstance(source, Predictions):
        return [source]
    return map(_require_stamped, source)


def load_lazily(pairs: KeyedPredictions, keys: PredictionKeys) -> KeyedPredictions:
    """Yield each prediction with its id. One that comes as a function is read only then."""
    for key, prediction in pairs:
        yield keys.id_of(key), prediction() if callable(prediction) else prediction


def _read_mapping(
    mapping: Mapping[str, Any] | pd.Series, keys: PredictionKeys
) -> Iterator[UnmatchedPrediction]:
    """Yield the entries of a mapping from id to prediction, or from fold to such a mapping."""
    items = list(mapping.items())
    is_by_fold = all(key in keys.subsets and isinstance(value, Mapping) for key, value in items)
    if is_by_fold:
        for fold, predictions in items:
            for key, prediction in predictions.items():
                yield UnmatchedPrediction(key, prediction, fold)
    else:
        for key, prediction in items:
            yield UnmatchedPrediction(key, prediction)


def text_rows(frame: pd.DataFrame) -> list[Row]:
    """Return a DataFrame's rows as if read from a CSV file. An index with a name is a column."""
    index_is_new_column = frame.index.name not in (None, *frame.columns)
    frame = frame.reset_index(drop=not index_is_new_column)
    frame = frame.rename(columns=lambda name: column_key(str(name)))
    repeated = frame.columns[frame.columns.duplicated()]
    if len(repeated):
        raise InputError(f"Expected each column once, found '{repeated[0]}' twice. Remove one.")
    text = frame.astype(str).where(frame.notna(), "")
    return [Row(number, cells) for number, cells in enumerate(text.to_dict("records"))]


def _rows_with_ids(frame: pd.DataFrame) -> list[Row]:
    """Return a DataFrame's rows as text, each with an `id` cell."""
    rows = text_rows(frame)
    if not rows:
        return []
    header = rows[0].cells
    id_column = first_column(KEY_COLUMNS, header)
    if id_column is None:
        raise InputError(
            f"Expected a `sample_id` or `episode_id` column, found {format_list(header)}."
        )
    return [Row(line, cells | {"id": cells[id_column]}) for line, cells in rows]


def _require_stamped(value: object) -> Predictions:
    if not isinstance(value, Predictions):
        raise InputError(
            f"Expected what `fold.predictions(...)` gives, found {type(value).__name__}. Wrap each "
            "fold's ids and predictions in that, or give a mapping, a DataFrame or a path."
        )
    return value
