"""Texts and rows as model inputs. They need no computing, only keeping."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from foldproof.data.inputs import Inputs, Statistics, StoredArrays, moments
from foldproof.data.raw_files import RawFile
from foldproof.utils.arrays import from_bytes

_CHUNK = 4096


class _Kept(Inputs):
    def _compute(self, files: Sequence[RawFile]) -> Iterator[Sequence[np.ndarray]]:
        for start in range(0, len(files), _CHUNK):
            yield [self._array(file.read()) for file in files[start : start + _CHUNK]]

    def _array(self, data: bytes) -> np.ndarray:
        return from_bytes(data)


class Rows(_Kept):
    def __init__(self, store: Path) -> None:
        super().__init__(store, "rows", {})

    def statistics(self, shas: Sequence[str]) -> Statistics:
        """Of the values that are there. The network takes the mean for a missing one."""
        return moments(self.arrays(shas), "row")


class _StoredTexts(StoredArrays):
    def __getitem__(self, index: Any) -> np.ndarray:
        texts = [each.tobytes().decode() for each in self]
        return np.array(texts, object)[index]

    def load_if_small(self) -> StoredArrays:
        return self


class Texts(_Kept):
    def __init__(self, store: Path) -> None:
        super().__init__(store, "texts", {})

    def _array(self, data: bytes) -> np.ndarray:
        return np.frombuffer(data, np.uint8)

    def arrays(self, shas: Sequence[str]) -> StoredArrays:
        return _StoredTexts(self._shelf, shas)

    def statistics(self, shas: Sequence[str]) -> Statistics:
        return Statistics([], [])
