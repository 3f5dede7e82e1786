"""Convert one raw annotation into a mask of class ids that lies exactly on its image."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.annotations.masks.binary import binarise, looks_inverted
from foldproof.data.annotations.masks.files import hash_mask, is_volume, write_mask
from foldproof.data.annotations.masks.mask_values import DecodedMask, MaskDecoding
from foldproof.data.annotations.masks.raw_mask import RawMask, read_raw_mask
from foldproof.data.annotations.masks.shapes import Shapes, paint_shapes
from foldproof.data.modalities.image.decode import Orientation, read_orientation
from foldproof.data.modalities.volume.nifti import Volume, read_volume, write_volume
from foldproof.data.raw_files import RawFile
from foldproof.data.readers.parquet import EmbeddedFile
from foldproof.utils.errors import InputError, UnreadableError
from foldproof.utils.hashing import hash_bytes, hash_value

# The reasons for which a sample is excluded.
NO_MASK = "no mask"
BROKEN_MASK = "mask cannot be read"
WRONG_SIZE = "mask has another size"
WRONG_GRID = "mask lies on another grid"


class MaskInputs(NamedTuple):
    """What a source knows about a sample's mask, besides its path."""

    # From a colour table or COCO's categories: each value's name in the source, and its class.
    legend: Mapping[str, tuple[str, str]]
    # COCO's objects, which are rasterised in place of reading a file.
    shapes: Shapes | None = None
    # Paths in the raw folder of binary masks that mark the pixels to ignore, or those that count.
    ignore_mask: str | None = None
    valid_mask: str | None = None
    # The mask itself, if a cell of a table holds it.
    embedded_mask: EmbeddedFile | None = None


class MaskJob(NamedTuple):
    """One mask to convert."""

    # These two are relative to the raw folder.
    image_path: str
    annotation_path: str
    # Relative to the folder of converted masks.
    output_path: str
    decoding: MaskDecoding
    # The source's `mask_frame`: whether masks were drawn on the "stored" or the "upright" image.
    frame: str | None
    inputs: MaskInputs
    # Where the image was converted to, or where an image and a mask of a table were unpacked.
    image_file: RawFile | None = None
    mask_file: RawFile | None = None

    @property
    def display_name(self) -> str:
        """What messages call this mask. All of COCO's share a file, so they go by their images."""
        if self.inputs.embedded_mask:
            return f"{self.annotation_path}, row {self.inputs.embedded_mask.line}"
        return self.image_path if self.inputs.shapes else self.annotation_path


class ConvertedMask(NamedTuple):
    """The outcome of a `MaskJob`."""

    annotation_sha: str
    # The reason for excluding the sample, or "". With a reason, the other fields are empty.
    exclusion: str = ""
    mask_sha: str = ""
    # The number of pixels of each class id that occurs.
    areas: Mapping[int, int] = {}
    # As in `DecodedMask`.
    labels: Sequence[str] = ()
    unmapped: Sequence[str] = ()
    looks_inverted: bool = False
    # The hashes of its `ignore_mask` and `valid_mask`.
    extra_masks_sha: str = ""


class _MismatchError(Exception):
    """A mask does not fit its image. The message is the reason for excluding the sample."""


def convert_chunk(raw: Path, folder: Path, jobs: Sequence[MaskJob]) -> list[ConvertedMask]:
    """Convert each job's mask, and write the usable ones into `folder`."""
    return [_convert(raw, folder, job) for job in jobs]


def _convert(raw: Path, folder: Path, job: MaskJob) -> ConvertedMask:
    annotation_sha = extra_masks_sha = ""
    try:
        if job.inputs.shapes:
            # Only this image's part of the shared file, so that adding others changes nothing here.
            data = b""
            annotation_sha = hash_value(job.inputs.shapes)
        else:
            data = (
                job.mask_file.read() if job.mask_file else (raw / job.annotation_path).read_bytes()
            )
            annotation_sha = hash_bytes(data)
        if is_volume(job.output_path):
            ids, labels, unmapped = _convert_volume(raw, folder, job, data)
        else:
            ids, labels, unmapped = _decode_image_mask(raw, job, data)
            ids, extra_masks_sha = _apply_extra_masks(ids, raw, job)
    except UnreadableError, FileNotFoundError, PermissionError:
        return ConvertedMask(annotation_sha, exclusion=BROKEN_MASK)
    except _MismatchError as mismatch:
        return ConvertedMask(annotation_sha, exclusion=str(mismatch))
    if ids.ndim == 2:
        write_mask(folder / job.output_path, ids)
    pixel_counts = np.bincount(ids.ravel())
    return ConvertedMask(
        annotation_sha,
        mask_sha=hash_mask(ids),
        areas={class_id: int(count) for class_id, count in enumerate(pixel_counts) if count},
        labels=labels,
        unmapped=unmapped,
        looks_inverted=job.decoding.is_binary and looks_inverted(ids == 1),
        extra_masks_sha=extra_masks_sha,
    )


