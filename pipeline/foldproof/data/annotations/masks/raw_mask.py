"""A raw annotation's values, before anything is decided about their meaning."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image
lazy from scipy.io import loadmat

from foldproof.data.modalities.image.decode import load_upright, orientation
from foldproof.utils.errors import InputError, UnreadableError


@dataclass(frozen=True)
class RawMask:
    """`values` is [H, W], or [H, W, 3] for colours. With a `palette`, they are its indices."""

    values: np.ndarray
    palette: np.ndarray | None = None
    lossy: bool = False
    was_turned: bool = False
    # Whether each value is a label, and none comes from smoothing.
    is_exact: bool = False

    def as_seen(self) -> np.ndarray:
        """Grey levels or colours, as a viewer shows them."""
        if self.palette is None:
            return self.values
        used = self.palette[np.flatnonzero(np.bincount(self.values.ravel()))]
        # A palette that was never filled in shows different indices alike.
        distinct = len(np.unique(used, axis=0)) == len(used)
        return _without_equal_channels(self.palette[self.values]) if distinct else self.values


def tally(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bytes in [N], or the colours in [N, 3], each as a row, and how often each occurs."""
    if pixels.ndim == 1:
        counts = np.bincount(pixels)
        return np.flatnonzero(counts)[:, None], counts[counts > 0]
    codes, counts = np.unique(colour_codes(pixels), return_counts=True)
    return codes[:, None] >> [16, 8, 0] & 255, counts


def colour_codes(colours: np.ndarray) -> np.ndarray:
    return colours.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)


def read_raw_mask(data: bytes, name: str) -> RawMask:
    if name.lower().endswith(".mat"):
        return RawMask(_sbd_classes(data, name))
    image, _ = load_upright(data)
    lossy, was_turned = image.format in ("JPEG", "MPO"), orientation(data)[0] != 1
    if image.mode == "P":
        swatches = image.resize((256, 1))
        swatches.frombytes(bytes(range(256)))
        used = np.bincount(np.asarray(image).ravel(), minlength=256) > 0
        palette = np.zeros((256, 3), np.uint8)
        palette[used] = _on_black(np.asarray(swatches.convert("RGBA"))[0, used])
        return RawMask(np.asarray(image), palette, lossy, was_turned)
    return RawMask(_levels(image), None, lossy, was_turned)


def _levels(image: Image.Image) -> np.ndarray:
    if image.mode == "1":
        return np.asarray(image).astype(bool).astype(np.uint8)
    if image.mode == "L" or image.mode.startswith(("I", "F")):
        return np.asarray(image)
    return _without_equal_channels(_on_black(np.asarray(image.convert("RGBA"))))


def _on_black(rgba: np.ndarray) -> np.ndarray:
    colours, opacity = rgba[..., :3], rgba[..., 3:]
    if opacity.min() == 255:
        return colours
    painted = (colours * (opacity / 255)).round().astype(np.uint8)
    # Black paint on a clear layer shows in its opacity alone.
    return painted if painted.any() or opacity.min() > 0 else opacity.repeat(3, axis=-1)


def _without_equal_channels(colours: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(colours, -1, 0)
    return red.copy() if np.array_equal(red, green) and np.array_equal(red, blue) else colours


def _sbd_classes(data: bytes, name: str) -> np.ndarray:
    try:
        content = loadmat(io.BytesIO(data), squeeze_me=True, struct_as_record=False)
    except Exception:  # the reader raises nearly anything on damaged bytes
        raise UnreadableError("damaged or cut short") from None
    values = np.asarray(getattr(content.get("GTcls"), "Segmentation", None))
    if values.ndim != 2:
        others = ", ".join(key for key in content if not key.startswith("__")) or "nothing"
        found = "GTinst, which numbers objects and not classes" if "GTinst" in content else others
        raise InputError(
            f"{name}: expected GTcls.Segmentation, found {found}. Use the files in SBD's cls/."
        )
    return values
