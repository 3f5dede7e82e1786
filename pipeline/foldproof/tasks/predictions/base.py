"""The base class for reading a task's predictions from files, and for saving them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from foldproof.data.manifest.tables import Manifest
from foldproof.data.readers.tables import Row
from foldproof.tasks.predictions.keys import UnmatchedPrediction
from foldproof.tasks.predictions.stamped import KeyedPredictions
from foldproof.tasks.subset import FoldSubset, UnitPredictions
from foldproof.utils.arrays import load_untrusted
from foldproof.utils.errors import InputError, UnreadableError
from foldproof.utils.text import safe_path


class PredictionFormat:
    """Reads and writes one .npy file for each prediction. Subclasses add other kinds of file."""

    expected_files: ClassVar[str] = "<fold>/<id>.npy"
    """Describes the files, for the error message when none is found."""
    saved_suffix: ClassVar[str] = ".npy"
    """Ends the name of each file that `save` writes."""
    reads_tables: ClassVar[bool] = False
    """Whether it implements `from_rows`."""

    def __init__(
        self,
        manifest: Manifest,
        column: str | None = None,
        truths_of: Callable[[str], Collection[Any]] = lambda key: (),
    ) -> None:
        """`column` is the table column that the user named as the prediction, if any.

        `truths_of` returns an id's ground truth in each fold that has it.
        """
        self.manifest = manifest
        self.classes = list(manifest.class_ids)
        self.column = column
        self.truths_of = truths_of
        # The columns that `from_rows` took for the prediction, where it had to choose.
        self.scored_columns: list[str] = []

    def read(self, path: Path, key: str) -> Iterable[UnmatchedPrediction] | None:
        """Return the predictions in a file, or None if it is a file of another kind.

        `key` is the id that the file's path gives, for a file that holds one prediction. Large
        predictions come as functions that read them, so that one at a time is in memory.
        """
        if path.suffix.lower() == ".npz":
            names = self.load(path).files
            return (UnmatchedPrediction(name, partial(self.load, path, name)) for name in names)
        if self.holds_one_prediction(path):
            return [UnmatchedPrediction(key, partial(self.load, path))]
        return None

    def holds_one_prediction(self, path: Path) -> bool:
        return path.suffix.lower() == ".npy"

    def load(self, path: Path, array_name: str | None = None) -> Any:
        """Return the content of a file, or one named array of an .npz file."""
        try:
            if path.suffix.lower() in (".npy", ".npz"):
                return load_untrusted(path, array_name)
            return self.decode(path)
        except UnreadableError as error:
            raise InputError(
                f"{path}: expected a mask or an array of numbers, found a file that cannot be read "
                f"({error}). Write it again."
            ) from None

    def decode(self, path: Path) -> Any:
        """Read a file that is not NumPy's, and that `holds_one_prediction` accepts."""
        raise NotImplementedError

    def from_rows(self, rows: Sequence[Row], where: str) -> Iterator[UnmatchedPrediction]:
        """Return the predictions in a CSV file or a DataFrame. `where` starts an error message."""
        raise InputError(f"{where}: expected {self.expected_files}, found a table.")

    def complete(self, subset: FoldSubset, predictions: KeyedPredictions) -> KeyedPredictions:
        """Add whatever files of this format may leave unsaid, once their fold is known."""
        return predictions

    def save(self, subset: FoldSubset, predictions: UnitPredictions, folder: Path) -> None:
        """Write parsed predictions into `folder`."""
        for unit, array in predictions:
            path = folder / f"{safe_path(unit.key)}.npy"
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, array)
