"""Converting one annotation after another, and noting what is wrong with each."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.annotations.masks.binary import binarised, looks_inverted, same_label
from foldproof.data.annotations.masks.files import hash_mask, is_volume, write_mask
from foldproof.data.annotations.masks.mask_values import MaskDecoding, Read
from foldproof.data.annotations.masks.raw_mask import RawMask, read_raw_mask
from foldproof.data.annotations.masks.shapes import Shapes, painted
from foldproof.data.modalities.image.decode import orientation
from foldproof.data.modalities.volume.nifti import Volume, read_volume, write_volume
from foldproof.utils.errors import InputError, UnreadableError
from foldproof.utils.hashing import hash_bytes, hash_value
from foldproof.utils.parallel import map_chunks
from foldproof.utils.text import format_count, format_list

NO_MASK = "no mask"
BROKEN_MASK = "mask cannot be read"
WRONG_SIZE = "mask has another size"
WRONG_GRID = "mask lies on another grid"


class MaskInputs(NamedTuple):
    """`legend` gives each value's name in the source, and its class. Paths start at raw."""

    legend: Mapping[str, tuple[str, str]]
    shapes: Shapes | None = None
    ignore_mask: str | None = None
    valid_mask: str | None = None


class Job(NamedTuple):
    """Paths of the image and annotation start at the raw folder."""

    image: str
    annotation: str
    mask: str
    reading: MaskDecoding
    frame: str | None
    marks: MaskInputs


class Converted(NamedTuple):
    """`others_sha` is of the separate masks that say which pixels count."""

    annotation_sha: str
    problem: str = ""
    mask_sha: str = ""
    areas: Sequence[tuple[int, int]] = ()
    labels: Sequence[str] = ()
    unknown: Sequence[str] = ()
    looks_inverted: bool = False
    others_sha: str = ""


class _MisfitError(Exception):
    """Its text is the reason for withholding the image."""


def convert_masks(jobs: Sequence[Job], raw: Path, folder: Path) -> list[Converted]:
    work = partial(_convert_chunk, raw.resolve(), folder.resolve())
    results = [each for chunk in map_chunks(work, jobs, "Converting masks", 32) for each in chunk]
    names = (job.image if job.marks.shapes else job.annotation for job in jobs)
    _refuse_guesses(dict(zip(names, results, strict=True)))
    return results


def _convert_chunk(raw: Path, folder: Path, jobs: Sequence[Job]) -> list[Converted]:
    return [_convert(raw, folder, job) for job in jobs]


def _convert(raw: Path, folder: Path, job: Job) -> Converted:
    sha, others = "", []
    try:
        data = b"" if job.marks.shapes else (raw / job.annotation).read_bytes()
        # One image's own part of a shared file, so that adding others changes nothing here.
        sha = hash_value(job.marks.shapes) if job.marks.shapes else hash_bytes(data)
        if is_volume(job.mask):
            ids, labels, unknown = _volume(raw, folder, job, data)
        else:
            ids, labels, unknown = _picture(raw, job, data)
            for path, hides in ((job.marks.ignore_mask, True), (job.marks.valid_mask, False)):
                if path:
                    others.append(hash_bytes(data := (raw / path).read_bytes()))
                    other = read_raw_mask(data, path)
                    marked = _upright(binarised(other).foreground, other, raw, job)
                    if marked.shape != ids.shape:
                        raise _MisfitError(WRONG_SIZE)
                    ids = np.where(marked == hides, np.uint8(IGNORE_ID), ids)
    except UnreadableError, FileNotFoundError, PermissionError:
        return Converted(sha, BROKEN_MASK)
    except _MisfitError as misfit:
        return Converted(sha, str(misfit))
    if ids.ndim == 2:
        write_mask(folder / job.mask, ids)
    areas = [(value, int(n)) for value, n in enumerate(np.bincount(ids.ravel())) if n]
    inverted = job.reading.is_two_valued and looks_inverted(ids == 1)
    return Converted(sha, "", hash_mask(ids), areas, labels, unknown, inverted, "-".join(others))


