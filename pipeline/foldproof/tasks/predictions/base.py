"""What reading and saving predictions need of a kind of answer."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from foldproof.data.manifest.tables import Manifest
from foldproof.data.readers.tables import Row
from foldproof.tasks.predictions.keys import UnmatchedPrediction
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.arrays import load_untrusted
from foldproof.utils.errors import InputError, UnreadableError
from foldproof.utils.text import safe_path

Pairs = Iterable[tuple[Any, Any]]


class PredictionFormat:
    """Reads and writes one .npy file for each prediction. Subclasses add other kinds of file."""

    # For the message when none is found.
    wanted: ClassVar[str] = "<fold>/<id>.npy"
    # Ends the name of each file that `save` writes.
    saved_as: ClassVar[str] = ".npy"

    def __init__(
        self,
        manifest: Manifest,
        column: str | None = None,
        truths_of: Callable[[str], Collection[Any]] = lambda key: (),
    ) -> None:
        """`column` is the one that the user named. `truths_of` gives a key's truth in each fold."""
        self.column, self.truths_of = column, truths_of
        self.manifest, self.classes = manifest, list(manifest.class_ids)

    def read(self, path: Path, key: str) -> Iterable[UnmatchedPrediction] | None:
        """None for a file of another kind. `key` is its name, for a file that holds one answer.

        Large answers come as functions that read them, so that one at a time is in memory.
        """
        if path.suffix.lower() == ".npz":
            names = self.load(path).files
            return (UnmatchedPrediction(name, partial(self.load, path, name)) for name in names)
        return (
            [UnmatchedPrediction(key, partial(self.load, path))] if self.holds_one(path) else None
        )

    def holds_one(self, path: Path) -> bool:
        return path.suffix.lower() == ".npy"

    def load(self, path: Path, name: str | None = None) -> Any:
        try:
            if path.suffix.lower() not in (".npy", ".npz"):
                return self.decoded(path)
            return load_untrusted(path, name)
        except UnreadableError as error:
            raise InputError(
                f"{path}: expected a mask or an array of numbers, found a file that cannot be read "
                f"({error}). Write it again."
            ) from None

    def decoded(self, path: Path) -> Any:
        raise NotImplementedError

    def from_rows(self, rows: Sequence[Row], where: str) -> Iterator[UnmatchedPrediction]:
        raise InputError(f"{where}: expected {self.wanted}, found a table.")

    def completed(self, subset: FoldSubset, answers: Pairs) -> Pairs:
        """For a form whose files may leave answers out."""
        return answers

    def save(self, subset: FoldSubset, answers: Pairs, folder: Path) -> None:
        """`answers` are units, and what their task has accepted."""
        for unit, array in answers:
            path = folder / f"{safe_path(unit.Index)}.npy"
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, array)
