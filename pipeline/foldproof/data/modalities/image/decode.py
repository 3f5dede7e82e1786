"""Decode an image file's bytes into RGB pixels. All code that reads images goes through here."""

import io
import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
lazy import tifffile

from foldproof.utils.errors import UnreadableError

MAX_PIXELS = 100_000_000
# Raise this whenever equal bytes would give other pixels: it is part of the store's keys.
DECODER_VERSION = 1
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM")
_TIFF_MAGIC = (b"II*\0", b"MM\0*")
_TOO_LARGE = f"larger than the limit of {MAX_PIXELS:,} pixels"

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
    """
    image, camera = load_upright(data, min_side)
    with _as_unreadable_error():
        return DecodedImage(_to_rgb(image), image.mode, camera)


def load_upright(data: bytes, min_side: int | None = None) -> tuple[Image.Image, str]:
    """Return the upright image in its own mode, and the name of the camera that made it."""
    if not data:
        raise UnreadableError("empty file")
    with _as_unreadable_error():
        image = _open(io.BytesIO(data))
        if image.width * image.height > MAX_PIXELS:
            raise UnreadableError(_TOO_LARGE)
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
        raise UnreadableError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnreadableError("not an image") from None
    except UnreadableError, MemoryError:
        raise
    except Exception:  # decoders raise nearly anything on damaged bytes
        raise UnreadableError("damaged or cut short") from None


def _open(file: BinaryIO) -> Image.Image:
    """Open an image with Pillow, or with tifffile if it is a TIFF that Pillow refuses."""
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        file.seek(0)
        if file.read(4) not in _TIFF_MAGIC:
            raise
    # CVC-ClinicDB's TIFFs call themselves grey and hold three channels, which Pillow refuses.
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        if page.size > 4 * MAX_PIXELS:
            raise UnreadableError(_TOO_LARGE)
        values = page.asarray()
        if page.axes == "SYX":  # The channels come first.
            values = np.moveaxis(values, 0, -1)
    return Image.fromarray(values if values.dtype == np.uint8 else _stretch_to_uint8(values))


def _stretch_to_uint8(values: np.ndarray) -> np.ndarray:
    """Scale the values' own range to 0–255. Pillow would clip at 255, turning a scan white."""
    values = np.nan_to_num(values.astype(np.float32))
    return ((values - values.min()) * (255 / (np.ptp(values) or 1))).round().astype(np.uint8)


def _camera_name(exif: Image.Exif) -> str:
    """Return the make and model, without repeating a make that the model starts with."""
    make, model = (
        " ".join(str(exif.get(tag, "")).replace("\0", " ").split())
        for tag in (ExifTags.Base.Make, ExifTags.Base.Model)
    )
    return model if model.casefold().startswith(make.casefold()) else f"{make} {model}".strip()


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_stretch_to_uint8(np.asarray(image)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