def _picture(raw: Path, job: Job, data: bytes) -> Read:
    if job.marks.shapes:
        annotation = RawMask(painted(job.marks.shapes, orientation(raw / job.image)[1]))
    else:
        annotation = read_raw_mask(data, job.annotation)
    read = job.reading(annotation)
    return read._replace(ids=_upright(read.ids, annotation, raw, job))


def _volume(raw: Path, folder: Path, job: Job, data: bytes) -> Read:
    mask = read_volume(data)
    try:
        image = read_volume(raw / job.image, header_only=True)
    except UnreadableError:
        image = mask  # The scan reports the image.
    if (voxels := mask.on_grid_of(image)) is None:
        same_size = sorted(mask.voxels.shape) == sorted(image.voxels.shape[:3])
        raise _MisfitError(WRONG_GRID if same_size else WRONG_SIZE)
    read = job.reading(RawMask(voxels.reshape(len(voxels), -1), is_exact=True))
    ids = read.ids.reshape(voxels.shape)
    write_volume(folder / job.mask, Volume(ids, image.affine))
    return read._replace(ids=ids)


def _upright(ids: np.ndarray, annotation: RawMask, raw: Path, job: Job) -> np.ndarray:
    try:
        turn, stored_size = orientation(raw / job.image)
    except UnreadableError, OSError:
        return ids  # The scan reports the image.
    upright_size = stored_size[::-1] if turn > 4 else stored_size
    if turn != 1 and not annotation.was_turned and ids.shape[::-1] == stored_size:
        ids = _aligned(ids, turn, job, size_tells=upright_size != stored_size)
    if ids.shape[::-1] != upright_size:
        raise _MisfitError(WRONG_SIZE)
    return ids


def _aligned(ids: np.ndarray, turn: int, job: Job, size_tells: bool) -> np.ndarray:
    """Turn a mask that was drawn on the stored pixels as its image is turned."""
    if not size_tells and job.frame is None:
        raise InputError(
            f"{job.annotation}: expected its size to show how it lies on {job.image}, which EXIF "
            "turns, found that it fits both ways. Set `mask_frame` on the source in params.yaml: "
            "`upright` if masks were drawn on the picture as viewers show it, else `stored`."
        )
    if not size_tells and job.frame == "upright":
        return ids
    mask = Image.fromarray(ids)
    mask.getexif()[ExifTags.Base.Orientation] = turn
    return np.asarray(ImageOps.exif_transpose(mask))


def _refuse_guesses(results: dict[str, Converted]) -> None:
    if unknown := {name: each.unknown for name, each in results.items() if each.unknown}:
        raise InputError(
            f"Expected a class for every value of the masks, found {format_count(len(unknown), 'mask')} "
            f"with others [unmapped-value]: {_listed(unknown)}. Add the classes to `classes`, or "
            "give each value a class or `ignore` in the source's `mask_values`, or each name in "
            "its `class_map`. Hundreds of values mean that masks were resized smoothly."
        )
    labels = {name: each.labels for name, each in results.items() if each.labels}
    several = {name: found for name, found in labels.items() if len(found) > 1}
    if labels and not several:
        first, [label] = next(iter(labels.items()))
        others = {name: found for name, found in labels.items() if not same_label(found[0], label)}
        several = {first: [label], **others} if others else {}
    if several:
        raise InputError(
            "Expected two-valued masks with one label, found several labels [several-labels]: "
            f"{_listed(several)}. Say what each value means on the source in params.yaml, such as "
            "`mask_values: {0: background, 1: lesion, 2: lesion, 255: ignore}`. For many classes, "
            "list the dataset's `classes` in the order of their ids, or give a `colour_table`."
        )


def _listed(values: dict[str, Sequence[str]]) -> str:
    return format_list(
        f"{name} ({format_list(found, 6, ' and ')})" for name, found in values.items()
    )
