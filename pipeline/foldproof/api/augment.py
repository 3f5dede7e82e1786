"""Training augmentation for episodes: one geometry for an image and its mask, and mild colour."""

import cv2
import numpy as np
from PIL import Image, ImageEnhance

from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.annotations.masks.files import resized_mask

_SCALES, _JITTER = (0.8, 1.25), 0.2
# ImageNet's mean, which normalisation turns into 0.
_PADDING = (124, 116, 104)


def augmented(
    image: Image.Image,
    mask: np.ndarray | None,
    side: int,
    most_degrees: float,
    random: np.random.RandomState,
) -> tuple[Image.Image, np.ndarray | None]:
    """Scale, turn, mirror and crop to a square. A mask keeps at least one pixel of its class."""
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = enhancer(image).enhance(random.uniform(1 - _JITTER, 1 + _JITTER))
    scaled = round(side * np.exp(random.uniform(*np.log(_SCALES))))
    angle = np.radians(random.uniform(-most_degrees, most_degrees))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turn[0] *= random.choice([-1, 1])
    # Where the image's centre lands: anywhere that leaves the least padding.
    shift = (side - 1) / 2 + random.uniform(-1, 1, 2) * abs(scaled - side) / 2
    shift -= turn @ np.full(2, (scaled - 1) / 2)
    if mask is not None:
        mask = nonempty_resized(mask, scaled)
        moved = _moved(mask, turn, shift, side, cv2.INTER_NEAREST, (IGNORE_ID,))
        if (mask == 1).any() and not (moved == 1).any():
            places = np.argwhere(mask == 1)[:, ::-1]
            shift = side // 2 - turn @ places[random.randint(len(places))]
            moved = _moved(mask, turn, shift, side, cv2.INTER_NEAREST, (IGNORE_ID,))
        mask = moved
    pixels = np.asarray(image.resize((scaled, scaled), Image.Resampling.BICUBIC))
    return Image.fromarray(_moved(pixels, turn, shift, side, cv2.INTER_LINEAR, _PADDING)), mask


def nonempty_resized(mask: np.ndarray, side: int) -> np.ndarray:
    """Nearest neighbours, but an object that falls between them keeps one pixel."""
    resized = resized_mask(mask, side, side)
    if not (resized == 1).any() and len(places := np.argwhere(mask == 1)):
        resized[*(places[len(places) // 2] * side // mask.shape)] = 1
    return resized


def _moved(
    pixels: np.ndarray,
    turn: np.ndarray,
    shift: np.ndarray,
    side: int,
    how: int,
    fill: tuple[int, ...],
) -> np.ndarray:
    matrix = np.column_stack([turn, shift])
    return cv2.warpAffine(pixels, matrix, (side, side), flags=how, borderValue=fill)
