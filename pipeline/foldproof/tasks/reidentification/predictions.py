"""Read and save predicted embeddings as one .npz file of ids and vectors for each fold."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from foldproof.tasks.predictions.base import PredictionFormat
from foldproof.tasks.predictions.keys import UnmatchedPrediction
from foldproof.tasks.subset import FoldSubset, UnitPredictions
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list


class VectorFiles(PredictionFormat):
    """Files with two arrays: N strings called `ids`, and [N, length] numbers called `vectors`."""

    expected_files = "<fold>.npz, with `ids` and `vectors`,"
    saved_suffix = "vectors.npz"

    def read(self, path: Path, key: str) -> Iterable[UnmatchedPrediction] | None:
        array_names = self.load(path).files if path.suffix.lower() == ".npz" else []
        if "ids" not in array_names:
            return super().read(path, key)
        # A missing or unreadable array gets the error below, which says how to save both.
        with suppress(KeyError, InputError):
            ids = self.load(path, "ids")
            vectors = self.load(path, "vectors")
            if ids.ndim == 1 and ids.shape == vectors.shape[:1]:
                return map(UnmatchedPrediction, ids.tolist(), vectors, strict=True)
        raise InputError(
            f"{path}: expected `ids` as strings, not objects, and `vectors` with a row for each, "
            f"found {format_list(array_names)} in another form. Save "
            "`ids=list(ids), vectors=[N, length]`."
        )

    def save(self, subset: FoldSubset, predictions: UnitPredictions, folder: Path) -> None:
        vectors = {unit.key: vector for unit, vector in predictions}
        np.savez(folder / self.saved_suffix, ids=list(vectors), vectors=list(vectors.values()))
