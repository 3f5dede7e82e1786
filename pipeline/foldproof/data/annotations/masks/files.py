"""Name, hash, write, read and resize converted masks, which hold a class id for each pixel."""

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
    """A converted mask on disk, and the hash that the manifest records for its pixels."""

    path: Path
    sha: str

    def read(self) -> np.ndarray:
        """Return the class ids, or raise a `CheckError` if they are not those of the manifest."""
        ids = self._decode()
        if ids is None or hash_mask(ids) != self.sha:
            raise CheckError(
                f"{self.path}: expected the pixels with the hash {self.sha}, as in the manifest, "
                "found others. Run `dvc repro` to convert the raw mask again."
            )
        return ids

    def verify(self) -> None:
        """Raise a `CheckError` if the file has changed."""
        self.read()

    def _decode(self) -> np.ndarray | None:
        """Return the file's values, or None if it is damaged."""
        data = self.path.read_bytes()
        if not data:
            return None
        if not is_volume(self.path.name):
            return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        try:
            return read_volume(data).voxels
        except UnreadableError:
            return None


def is_volume(path: str) -> bool:
    return path.lower().endswith(VOLUME_SUFFIXES)


def hash_mask(ids: np.ndarray) -> str:
    """Hash a mask's shape and pixels. Its file's bytes would differ between PNG encoders."""
    return hash_bytes(str(ids.shape).encode() + ids.tobytes())


def write_mask(path: Path, ids: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", ids)[1].tobytes())


def mask_names(sample_ids: Sequence[str], suffix: str = ".png") -> list[str]:
    """Return a path for each sample's mask, distinct even on a disk that ignores letter case.

    >>> mask_names(["images/1.jpg", "../x"])
    ['images/1.png', '%2E./x.png']
    """
    stems = [safe_path(without_suffix(id_)) for id_ in sample_ids]
    stem_counts = Counter(stem.casefold() for stem in stems)
    names = []
    for id_, stem in zip(sample_ids, stems, strict=True):
        is_unique = stem_counts[stem.casefold()] == 1
        tag = "" if is_unique else f"-{hash_bytes(id_.encode())[:8]}"
        names.append(f"{stem}{tag}{suffix}")
    return names


def resize_mask(ids: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize by the nearest pixel centre. OpenCV's plain mode would shift it by half a pixel."""
    return cv2.resize(ids, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def select_class(labels: np.ndarray, number: int) -> np.ndarray:
    """Return a mask that is 1 on one class, 0 elsewhere, and keeps `IGNORE_ID`.

    `number` counts a part's classes from 0. `labels` counts them from 1, after the background.
    """
    return np.where(labels == IGNORE_ID, labels, labels == number + 1)
