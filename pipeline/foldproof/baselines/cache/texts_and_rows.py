"""Texts and rows of numbers as model inputs. They are copied into the store as they are."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from foldproof.data.inputs import Inputs, Statistics, StoredArrays, channel_statistics
from foldproof.data.raw_files import RawFile
from foldproof.utils.arrays import from_bytes

_CHUNK_SIZE = 4096


class _CopiedInputs(Inputs):
    """Inputs that need no computing: each is the content of its file, as an array."""

    def _compute(self, files: Sequence[RawFile]) -> Iterator[Sequence[np.ndarray]]:
        for start in range(0, len(files), _CHUNK_SIZE):
            yield [self._to_array(file.read()) for file in files[start : start + _CHUNK_SIZE]]

    def _to_array(self, content: bytes) -> np.ndarray:
        return from_bytes(content)


class Rows(_CopiedInputs):
    """A vector of numbers for each sample, with NaN where a value is missing."""

    def __init__(self, store: Path) -> None:
        super().__init__(store, "rows", {})

    def statistics(self, shas: Sequence[str]) -> Statistics:
        """Measure the values that are present. The network takes the mean for a missing one."""
        return channel_statistics(self.arrays(shas), "row")


class _StoredTexts(StoredArrays):
    """Stored UTF-8 bytes, which indexing decodes into an array of strings."""

    def __getitem__(self, index: Any) -> np.ndarray:
        texts = [encoded.tobytes().decode() for encoded in self]
        return np.array(texts, object)[index]

    def load_if_small(self) -> StoredArrays:
        """Leave the texts in the store: they differ in length, so they cannot be stacked."""
        return self


class Texts(_CopiedInputs):
    """A string for each sample."""

    def __init__(self, store: Path) -> None:
        super().__init__(store, "texts", {})

    def _to_array(self, content: bytes) -> np.ndarray:
        return np.frombuffer(content, np.uint8)

    def arrays(self, shas: Sequence[str]) -> StoredArrays:
        return _StoredTexts(self._store_table, shas)

    def statistics(self, shas: Sequence[str]) -> Statistics:
        return Statistics([], [])
