"""The one way in which a file's bytes become RGB pixels."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
lazy import tifffile

from foldproof.utils.errors import UnreadableError

MAX_PIXELS = 100_000_000
# Raise this whenever equal bytes would give other pixels: it is part of the store's keys.
DECODER_VERSION = 1
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM")
_TOO_LARGE = f"larger than the limit of {MAX_PIXELS:,} pixels"

# What these would print about a file ends in its row of the manifest instead.
warnings.filterwarnings("ignore", module="PIL")
for _library in ("PIL", "tifffile"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Decoded:
    rgb: Image.Image
    mode: str
    camera: str


def decode(data: bytes) -> Decoded:
    """Decode to the last pixel, upright, with any transparency laid on white."""
    image, camera = load_upright(data)
    with _in_our_words():
        return Decoded(_as_rgb(image), image.mode, camera)


def load_upright(data: bytes) -> tuple[Image.Image, str]:
    """The image in its own mode, and the camera that made it."""
    if not data:
        raise UnreadableError("empty file")
    with _in_our_words():
        image = _open(io.BytesIO(data))
        if image.width * image.height > MAX_PIXELS:
            raise UnreadableError(_TOO_LARGE)
        image.load()
        camera = _camera(image.getexif())
        ImageOps.exif_transpose(image, in_place=True)
        return image, camera


def orientation(source: Path | bytes) -> tuple[int, tuple[int, int]]:
    """The EXIF orientation and the stored size, from the header alone."""
    file = source.open("rb") if isinstance(source, Path) else io.BytesIO(source)
    with file, _in_our_words():
        image = _open(file)
        # A PNG's own method would decode it, in search of more.
        exif = Image.Image.getexif(image)
        turn = exif.get(ExifTags.Base.Orientation, 1)
        # For a TIFF, Pillow gives the upright size from the start.
        is_upright = image.format == "TIFF" and turn in range(5, 9)
        size = (image.height, image.width) if is_upright else image.size
        return turn if turn in range(1, 9) else 1, size


@contextmanager
def _in_our_words() -> Iterator[None]:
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
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        file.seek(0)
        if file.read(4) not in (b"II*\0", b"MM\0*"):
            raise
    # CVC-ClinicDB's TIFFs call themselves grey and hold three channels, which Pillow refuses.
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        if page.size > 4 * MAX_PIXELS:
            raise UnreadableError(_TOO_LARGE)
        values = page.asarray()
        values = np.moveaxis(values, 0, -1) if page.axes == "SYX" else values
    return Image.fromarray(values if values.dtype == np.uint8 else _stretched(values))


def _stretched(values: np.ndarray) -> np.ndarray:
    """Bytes that span the values' own range. Pillow would clip at 255, turning a scan white."""
    values = np.nan_to_num(values.astype(np.float32))
    return ((values - values.min()) * (255 / (np.ptp(values) or 1))).round().astype(np.uint8)


def _camera(exif: Image.Exif) -> str:
    make, model = (
        " ".join(str(exif.get(tag, "")).replace("\0", " ").split())
        for tag in (ExifTags.Base.Make, ExifTags.Base.Model)
    )
    return model if model.casefold().startswith(make.casefold()) else f"{make} {model}".strip()


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_stretched(np.asarray(image)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
