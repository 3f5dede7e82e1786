"""Read and save predicted classes as a table, with a label for each id or a score per class."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from foldproof.data.readers.ids import TABLE_SUFFIXES
from foldproof.data.readers.tables import Row, read_table
from foldproof.tasks.predictions.base import PredictionFormat
from foldproof.tasks.predictions.columns import (
    KEY_COLUMNS,
    PredictionTable,
    find_predicted_columns,
    identify_row,
)
from foldproof.tasks.predictions.keys import UnmatchedPrediction
from foldproof.tasks.subset import FoldSubset, UnitPredictions
from foldproof.utils.csv_files import write_csv
from foldproof.utils.errors import InputError


class LabelTables(PredictionFormat):
    """Tables with one row for each sample or episode."""

    expected_files = "a CSV file"
    saved_suffix = "predictions.csv"
    reads_tables = True

    def read(self, path: Path, key: str) -> Iterable[UnmatchedPrediction] | None:
        if path.suffix.lower() not in TABLE_SUFFIXES:
            return super().read(path, key)
        return self.from_rows(read_table(path, {"id": KEY_COLUMNS}), str(path))

    def from_rows(self, rows: Sequence[Row], where: str) -> Iterator[UnmatchedPrediction]:
        if not rows:
            raise InputError(f"{where}: expected a row for each prediction, found only the header.")
        identities = [identify_row(row, where) for row in rows]
        truths_by_row = [self.truths_of(identity.key) for identity in identities]

        def is_truth(classes: Sequence[str]) -> bool:
            # A row with an unknown id has no truth, and so gives no evidence.
            matches = [
                name in truths
                for name, truths in zip(classes, truths_by_row, strict=True)
                if truths
            ]
            return bool(matches) and all(matches)

        table = PredictionTable(rows, self.classes, where)
        columns = find_predicted_columns(table, self.column, is_truth)
        labels = table.labels(columns) if isinstance(columns, str) else table.scores(columns)
        self.scored_columns = [columns] if isinstance(columns, str) else list(columns.values())
        return (
            identity._replace(prediction=label)
            for identity, label in zip(identities, labels, strict=True)
        )

    def save(self, subset: FoldSubset, predictions: UnitPredictions, folder: Path) -> None:
        id_column = "episode_id" if subset.fold.episodes else "sample_id"
        rows = []
        for unit, label in predictions:
            if isinstance(label, Mapping):
                cells = {f"p:{name}": score for name, score in label.items()}
            else:
                cells = {"predicted_name": label}
            rows.append({id_column: unit.key, **cells})
        write_csv(folder / self.saved_suffix, pd.DataFrame(rows))