def _decode_image_mask(raw: Path, job: MaskJob, data: bytes) -> DecodedMask:
    """Return the class ids of a two-dimensional mask, as they lie on the upright image."""
    if job.inputs.shapes:
        image_size = read_orientation(raw / job.image_path).stored_size
        raw_mask = RawMask(paint_shapes(job.inputs.shapes, image_size))
    else:
        raw_mask = read_raw_mask(data, job.annotation_path)
    decoded = job.decoding.decode(raw_mask)
    return decoded._replace(ids=_fit_to_image(decoded.ids, raw_mask, raw, job))


def _apply_extra_masks(ids: np.ndarray, raw: Path, job: MaskJob) -> tuple[np.ndarray, str]:
    """Ignore the pixels inside `ignore_mask` and outside `valid_mask`. Also return their hashes."""
    shas = []
    for path, marks_ignored in ((job.inputs.ignore_mask, True), (job.inputs.valid_mask, False)):
        if not path:
            continue
        data = (raw / path).read_bytes()
        shas.append(hash_bytes(data))
        extra_mask = read_raw_mask(data, path)
        is_marked = _fit_to_image(binarise(extra_mask).foreground, extra_mask, raw, job)
        if is_marked.shape != ids.shape:
            raise _MismatchError(WRONG_SIZE)
        ids = np.where(is_marked == marks_ignored, np.uint8(IGNORE_ID), ids)
    return ids, "-".join(shas)


def _convert_volume(raw: Path, folder: Path, job: MaskJob, data: bytes) -> DecodedMask:
    """Decode a three-dimensional mask, and write it on the grid of its scan."""
    mask = read_volume(data).with_whole_labels()
    try:
        source = job.image_file.read() if job.image_file else raw / job.image_path
        image = read_volume(source, header_only=True)
    except UnreadableError:
        image = mask  # Scanning reports the unreadable volume.
    voxels = mask.on_grid_of(image)
    if voxels is None:
        same_size = sorted(mask.voxels.shape) == sorted(image.voxels.shape[:3])
        raise _MismatchError(WRONG_GRID if same_size else WRONG_SIZE)
    # Flattened to two axes, since a third would be taken for colours.
    decoded = job.decoding.decode(RawMask(voxels.reshape(len(voxels), -1), is_exact=True))
    ids = decoded.ids.reshape(voxels.shape)
    write_volume(folder / job.output_path, Volume(ids, image.affine))
    return decoded._replace(ids=ids)


def _fit_to_image(ids: np.ndarray, raw_mask: RawMask, raw: Path, job: MaskJob) -> np.ndarray:
    """Return the mask as it lies on the upright image. Raise `_MismatchError` if sizes differ."""
    try:
        orientation = read_orientation(
            job.image_file.read() if job.image_file else raw / job.image_path
        )
    except UnreadableError, OSError:
        return ids  # Scanning reports the unreadable image.
    if (
        not orientation.is_upright
        and not raw_mask.was_reoriented
        and ids.shape[::-1] == orientation.stored_size
        and _was_drawn_on_stored_pixels(job, orientation)
    ):
        mask = Image.fromarray(ids)
        mask.getexif()[ExifTags.Base.Orientation] = orientation.exif_code
        ids = np.asarray(ImageOps.exif_transpose(mask))
    if ids.shape[::-1] != orientation.upright_size:
        raise _MismatchError(WRONG_SIZE)
    return ids


def _was_drawn_on_stored_pixels(job: MaskJob, orientation: Orientation) -> bool:
    """Say whether a mask with its image's stored size must be reoriented as the image is."""
    if orientation.upright_size != orientation.stored_size:
        return True
    if job.frame is None:
        raise InputError(
            f"{job.annotation_path}: expected its size to show how it lies on {job.image_path}, "
            "which EXIF turns, found that it fits both ways. Set `mask_frame` on the source in "
            "params.yaml: `upright` if masks were drawn on the picture as viewers show it, else "
            "`stored`."
        )
    return job.frame == "stored"
