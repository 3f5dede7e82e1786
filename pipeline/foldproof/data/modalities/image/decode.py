"""Decode an image file's bytes into RGB pixels. All code that reads images goes through here."""

import io
import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
lazy import tifffile

from foldproof.data.modalities.dicom.files import START_SIZE, is_dicom
from foldproof.data.modalities.dicom.pixels import Frames
from foldproof.data.modalities.image.limits import MAX_PIXELS, MAX_STACK_PIXELS, TOO_LARGE
from foldproof.data.modalities.image.pages import NO_DATA_TAG, TIFF_MAGIC, Pages
from foldproof.utils.errors import InputError, UnreadableError

# Raise this whenever equal bytes would give other pixels: it is part of the store's keys.
DECODER_VERSION = 2
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM")
# A stack is shown in up to this many tiles.
_MAX_TILES = 4
_MAX_TILE_SIDE = 1024
_JPEG_MAGIC = b"\xff\xd8"
# No measurement is this large. Programs write the largest float for no data, and may not say so.
_MAX_MEASUREMENT = 1e30

# What these would print about a file ends in its row of the manifest instead.
warnings.filterwarnings("ignore", module="PIL")
for _library in ("PIL", "tifffile"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class DecodedImage:
    """An upright RGB image, and facts about the file that it came from."""

    rgb: Image.Image
    # Pillow's name for the file's own pixel format, such as "L" or "RGBA".
    mode: str
    # The make and model in its EXIF data, or "".
    camera: str
    # How many pages or frames the file has. With several, `rgb` shows all of them together.
    n_pages: int = 1
    # The size of one page, if there are several.
    page_size: tuple[int, int] | None = None

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of the picture, or of one page of a stack."""
        return self.page_size or self.rgb.size


class Orientation(NamedTuple):
    """How an image's stored pixels must be rotated or mirrored to show it upright."""

    # The EXIF orientation, from 1 to 8.
    exif_code: int
    # The width and height before the orientation is applied.
    stored_size: tuple[int, int]

    @property
    def is_upright(self) -> bool:
        return self.exif_code == 1

    @property
    def swaps_axes(self) -> bool:
        return self.exif_code > 4

    @property
    def upright_size(self) -> tuple[int, int]:
        width, height = self.stored_size
        return (height, width) if self.swaps_axes else (width, height)


def decode(data: bytes, min_side: int | None = None) -> DecodedImage:
    """Decode the whole image, upright and with any transparency laid on white.

    With `min_side`, a JPEG is decoded at a reduced size, whose longer side is at least that.
    A stack or an animation gives one picture of all its pages, by which it is shown and compared.
    """
    pages = Frames(data) if is_dicom(data) else _find_pages(data)
    if pages and pages.count > 1:
        with _as_unreadable_error():
            return _summarise_pages(pages)
    return decode_first_page(data, min_side)


def decode_first_page(data: bytes, min_side: int | None = None) -> DecodedImage:
    """Decode as `decode` does, but only the first page of a stack or an animation."""
    image, camera = load_upright(data, min_side)
    with _as_unreadable_error():
        return DecodedImage(_to_rgb(image), image.mode, camera)


def require_one_page(data: bytes, name: object) -> None:
    """Raise an `InputError` for a TIFF stack, since no page of it can stand for the others."""
    pages = _find_pages(data) if data.startswith(TIFF_MAGIC) and not is_dicom(data) else None
    if pages and pages.count > 1:
        raise InputError(
            f"{name}: expected one picture, found a stack of {pages.count} pages. To load stacks "
            "whole, set `input: volume` on the source in params.yaml. To leave this one out, list "
            "it in the curated exclusions.csv."
        )


def _find_pages(data: bytes) -> Pages | None:
    """Return a file's pages, or None for a JPEG, or for a file that decoding will find damaged."""
    if data.startswith(_JPEG_MAGIC):
        return None
    with suppress(UnreadableError), _as_unreadable_error():
        return Pages(data)
    return None


def _summarise_pages(pages: Pages | Frames) -> DecodedImage:
    """Divide the pages into up to four runs, and lay the mean of each run beside the others."""
    if pages.n_pixels > MAX_STACK_PIXELS or pages.n_pixels > MAX_PIXELS * pages.count:
        raise UnreadableError(TOO_LARGE)
    n_tiles = min(pages.count, _MAX_TILES)
    tile_of_page = np.arange(pages.count) * n_tiles // pages.count
    first = next(iter(pages))
    height, width = first.shape[:2]
    scale = min(1, _MAX_TILE_SIDE / max(height, width))
    tile_size = (math.ceil(width * scale), math.ceil(height * scale))
    tiles = np.zeros((n_tiles, *tile_size[::-1], 3), np.float32)
    for tile, values in zip(tile_of_page, pages, strict=True):
        if values.dtype != np.uint8:
            values = _stretch_to_uint8(values, pages.no_data)
        tiles[tile] += _to_rgb(Image.fromarray(values)).resize(tile_size, Image.Resampling.BOX)
    tiles /= np.bincount(tile_of_page)[:, None, None, None]
    rows = np.split(tiles, 2 if n_tiles == _MAX_TILES else 1)
    sheet = np.vstack([np.hstack(row) for row in rows]).round().astype(np.uint8)
    mode = "RGB" if first.ndim == 3 else {"uint8": "L", "bool": "1"}.get(first.dtype.name, "F")
    return DecodedImage(Image.fromarray(sheet), mode, "", pages.count, (width, height))


def load_upright(data: bytes, min_side: int | None = None) -> tuple[Image.Image, str]:
    """Return the upright image in its own mode, and the name of the camera that made it."""
    if not data:
        raise UnreadableError("empty file")
    with _as_unreadable_error():
        image = _open(io.BytesIO(data))
        if image.width * image.height > MAX_PIXELS:
            raise UnreadableError(TOO_LARGE)
        if min_side:
            longer_side = max(image.size)
            width, height = (math.ceil(side * min_side / longer_side) for side in image.size)
            image.draft(None, (width, height))
        image.load()
        camera = _camera_name(image.getexif())
        ImageOps.exif_transpose(image, in_place=True)
        return image, camera


def read_orientation(source: Path | bytes) -> Orientation:
    """Read an image's EXIF orientation and stored size from its header alone."""
    file = source.open("rb") if isinstance(source, Path) else io.BytesIO(source)
    with file, _as_unreadable_error():
        image = _open(file)
        # A PNG's own `getexif` would decode the whole image, in search of more metadata.
        exif_code = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
        if exif_code not in range(1, 9):
            exif_code = 1
        orientation = Orientation(exif_code, image.size)
        # For a TIFF, Pillow gives the upright size from the start.
        if image.format == "TIFF" and orientation.swaps_axes:
            return Orientation(exif_code, (image.height, image.width))
        return orientation


def read_format(data: bytes) -> str:
    """Return Pillow's name for an image's format, such as "PNG", or "" if it has none."""
    with _as_unreadable_error():
        return _open(io.BytesIO(data)).format or ""


@contextmanager
def _as_unreadable_error() -> Iterator[None]:
    """Turn a decoder's errors into an `UnreadableError` with a reason for the manifest."""
    try:
        yield
    except Image.DecompressionBombError:
        raise UnreadableError(TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnreadableError("not an image") from None
    except UnreadableError, MemoryError:
        raise
    except Exception:  # decoders raise nearly anything on damaged bytes
        raise UnreadableError("damaged or cut short") from None


def _open(file: BinaryIO) -> Image.Image:
    """Open an image with Pillow, or else as DICOM or as a TIFF that Pillow refuses."""
    # This comes first, since the preamble of a DICOM file may look like a TIFF.
    start = file.read(START_SIZE)
    if is_dicom(start):
        return Image.fromarray(next(iter(Frames(start + file.read()))))
    file.seek(0)
    try:
        image = Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        file.seek(0)
        if file.read(4) not in TIFF_MAGIC:
            raise
    else:
        # A TIFF's thumbnail may come before its picture.
        if image.format == "TIFF" and getattr(image, "is_animated", False):
            file.seek(0)
            pages = _find_pages(file.read())
            image.seek(pages.first_index if pages else 0)
        return image
    # CVC-ClinicDB's TIFFs call themselves grey and hold three channels, which Pillow refuses.
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        if page.size > 4 * MAX_PIXELS:
            raise UnreadableError(TOO_LARGE)
        values = page.asarray()
        if page.axes == "SYX":  # The channels come first.
            values = np.moveaxis(values, 0, -1)
        if values.dtype != np.uint8:
            values = _stretch_to_uint8(values, page.tags.valueof(NO_DATA_TAG))
    return Image.fromarray(values)


def _stretch_to_uint8(values: np.ndarray, no_data: str | None) -> np.ndarray:
    """Scale the values' own range to 0–255. Pillow would clip at 255, turning a scan white.

    Pixels without a measurement are black, and do not count towards the range.
    """
    is_measured = find_measured(values, no_data)
    if not is_measured.any():
        return np.zeros(values.shape, np.uint8)
    if not is_measured.all():
        values = np.where(is_measured, values, values[is_measured].min())
    values = values.astype(np.float32)
    return ((values - values.min()) * (255 / (np.ptp(values) or 1))).round().astype(np.uint8)


def find_measured(values: np.ndarray, no_data: str | None) -> np.ndarray:
    """Return where the values are neither NaN, nor infinite, nor the file's value for no data."""
    is_measured = np.ones(values.shape, bool)
    if values.dtype.kind == "f":
        is_measured = np.abs(values) < np.float64(_MAX_MEASUREMENT)
    with suppress(TypeError, ValueError), np.errstate(over="ignore"):
        # The tag is text, which may have fewer digits than the value.
        tolerance = 1e-6 if values.dtype.kind == "f" else 0
        is_measured &= ~np.isclose(values, float(no_data or "nan"), rtol=tolerance, atol=0)
    return is_measured


def _camera_name(exif: Image.Exif) -> str:
    """Return the make and model, without repeating a make that the model starts with."""
    make, model = (
        " ".join(str(exif.get(tag, "")).replace("\0", " ").split())
        for tag in (ExifTags.Base.Make, ExifTags.Base.Model)
    )
    return model if model.casefold().startswith(make.casefold()) else f"{make} {model}".strip()


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        no_data = image.getexif().get(NO_DATA_TAG)
        image = Image.fromarray(_stretch_to_uint8(np.asarray(image), no_data))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
