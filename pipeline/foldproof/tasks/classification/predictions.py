"""Predictions in a table: a label for each id, or a column for each class."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from foldproof.data.readers.ids import TABLE_SUFFIXES
from foldproof.data.readers.numbers import whole_number_in
from foldproof.data.readers.tables import Row, read_table
from foldproof.tasks.predictions.base import Pairs, PredictionFormat
from foldproof.tasks.predictions.columns import (
    KEY_COLUMNS,
    PredictionTable,
    read_predicted_classes,
    unguarded,
)
from foldproof.tasks.predictions.keys import UnmatchedPrediction
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.csv_files import write_csv
from foldproof.utils.errors import InputError


class LabelTables(PredictionFormat):
    wanted = "a CSV file"
    saved_as = "predictions.csv"

    def read(self, path: Path, key: str) -> Iterable[UnmatchedPrediction] | None:
        if path.suffix.lower() not in TABLE_SUFFIXES:
            return super().read(path, key)
        return self.from_rows(read_table(path, {"id": KEY_COLUMNS}), str(path))

    def from_rows(self, rows: Sequence[Row], where: str) -> Iterator[UnmatchedPrediction]:
        if not rows:
            raise InputError(f"{where}: expected a row for each prediction, found only the header.")
        places = [placed(row, where) for row in rows]
        truths = [self.truths_of(place.key) for place in places]

        def is_truth(classes: Sequence[str]) -> bool:
            known = [(name, own) for name, own in zip(classes, truths, strict=True) if own]
            return bool(known) and all(name in own for name, own in known)

        table = PredictionTable(rows, self.classes, where)
        answers = read_predicted_classes(table, self.column, is_truth)
        return (place._replace(answer=a) for place, a in zip(places, answers, strict=True))

    def save(self, subset: FoldSubset, answers: Pairs, folder: Path) -> None:
        key = "episode_id" if subset.fold.episodes else "sample_id"
        rows = (
            {key: unit.Index, **{f"p:{name}": chance for name, chance in given.items()}}
            if isinstance(given, Mapping)
            else {key: unit.Index, "predicted_name": given}
            for unit, given in answers
        )
        write_csv(folder / self.saved_as, pd.DataFrame(rows))


def placed(row: Row, where: str) -> UnmatchedPrediction:
    """A row's id, fold, seed and stamp, without its answer."""
    line, cells = row
    seed = whole_number_in(cells.get("seed") or "0", f"{where}, line {line}")
    fold, stamp = unguarded(cells.get("fold", "")), cells.get("train_fingerprint")
    return UnmatchedPrediction(unguarded(cells["id"]), None, fold or None, seed, stamp or None)
