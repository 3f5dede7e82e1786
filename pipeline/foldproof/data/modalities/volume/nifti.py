"""Read and write NIfTI files, read pictures as volumes, and compare the grids of voxels."""

import gzip
import io
import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
lazy import nibabel
lazy from nibabel import orientations

from foldproof.data.modalities.image.decode import find_measured
from foldproof.data.modalities.image.pages import TIFF_MAGIC, Pages
from foldproof.utils.errors import UnreadableError

MAX_VOXELS = 1_000_000_000
HEADER_SIZE = 348
_MILLIMETRES_PER_UNIT = {"meter": 1000.0, "micron": 0.001}
# Two grids are the same if they differ by at most this fraction of the finest spacing.
# Tools round an affine to 32 bits, or to a few decimals.
_GRID_TOLERANCE = 0.1
_GZIP_MAGIC = b"\x1f\x8b"
_NIFTI2_MAGIC = b"n+2"
_PICTURE_MAGIC = (*TIFF_MAGIC, b"\x89PNG", b"BM")
# Labels that were stored with a scale lie at most this far from whole numbers. Even 8 bits keep
# a hundred labels so close.
_MAX_LABEL_ERROR = 0.25

logging.getLogger("nibabel.global").setLevel(logging.CRITICAL)


class Volume(NamedTuple):
    """Voxels, and where they lie in space."""

    # [x, y, z] or [x, y, z, channels]
    voxels: np.ndarray
    # The 4 × 4 matrix that maps a voxel's indices to millimetres.
    affine: np.ndarray

    @property
    def spacing(self) -> np.ndarray:
        """The distance between neighbouring voxels along each axis, in millimetres."""
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def voxels_by_channel(self) -> np.ndarray:
        """The voxels as [x, y, z, channels], even if there is only one channel."""
        return self.voxels.reshape(*self.voxels.shape[:3], -1)

    def on_grid_of(self, other: Volume, with_channels: bool = False) -> np.ndarray | None:
        """Return the voxels with their axes as in `other`, or None if the grids' points differ.

        The voxels may have a fourth axis only `with_channels`.
        """
        transform = orientations.ornt_transform(
            orientations.io_orientation(self.affine), orientations.io_orientation(other.affine)
        )
        affine = self.affine @ orientations.inv_ornt_aff(transform, self.voxels.shape)
        voxels = orientations.apply_orientation(self.voxels, transform)
        # The grids are furthest apart at one of the 8 corners, here in homogeneous coordinates.
        corners = np.vstack([np.indices((2, 2, 2)).reshape(3, -1), np.ones(8)])
        corners[:3] *= np.array(voxels.shape[:3])[:, None]
        offset = np.abs((affine - other.affine) @ corners).max() / other.spacing.min()
        shape = voxels.shape[:3] if with_channels else voxels.shape
        if shape == other.voxels.shape[:3] and offset <= _GRID_TOLERANCE:
            return np.ascontiguousarray(voxels)
        return None

    def with_whole_labels(self) -> Volume:
        """Round a mask whose labels were stored with a scale, which turns 1 into 0.99998.

        Soft masks stay as they are, and so do labels that rounding would merge.
        """
        if self.voxels.dtype.kind != "f":
            return self
        values = np.unique(self.voxels)
        labels = values.round()
        are_close = np.abs(values - labels).max() <= _MAX_LABEL_ERROR
        if are_close and len(np.unique(labels)) == len(values):
            # Adding zero turns -0.0 into 0.0.
            return self._replace(voxels=self.voxels.round() + 0.0)
        return self


def read_volume(source: Path | bytes, header_only: bool = False) -> Volume:
    """Decode a NIfTI file, gzipped or not, or a TIFF, PNG or BMP file.

    With `header_only`, the voxels of a NIfTI file are all zero.
    """
    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
        magic = file.read(max(map(len, _PICTURE_MAGIC)))
        if not magic:
            raise UnreadableError("empty file")
        file.seek(0)
        try:
            if magic.startswith(_PICTURE_MAGIC):
                return _read_pictures(file.read())
            stream = gzip.GzipFile(fileobj=file) if magic.startswith(_GZIP_MAGIC) else file
            return _read_stream(stream, header_only)
        except UnreadableError, MemoryError:
            raise
        except Exception:  # the readers raise nearly anything on damaged bytes
            raise UnreadableError("not NIfTI, or damaged") from None


def check_voxel_count(count: float) -> None:
    if count > MAX_VOXELS:
        raise UnreadableError(f"larger than the limit of {MAX_VOXELS:,} voxels")


def _read_pictures(data: bytes) -> Volume:
    """Lay a file's pages along z, one unit apart. Pixels without a measurement become NaN."""
    pages = Pages(data)
    check_voxel_count(pages.n_pixels)
    planes = list(pages)
    if len({plane.shape for plane in planes}) > 1:
        raise UnreadableError("its pages differ in size")
    voxels = np.stack(planes, axis=2).swapaxes(0, 1)
    if voxels.dtype == bool:
        voxels = voxels.astype(np.uint8)
    is_measured = find_measured(voxels, pages.no_data)
    # Whole numbers may be a mask's labels, whose background is often declared as no data.
    if voxels.dtype.kind == "f" and not is_measured.all():
        voxels = np.where(is_measured, voxels, np.nan)
    return Volume(voxels, np.eye(4))


def _read_stream(stream: Any, header_only: bool) -> Volume:
    is_nifti2 = stream.read(8)[4:7] == _NIFTI2_MAGIC
    stream.seek(0)
    image_type = nibabel.Nifti2Image if is_nifti2 else nibabel.Nifti1Image
    image = image_type.from_stream(stream)
    # Always three spatial axes, and only those further axes that are longer than 1.
    shape = (*image.shape, 1, 1)[:3] + tuple(length for length in image.shape[3:] if length > 1)
    check_voxel_count(np.prod(shape, dtype=float))
    affine = np.array(image.affine, float)
    spatial_unit, _ = image.header.get_xyzt_units()
    affine[:3] *= _MILLIMETRES_PER_UNIT.get(spatial_unit, 1)
    has_grid = abs(np.linalg.det(affine)) > 0
    if not has_grid or image.get_data_dtype().kind not in "iuf" or len(shape) > 4:
        raise UnreadableError("not a volume of numbers on a grid")
    voxels = np.broadcast_to(0, shape) if header_only else np.asanyarray(image.dataobj)
    return Volume(voxels.reshape(shape), affine)


def encode_volume(volume: Volume, description: str = "") -> bytes:
    """Return a gzipped NIfTI file without a timestamp, so that equal volumes give equal bytes."""
    image = nibabel.Nifti1Image(volume.voxels, volume.affine, dtype=volume.voxels.dtype)
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = description
    return gzip.compress(image.to_bytes(), compresslevel=1, mtime=0)


def write_volume(path: Path, volume: Volume) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_volume(volume))
