"""Texts and rows as model inputs. They need no computing, only keeping."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from foldproof.arrays import from_bytes
from foldproof.cache.inputs import Inputs, Statistics, StoredArrays
from foldproof.errors import InputError
from foldproof.rawfiles import RawFile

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


def moments(samples: Iterable[Any], noun: str) -> Statistics:
    """Along the first axis, one sample at a time."""
    sums, shift = np.zeros((3, 1)), None
    for sample in samples:
        if not isinstance(sample, np.ndarray):
            raise InputError(f"Expected numbers to take statistics of, found {noun}s.")
        values = sample.reshape(len(sample), -1).astype(float)
        # Squares of large, nearly equal values would lose their differences.
        shift = np.nan_to_num(values[:, 0]) if shift is None else shift
        is_there, values = np.isfinite(values), values - shift[:, None]
        sums = sums + np.where(is_there, [is_there, values, values**2], 0).sum(axis=-1)
    mean, squares = sums[1:] / sums[0].clip(1)
    std = np.sqrt(np.maximum(squares - mean**2, 0))
    return Statistics((mean + shift).tolist(), np.where(std > 0, std, 1.0).tolist())


class _StoredTexts(StoredArrays):
    def __getitem__(self, index: Any) -> np.ndarray:
        texts = [each.tobytes().decode() for each in self]
        return np.array(texts, object)[index]

    def held_if_small(self) -> StoredArrays:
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
