"""Read the values in a raw mask's file, without deciding what they mean."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image
lazy from scipy.io import loadmat

from foldproof.data.modalities.image.decode import load_upright, read_orientation, require_one_page
from foldproof.utils.errors import InputError, UnreadableError


@dataclass(frozen=True)
class RawMask:
    """The pixels of a mask, as its annotator saved them."""

    # [height, width] for grey levels or palette indices, or [height, width, 3] for colours.
    values: np.ndarray
    # [256, 3]: the colour of each index.
    palette: np.ndarray | None = None
    # Whether the file's compression changes values, as JPEG's does.
    is_lossy: bool = False
    # Whether the file had an EXIF orientation of its own, which has been applied.
    was_reoriented: bool = False
    # Set for volumes, whose values are all labels. A picture's may come from smoothing.
    is_exact: bool = False

    def as_seen(self) -> np.ndarray:
        """Return the grey levels or colours that a viewer shows, or a blank palette's indices."""
        if self.palette is None:
            return self.values
        used_colours = self.palette[np.flatnonzero(np.bincount(self.values.ravel()))]
        # A palette that was never filled in shows different indices alike.
        if len(np.unique(used_colours, axis=0)) < len(used_colours):
            return self.values
        return _collapse_grey(self.palette[self.values])


def count_values(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct values of `pixels`, each as a row, and how often each occurs.

    `pixels` is [N] for grey levels, or [N, 3] for colours.
    """
    if pixels.ndim == 1:
        counts = np.bincount(pixels)
        return np.flatnonzero(counts)[:, None], counts[counts > 0]
    packed, counts = np.unique(pack_colours(pixels), return_counts=True)
    return (packed[:, None] >> [16, 8, 0]) & 255, counts


def pack_colours(colours: np.ndarray) -> np.ndarray:
    """Turn each RGB triple on the last axis into the integer 0xRRGGBB."""
    return colours.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)


def read_raw_mask(data: bytes, name: str) -> RawMask:
    """Decode an image file, or a MATLAB file if the file's `name` ends in .mat.

    The Semantic Boundaries Dataset (SBD) stores its masks as MATLAB files.
    """
    if name.lower().endswith(".mat"):
        return RawMask(_read_sbd_classes(data, name))
    require_one_page(data, name)
    image, _ = load_upright(data)
    is_lossy = image.format in ("JPEG", "MPO")
    was_reoriented = not read_orientation(data).is_upright
    if image.mode == "P":
        return RawMask(np.asarray(image), _read_palette(image), is_lossy, was_reoriented)
    return RawMask(_read_values(image), None, is_lossy, was_reoriented)


def _read_palette(image: Image.Image) -> np.ndarray:
    """Return the colour on black of each index that the image uses, and black for the others."""
    # A strip with each index once, which keeps the image's palette and transparency.
    swatches = image.resize((256, 1))
    swatches.frombytes(bytes(range(256)))
    is_used = np.bincount(np.asarray(image).ravel(), minlength=256) > 0
    palette = np.zeros((256, 3), np.uint8)
    palette[is_used] = _composite_on_black(np.asarray(swatches.convert("RGBA"))[0, is_used])
    return palette


def _read_values(image: Image.Image) -> np.ndarray:
    """Return the grey levels or colours of an image without a palette."""
    if image.mode == "1":
        return np.asarray(image).astype(bool).astype(np.uint8)
    if image.mode == "L" or image.mode.startswith(("I", "F")):
        return np.asarray(image)
    return _collapse_grey(_composite_on_black(np.asarray(image.convert("RGBA"))))


def _composite_on_black(rgba: np.ndarray) -> np.ndarray:
    colours, opacity = rgba[..., :3], rgba[..., 3:]
    if opacity.min() == 255:
        return colours
    composite = (colours * (opacity / 255)).round().astype(np.uint8)
    # Black paint on a clear layer shows in its opacity alone.
    if not composite.any() and opacity.min() == 0:
        return opacity.repeat(3, axis=-1)
    return composite


def _collapse_grey(colours: np.ndarray) -> np.ndarray:
    """Return one channel if all three are equal, or else the colours as they are."""
    red, green, blue = np.moveaxis(colours, -1, 0)
    return red.copy() if np.array_equal(red, green) and np.array_equal(red, blue) else colours


def _read_sbd_classes(data: bytes, name: str) -> np.ndarray:
    """Return the class ids in a MATLAB file of the Semantic Boundaries Dataset."""
    try:
        content = loadmat(io.BytesIO(data), squeeze_me=True, struct_as_record=False)
    except Exception:  # the reader raises nearly anything on damaged bytes
        raise UnreadableError("damaged or cut short") from None
    values = np.asarray(getattr(content.get("GTcls"), "Segmentation", None))
    if values.ndim != 2:
        if "GTinst" in content:
            variables = "GTinst, which numbers objects and not classes"
        else:
            variables = ", ".join(key for key in content if not key.startswith("__")) or "nothing"
        raise InputError(
            f"{name}: expected GTcls.Segmentation, found {variables}. Use the files in SBD's cls/."
        )
    return values
