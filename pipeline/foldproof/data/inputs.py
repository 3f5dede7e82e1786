"""Arrays that depend on one raw file alone, and so may be shared by every fold and version."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL
import psutil
from PIL import Image, ImageStat

from foldproof.data.modalities.image.decode import DECODER_VERSION
from foldproof.data.raw_files import RawFile
from foldproof.utils.arrays import from_bytes, to_bytes
from foldproof.utils.errors import InputError
from foldproof.utils.parallel import map_chunks
from foldproof.utils.store import StoreTable

# Arrays that take more than this together, or half the free memory, stay on disk.
_MOST_BYTES_HELD = 5 << 30


class Statistics(NamedTuple):
    """Of each channel; for bytes, on a scale of 0 to 1."""

    mean: list[float]
    std: list[float]


class StoredArrays:
    """The arrays of some files and of no others, indexed like their stack."""

    def __init__(self, shelf: StoreTable, shas: Sequence[str]) -> None:
        self._shelf, self._shas = shelf, np.array(shas)

    def __len__(self) -> int:
        return len(self._shas)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self._as_array, self._shelf.get(self._shas.tolist()))

    def __getitem__(self, index: Any) -> np.ndarray:
        positions, *inner = index if isinstance(index, tuple) else (index,)
        values = self._shelf.get(self._shas[positions].tolist())
        return np.stack([self._as_array(value)[*inner] for value in values])

    def load_if_small(self) -> Arrays:
        if not len(self):
            return self
        first = self[:1]
        if first.nbytes * len(self) > min(_MOST_BYTES_HELD, psutil.virtual_memory().available / 2):
            return self
        return np.fromiter(self, (first.dtype, first.shape[1:]), len(self))

    def _as_array(self, value: bytes | None) -> np.ndarray:
        if value is None:
            raise InputError(f"{self._shelf.path} changed during this run. Run it again.")
        return from_bytes(value)


type Arrays = np.ndarray | StoredArrays


class Inputs(ABC):
    """One kind of model input. The last axis of each array holds its channels."""

    def __init__(self, store: Path, kind: str, settings: Mapping[str, Any]) -> None:
        self.description = {"kind": kind, **settings}
        self._shelf = StoreTable(store, kind, [self.description, DECODER_VERSION, PIL.__version__])
        self._moments: dict[str, np.ndarray] = {}

    @abstractmethod
    def _compute(self, files: Sequence[RawFile]) -> Iterator[Any]:
        """Yield stacked arrays for consecutive chunks of `files`."""

    def prepare(self, files: Sequence[RawFile]) -> int:
        """Compute what the store lacks, and say for how many files that was."""
        distinct = {file.sha: file for file in files}
        stored = self._shelf.get(distinct)
        missing = [file for file, value in zip(distinct.values(), stored, strict=True) if not value]
        shas = (file.sha for file in missing)
        for chunk in self._compute(missing) if missing else ():
            self._shelf.put([(next(shas), to_bytes(array)) for array in chunk])
        return len(missing)

    def arrays(self, shas: Sequence[str]) -> StoredArrays:
        """Of files that were prepared."""
        return StoredArrays(self._shelf, shas)

    def statistics(self, shas: Sequence[str]) -> Statistics:
        unmeasured = sorted(set(shas) - set(self._moments))
        for sha, array in zip(unmeasured, self.arrays(unmeasured), strict=True):
            values = self._measured(array).reshape(-1, array.shape[-1]).T.astype(float, "C")
            values /= 255 if array.dtype == np.uint8 else 1
            self._moments[sha] = np.array([values.mean(axis=1), np.square(values).mean(axis=1)])
        mean, squares = sum((self._moments[sha] for sha in shas), np.zeros((2, 1))) / len(shas)
        std = np.sqrt(np.maximum(squares - mean**2, 0))
        # A constant channel is left unscaled.
        return Statistics(mean.tolist(), np.where(std > 1e-6, std, 1.0).tolist())

    def _measured(self, array: np.ndarray) -> np.ndarray:
        """The part of an array that statistics are taken from."""
        return array


class Pixels(Inputs):
    """Whole images resized to a square, as bytes."""

    def __init__(self, store: Path, size: int) -> None:
        super().__init__(store, "pixels", {"size": size})
        self._size = size

    def _compute(self, files: Sequence[RawFile]) -> Iterator[np.ndarray]:
        return map_chunks(partial(load_pixels, size=self._size), files, "Resizing images")


class Colours(Inputs):
    """Two pixels with the mean and the deviation of the whole image, which is all that counts."""

    def __init__(self, store: Path) -> None:
        super().__init__(store, "colours", {})

    def _compute(self, files: Sequence[RawFile]) -> Iterator[np.ndarray]:
        return map_chunks(_two_pixels, files, "Measuring colours")


def _two_pixels(files: Sequence[RawFile]) -> np.ndarray:
    measured = (ImageStat.Stat(file.image()) for file in files)
    return np.array([each.mean + np.outer([-1, 1], each.stddev) for each in measured]) / 255


def load_pixels(files: Sequence[RawFile], size: int) -> np.ndarray:
    return np.array([file.image().resize((size, size), Image.Resampling.BICUBIC) for file in files])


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
