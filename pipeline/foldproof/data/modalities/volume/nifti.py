"""The one way in which a NIfTI file's bytes become voxels on a grid."""

import gzip
import io
import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
lazy import nibabel
lazy from nibabel import orientations

from foldproof.utils.errors import UnreadableError

MAX_VOXELS = 1_000_000_000
_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}
# Of the finest spacing. Tools round an affine to 32 bits, or to a few decimals.
_SAME_PLACE = 0.1
logging.getLogger("nibabel.global").setLevel(logging.CRITICAL)


class Volume(NamedTuple):
    """`voxels` is [x, y, z] or [x, y, z, channels]; `affine` leads to millimetres."""

    voxels: Any
    affine: np.ndarray

    @property
    def spacing(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    def on_grid_of(self, other: Volume) -> np.ndarray | None:
        """The voxels with their axes as in `other`, or None unless both lie on the same points."""
        turn = orientations.ornt_transform(
            *(orientations.io_orientation(each.affine) for each in (self, other))
        )
        affine = self.affine @ orientations.inv_ornt_aff(turn, self.voxels.shape)
        voxels = orientations.apply_orientation(self.voxels, turn)
        corners = np.vstack([np.indices((2, 2, 2)).reshape(3, -1), np.ones(8)])
        corners[:3] *= np.array(voxels.shape[:3])[:, None]
        apart = np.abs((affine - other.affine) @ corners).max() / other.spacing.min()
        fits = voxels.shape == other.voxels.shape[:3] and apart <= _SAME_PLACE
        return np.ascontiguousarray(voxels) if fits else None


def read_volume(source: Path | bytes, header_only: bool = False) -> Volume:
    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
        if not (start := file.read(2)):
            raise UnreadableError("empty file")
        file.seek(0)
        try:
            stream: Any = gzip.GzipFile(fileobj=file) if start == b"\x1f\x8b" else file
            is_second = stream.read(8)[4:7] == b"n+2"
            stream.seek(0)
            image = (nibabel.Nifti2Image if is_second else nibabel.Nifti1Image).from_stream(stream)
            shape = (*image.shape, 1, 1)[:3] + tuple(n for n in image.shape[3:] if n > 1)
            if np.prod(shape, dtype=float) > MAX_VOXELS:
                raise UnreadableError(f"larger than the limit of {MAX_VOXELS:,} voxels")
            affine = np.array(image.affine, float)
            affine[:3] *= _MILLIMETRES.get(image.header.get_xyzt_units()[0], 1)
            is_sound = abs(np.linalg.det(affine)) > 0 and image.get_data_dtype().kind in "iuf"
            if len(shape) > 4 or not is_sound:
                raise UnreadableError("not a volume of numbers on a grid")
            voxels = np.broadcast_to(0, shape) if header_only else np.asanyarray(image.dataobj)
            return Volume(voxels.reshape(shape), affine)
        except UnreadableError, MemoryError:
            raise
        except Exception:  # the readers raise nearly anything on damaged bytes
            raise UnreadableError("not NIfTI, or damaged") from None


def write_volume(path: Path, volume: Volume) -> None:
    image = nibabel.Nifti1Image(volume.voxels, volume.affine, dtype=volume.voxels.dtype)
    image.header.set_xyzt_units("mm")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(image.to_bytes(), 1, mtime=0))
