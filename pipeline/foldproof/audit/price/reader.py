"""Read predictions that are keyed as the user's own split is, with the readers of `score`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldproof.audit.price.columns import candidate_columns, copied_columns, evident_column
from foldproof.audit.price.keys import OwnKeys, SampleIds, own_coco_ids
from foldproof.audit.price.order import ADVICE, require_evidence_of_order
from foldproof.data.readers.ids import TABLE_SUFFIXES
from foldproof.data.readers.tables import ANY_COLUMN, Row, column_key, read_table
from foldproof.tasks.base import Task
from foldproof.tasks.labels import Label, most_likely_class
from foldproof.tasks.predictions.arrays import as_array
from foldproof.tasks.predictions.base import PredictionFormat
from foldproof.tasks.predictions.columns import (
    KEY_COLUMNS,
    PredictionTable,
    is_named_as_prediction,
)
from foldproof.tasks.predictions.keys import UnmatchedPrediction
from foldproof.tasks.predictions.sources import load_lazily, read_predictions, text_rows
from foldproof.tasks.predictions.stamped import KeyedPredictions, Predictions
from foldproof.tasks.subset import iter_units
from foldproof.utils.errors import InputError
from foldproof.utils.files import read_text
from foldproof.utils.text import format_count, format_list

_IN_MEMORY = "The predictions"
# The column that holds keys which came without a name.
_ANY_KEY = "sample_id"


class OwnPredictions(PredictionFormat):
    """The task's own format, behind a step that turns the user's keys into sample ids."""

    def __init__(
        self, task: Task, keys: OwnKeys, raw: Path, label_column: str | None, column: str | None
    ) -> None:
        subset = keys.subset
        manifest = subset.manifest
        if "coco_id" in manifest.samples:
            coco_ids = own_coco_ids(manifest, raw, subset.ids)
            manifest = replace(manifest, samples=manifest.samples.assign(coco_id=coco_ids))
        super().__init__(manifest, column, partial(keys.truths_of, task))
        self._task = task
        self._keys = keys
        self._label_column = label_column
        self._format = task.prediction_format(manifest, column, self.truths_of)
        self._predicts_one_class = manifest.annotation.one_class_per_sample
        # Sentences that tell the user how their predictions were read.
        self.notes: list[str] = []

    def by_seed(self, source: Any) -> Iterator[tuple[int, KeyedPredictions]]:
        """Yield each training seed, with its predictions for the test samples."""
        source = self._tabulate_classes(source)
        if isinstance(source, pd.DataFrame):
            models: Iterable[Predictions] = self._keys.group_by_model(self._read_frame(source))
        else:
            models = read_predictions(source, self._keys, self)
        for model in models:
            pairs = load_lazily(model.pairs, self._keys)
            if isinstance(source, str | PathLike | pd.DataFrame):
                self._note_filled_in(model.pairs)
                pairs = self._format.complete(self._keys.subset, pairs)
            yield model.seed, pairs

    def read(self, path: Path, key: str) -> Iterable[UnmatchedPrediction] | None:
        if self._format.reads_tables and path.suffix.lower() in TABLE_SUFFIXES:
            return self.from_rows(self._read_table(path), str(path))
        return self._format.read(path, key)

    def from_rows(self, rows: Sequence[Row], where: str) -> Iterator[UnmatchedPrediction]:
        if not self._format.reads_tables:
            return self._format.from_rows(rows, where)
        if not rows:
            raise InputError(f"{where}: expected a row for each prediction, found only the header.")
        table = pd.DataFrame([row.cells for row in rows], index=[row.line for row in rows])
        key_columns, ids = self._identify_rows(table, where)
        table = table.assign(id=ids)
        table = table[table.id.isin(self._keys.test_ids)]
        if not self._predicts_one_class:
            unused_keys = [name for name in key_columns if name != "id"]
            return self._format.from_rows(_as_rows(table.drop(columns=unused_keys)), where)

        entries = list(self._read_classes(self._without_repeats(table), key_columns, where))
        actual, predicted = self._actual_and_predicted(entries)
        self._require_not_the_truth(actual, predicted, where)
        if any(isinstance(entry.prediction, int) for entry in entries):
            self._note_class_order("Numbers")
        if not key_columns:
            require_evidence_of_order(actual, list(map(most_likely_class, predicted)), where)
            self.notes.append("The predictions have no key, and were taken in the table's order.")
        return iter(entries)

    def _tabulate_classes(self, source: Any) -> Any:
        """Return an array, a list or a mapping of classes as a table, and others as they are."""
        if isinstance(source, str | PathLike):
            is_array = Path(source).suffix.lower() == ".npy" and Path(source).is_file()
            if not (self._predicts_one_class and is_array):
                return source
            source = self.load(Path(source))
        if isinstance(source, pd.Series) and _is_row_numbers(source.index):
            source = source.tolist()
        if isinstance(source, Mapping | pd.Series):
            labels = [label for _, label in source.items()]
            if not (self._predicts_one_class and labels and all(map(np.isscalar, labels))):
                return source
            # The rules for a table tell class ids from class names that are numbers.
            keys = source.index if isinstance(source, pd.Series) else pd.Index(list(source))
            return pd.DataFrame({"predicted": labels}, keys.rename(keys.name or _ANY_KEY))
        if isinstance(source, pd.DataFrame):
            return source
        if not self._predicts_one_class:
            raise InputError(
                f"Expected a key for each prediction, found a {type(source).__name__} without any. "
                "Give a mapping from each sample's path to its prediction, or a folder of files."
            )
        return self._table_of_array(source)

    def _table_of_array(self, source: Any) -> pd.DataFrame:
        """Return a class for each sample, or a score for each sample and class, as a table."""
        try:
            array = as_array(source)
        except ValueError:
            array = np.empty(())
        if array.ndim == 1:
            return pd.DataFrame({"predicted": array})
        if array.shape[1:] == (len(self.classes),):
            self._note_class_order("The array's columns")
            return pd.DataFrame(array, columns=[f"p:{name}" for name in self.classes])
        raise InputError(
            f"Expected a path, a DataFrame, a mapping, or an array with a class or "
            f"{len(self.classes)} scores for each test sample, found {str(source)[:80]}."
        )

    def _read_frame(self, frame: pd.DataFrame) -> Iterator[UnmatchedPrediction]:
        if frame.index.nlevels > 1:
            frame = frame.reset_index()
        elif frame.index.name is None and not _is_row_numbers(frame.index):
            frame = frame.rename_axis(_ANY_KEY)
        return self.from_rows(text_rows(frame), _IN_MEMORY)

    def _read_table(self, path: Path) -> list[Row]:
        """Read a table whose header has a known column, or else is its first line."""
        known_names = ["predicted", *self._keys.own_rows, *KEY_COLUMNS]
        try:
            return read_table(path, {ANY_COLUMN: known_names})
        except InputError:
            if path.suffix.lower() == ".parquet":
                raise
            first_line = read_text(path).strip().partition("\n")[0]
            names = [column_key(name.strip(' "')) for name in re.split(r'[,;\t|"]', first_line)]
            return read_table(path, {ANY_COLUMN: [*known_names, *filter(None, names)]})

    def _identify_rows(self, table: pd.DataFrame, where: str) -> tuple[list[str], SampleIds]:
        """Return the columns that vouch for each row's sample, if any do, and those samples."""
        identified = self._keys.identify_rows(table, where)
        if identified and self._keys.test_ids.issubset(identified[1]):
            return identified
        own_rows = self._keys.own_rows
        fits_own_rows = self._predicts_one_class and len(table) == len(own_rows)
        shared = [name for name in table if name in own_rows and name != self._label_column]
        is_in_order = fits_own_rows and set(shared) <= set(copied_columns(table, own_rows))
        # Repeated texts have no key, but a copy that keeps every row's place needs none.
        if is_in_order and shared and _tells_most_rows_apart(table[shared]):
            return shared, own_rows.index.tolist()
        has_repeated_rows = fits_own_rows and bool(shared) and table[shared].duplicated().any()
        # Scoring will name the samples that have no prediction.
        if identified and not has_repeated_rows:
            return identified
        if is_in_order and not identified:
            return [], own_rows.index.tolist()
        row_ids = self._keys.row_ids
        if self._predicts_one_class and len(table) == len(row_ids) and not (identified or shared):
            return [], row_ids.tolist()
        if has_repeated_rows:
            cause = "some of its rows are alike, so they must keep the test table's order"
        elif fits_own_rows:
            cause = "its rows differ from the test table's"
        elif len(own_rows) and self._predicts_one_class:
            cause = f"it has {len(table):,} rows where the test table has {len(own_rows):,}"
        else:
            cause = "nothing shows the order of its rows"
        raise InputError(
            f"{where}: expected a column that names each row's sample, found "
            f"{format_list(table, 12)}, and {cause}. {ADVICE}"
        )

    def _read_classes(
        self, table: pd.DataFrame, key_columns: list[str], where: str
    ) -> Iterator[UnmatchedPrediction]:
        """Read the rows of test samples, showing the task's format only what may be predicted."""
        if not self.column:
            own_rows = self._own_rows_of(table.id)
            others = table.drop(columns=key_columns) if len(key_columns) == 1 else table
            names = candidate_columns(others, own_rows, self._label_column, self.classes, where)
            has_seeds = "seed" in table and "seed" not in own_rows
            table = table.assign(seed=table.seed if has_seeds else "")[["id", "seed", *names]]
            classes = PredictionTable(_as_rows(table), self.classes, where)
            self._format.column = evident_column(classes, names)
        entries = self._format.from_rows(_as_rows(table), where)
        self.scored_columns = self._format.scored_columns
        return entries

    def _own_rows_of(self, ids: pd.Series) -> pd.DataFrame:
        return self._keys.own_rows.reindex(ids, fill_value="")

    def _without_repeats(self, table: pd.DataFrame) -> pd.DataFrame:
        """Keep the first prediction of a sample that the test table repeats just as often."""
        n_listed = table.id.map(self._keys.row_ids.value_counts())
        is_repeat = table.id.duplicated() & (table.groupby("id").id.transform("size") == n_listed)
        if is_repeat.any():
            self.notes.append("A sample that the test table repeats was scored once.")
        return table[~is_repeat]

    def _actual_and_predicted(
        self, entries: list[UnmatchedPrediction]
    ) -> tuple[list[str], list[Label]]:
        subset = self._keys.subset
        units = {unit.key: unit for unit in iter_units(subset.units)}
        actual = [self._task.truth(subset, units[entry.key]) for entry in entries]
        predicted = [
            self._task.parse_prediction(subset, units[entry.key], entry.prediction)
            for entry in entries
        ]
        return actual, predicted

    def _require_not_the_truth(self, actual: list[str], predicted: list[Label], where: str) -> None:
        """Refuse columns that repeat every true label, unless they are called predictions."""
        is_declared = self.column or any(map(is_named_as_prediction, self.scored_columns))
        is_declared = is_declared and self._label_column not in self.scored_columns
        if not is_declared and all(map(_is_certain_of, predicted, actual, strict=True)):
            raise InputError(
                f"{where}: expected predictions, found the true label of every sample in "
                f"{format_list(f'`{name}`' for name in self.scored_columns)}. Add the model's "
                "output as a column called `predicted`, or rename this one if it is that."
            )

    def _note_class_order(self, subject: str) -> None:
        """Say how the classes are numbered, since the user's own code may number them otherwise."""
        self.notes.append(f"{subject} were read in the order {format_list(self.classes, 10)}.")

    def _note_filled_in(self, pairs: KeyedPredictions) -> None:
        """Say how many samples the format fills in, as detection's does for an image left out."""
        subset = self._keys.subset
        predicted = {key for key, _ in pairs}
        filled_in = {key for key, _ in self._format.complete(subset, [])} - predicted
        if filled_in and self._keys.unknown_keys:
            raise InputError(
                "Expected predictions for samples of this data, found some for "
                f"{format_list(dict.fromkeys(self._keys.unknown_keys), 3)} [extra-prediction], and "
                f"none for {format_list(sorted(filled_in), 3)}. Correct or remove the former."
            )
        if filled_in:
            samples = format_count(len(filled_in), "test sample")
            self.notes.append(f"The predictions leave out {samples}, scored as finding nothing.")


def _as_rows(table: pd.DataFrame) -> list[Row]:
    return list(map(Row, table.index, table.to_dict("records"), strict=True))


def _is_row_numbers(index: pd.Index) -> bool:
    return index.name is None and pd.api.types.is_integer_dtype(index)


def _tells_most_rows_apart(cells: pd.DataFrame) -> bool:
    return cells.duplicated().mean() < 0.5


def _is_certain_of(prediction: Label, class_name: str) -> bool:
    """Return whether a prediction is this class's name, or its one-hot scores."""
    if isinstance(prediction, str):
        return prediction == class_name
    return all(score == (name == class_name) for name, score in prediction.items())
