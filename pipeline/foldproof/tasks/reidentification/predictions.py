"""Predicted embeddings on disk: one .npz file of ids and vectors for each fold."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from foldproof.tasks.predictions.base import Pairs, PredictionFormat
from foldproof.tasks.predictions.keys import UnmatchedPrediction
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list


class VectorFiles(PredictionFormat):
    wanted = "<fold>.npz, with `ids` and `vectors`,"
    saved_as = "vectors.npz"

    def read(self, path: Path, key: str) -> Iterable[UnmatchedPrediction] | None:
        if path.suffix.lower() != ".npz" or "ids" not in (names := self.load(path).files):
            return super().read(path, key)
        with suppress(KeyError, InputError):
            ids, vectors = self.load(path, "ids"), self.load(path, "vectors")
            if ids.ndim == 1 and ids.shape == vectors.shape[:1]:
                return map(UnmatchedPrediction, ids.tolist(), vectors, strict=True)
        raise InputError(
            f"{path}: expected `ids` as strings, not objects, and `vectors` with a row for each, "
            f"found {format_list(names)} in another form. Save `ids=list(ids), vectors=[N, length]`."
        )

    def save(self, subset: FoldSubset, answers: Pairs, folder: Path) -> None:
        vectors = {unit.Index: vector for unit, vector in answers}
        np.savez(folder / self.saved_as, ids=list(vectors), vectors=list(vectors.values()))
