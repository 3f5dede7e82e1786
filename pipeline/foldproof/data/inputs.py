"""Model inputs, such as resized images, which are computed once and stored by their file's hash.

Each array depends on one raw file alone, so every fold and split version may share it.
"""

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

# Arrays that together take more than this, or more than half the free memory, stay on disk.
_MAX_BYTES_IN_MEMORY = 5 * 2**30
# A channel that varies no more than this is constant, and is left unscaled.
_CONSTANT_STD = 1e-6


class Statistics(NamedTuple):
    """The mean and standard deviation of each channel. Bytes are measured from 0 to 1."""

    mean: list[float]
    std: list[float]


class StoredArrays:
    """The stored arrays of the files with hashes `shas`, and of no others.

    It is indexed like their stack, by a slice or an array of positions, and reads on demand.
    """

    def __init__(self, store_table: StoreTable, shas: Sequence[str]) -> None:
        self._store_table = store_table
        self._shas = np.array(shas)

    def __len__(self) -> int:
        return len(self._shas)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self._decode, self._store_table.get(self._shas.tolist()))

    def __getitem__(self, index: Any) -> np.ndarray:
        positions, *inner_index = index if isinstance(index, tuple) else (index,)
        stored = self._store_table.get(self._shas[positions].tolist())
        return np.stack([self._decode(value)[*inner_index] for value in stored])

    def load_if_small(self) -> Arrays:
        """Return the arrays as one stack if that fits well in memory, and else `self`."""
        if not len(self):
            return self
        first = self[:1]
        max_bytes = min(_MAX_BYTES_IN_MEMORY, psutil.virtual_memory().available / 2)
        if first.nbytes * len(self) > max_bytes:
            return self
        return np.fromiter(self, dtype=(first.dtype, first.shape[1:]), count=len(self))

    def _decode(self, value: bytes | None) -> np.ndarray:
        if value is None:
            raise InputError(f"{self._store_table.path} changed during this run. Run it again.")
        return from_bytes(value)


type Arrays = np.ndarray | StoredArrays


class Inputs(ABC):
    """Computes and stores one kind of model input. The last axis of each array is its channels."""

    def __init__(self, store: Path, kind: str, settings: Mapping[str, Any]) -> None:
        self.description = {"kind": kind, **settings}
        self._store_table = StoreTable(
            store, kind, [self.description, DECODER_VERSION, PIL.__version__]
        )
        # By hash, each channel's mean and mean square, as an array of shape [2, channels].
        self._moments: dict[str, np.ndarray] = {}

    @abstractmethod
    def _compute(self, files: Sequence[RawFile]) -> Iterator[Any]:
        """Yield stacked arrays for consecutive chunks of `files`."""

    def prepare(self, files: Sequence[RawFile]) -> int:
        """Compute the arrays that the store lacks, and return how many those were."""
        file_by_sha = {file.sha: file for file in files}
        stored = self._store_table.get(file_by_sha)
        missing = [
            file for file, value in zip(file_by_sha.values(), stored, strict=True) if not value
        ]
        if missing:
            missing_shas = (file.sha for file in missing)
            for chunk in self._compute(missing):
                self._store_table.put([(next(missing_shas), to_bytes(array)) for array in chunk])
        return len(missing)

    def arrays(self, shas: Sequence[str]) -> StoredArrays:
        """Return the arrays of the files with these hashes, which `prepare` must have seen."""
        return StoredArrays(self._store_table, shas)

    def statistics(self, shas: Sequence[str]) -> Statistics:
        """Measure each channel over the files with these hashes, which all weigh the same."""
        unmeasured = sorted(set(shas) - set(self._moments))
        for sha, array in zip(unmeasured, self.arrays(unmeasured), strict=True):
            # One row for each channel.
            values = (
                self._values_to_measure(array)
                .reshape(-1, array.shape[-1])
                .T.astype(float, order="C")
            )
            if array.dtype == np.uint8:
                values /= 255
            self._moments[sha] = np.array([values.mean(axis=1), np.square(values).mean(axis=1)])
        totals = sum((self._moments[sha] for sha in shas), np.zeros((2, 1)))
        mean, mean_square = totals / len(shas)
        std = _std_from_moments(mean, mean_square)
        return Statistics(mean.tolist(), np.where(std > _CONSTANT_STD, std, 1.0).tolist())

    def _values_to_measure(self, array: np.ndarray) -> np.ndarray:
        """Return the part of an array that statistics are taken from."""
        return array


class Pixels(Inputs):
    """Whole images resized to a square, as bytes of shape [size, size, 3]."""

    def __init__(self, store: Path, size: int) -> None:
        super().__init__(store, "pixels", {"size": size})
        self._size = size

    def _compute(self, files: Sequence[RawFile]) -> Iterator[np.ndarray]:
        return map_chunks(partial(load_pixels, size=self._size), files, "Resizing images")


class ColourSummaries(Inputs):
    """A stand-in for each image, for when only its statistics are needed.

    It is two pixels, one standard deviation below and above the image's mean colour, so it has the
    mean and standard deviation of the whole image.
    """

    def __init__(self, store: Path) -> None:
        super().__init__(store, "colours", {})

    def _compute(self, files: Sequence[RawFile]) -> Iterator[np.ndarray]:
        return map_chunks(_reduce_to_two_pixels, files, "Measuring colours")


def _reduce_to_two_pixels(files: Sequence[RawFile]) -> np.ndarray:
    image_stats = (ImageStat.Stat(file.image()) for file in files)
    return np.array([stats.mean + np.outer([-1, 1], stats.stddev) for stats in image_stats]) / 255


def load_pixels(files: Sequence[RawFile], size: int) -> np.ndarray:
    """Decode and resize images, into bytes of shape [files, size, size, 3]."""
    return np.array([file.image().resize((size, size), Image.Resampling.BICUBIC) for file in files])


def channel_statistics(samples: Iterable[Any], noun: str) -> Statistics:
    """Measure each channel of samples whose first axis is their channels, one sample at a time.

    Values that are not finite are skipped. `noun` is what the error calls a sample that is not an
    array.
    """
    # For each channel: the count, the sum and the sum of squares of its values.
    totals = np.zeros((3, 1))
    shift = None
    for sample in samples:
        if not isinstance(sample, np.ndarray):
            raise InputError(f"Expected numbers to take statistics of, found {noun}s.")
        values = sample.reshape(len(sample), -1).astype(float)
        is_finite = np.isfinite(values)
        # Squares of large, nearly equal values would lose their differences.
        if shift is None:
            shift = np.nan_to_num(values[:, 0])
        shifted = values - shift[:, None]
        totals = totals + np.where(is_finite, [is_finite, shifted, shifted**2], 0).sum(axis=-1)
    mean, mean_square = totals[1:] / totals[0].clip(1)
    std = _std_from_moments(mean, mean_square)
    return Statistics((mean + shift).tolist(), np.where(std > 0, std, 1.0).tolist())


def _std_from_moments(mean: np.ndarray, mean_square: np.ndarray) -> np.ndarray:
    # Rounding can make the variance slightly negative.
    return np.sqrt(np.maximum(mean_square - mean**2, 0))
