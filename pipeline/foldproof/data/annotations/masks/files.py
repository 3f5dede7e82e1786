"""Converted masks on disk, named by their samples and hashed by their pixels."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.modalities.volume.nifti import read_volume
from foldproof.data.readers.ids import VOLUME_SUFFIXES, without_suffix
from foldproof.utils.errors import CheckError, UnreadableError
from foldproof.utils.hashing import hash_bytes
from foldproof.utils.text import safe_path


class MaskFile(NamedTuple):
    path: Path
    sha: str

    def read(self) -> np.ndarray:
        if (ids := self._decoded()) is None or hash_mask(ids) != self.sha:
            raise CheckError(
                f"{self.path}: expected the pixels with the hash {self.sha}, as in the manifest, "
                "found others. Run `dvc repro` to convert the raw mask again."
            )
        return ids

    def verify(self) -> None:
        self.read()

    def _decoded(self) -> np.ndarray | None:
        data = self.path.read_bytes()
        if not is_volume(self.path.name):
            return (
                cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED) if data else None
            )
        try:
            return read_volume(data).voxels
        except UnreadableError:
            return None


def is_volume(path: str) -> bool:
    return path.lower().endswith(VOLUME_SUFFIXES)


def hash_mask(ids: np.ndarray) -> str:
    """PNG encoders differ in their bytes, so the pixels are what is hashed."""
    return hash_bytes(str(ids.shape).encode() + ids.tobytes())


def write_mask(path: Path, ids: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", ids)[1].tobytes())


def mask_names(sample_ids: Sequence[str], suffix: str = ".png") -> list[str]:
    """A path for each sample, distinct on a disk that ignores letter case too.

    >>> mask_names(["images/1.jpg", "../x"])
    ['images/1.png', '%2E./x.png']
    """
    stems = [safe_path(without_suffix(id_)) for id_ in sample_ids]
    uses = Counter(stem.casefold() for stem in stems)
    return [
        f"{stem}{suffix}"
        if uses[stem.casefold()] == 1
        else f"{stem}-{hash_bytes(id_.encode())[:8]}{suffix}"
        for id_, stem in zip(sample_ids, stems, strict=True)
    ]


def resized_mask(ids: np.ndarray, width: int, height: int) -> np.ndarray:
    """Nearest neighbours by pixel centres; the plain mode shifts a mask by half a pixel."""
    return cv2.resize(ids, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def one_class(labels: np.ndarray, number: int) -> np.ndarray:
    """0, 1 and `IGNORE_ID`, from labels that count a part's classes from 1."""
    return np.where(labels == IGNORE_ID, labels, labels == number + 1)
