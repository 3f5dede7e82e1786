"""Overlays: the masks and boxes that a report draws on a sample's preview.

Each takes little memory, since one is kept for every sample until the report picks a few.
"""

from collections.abc import Sequence
from colorsys import hsv_to_rgb
from typing import NamedTuple, Protocol

import cv2
import numpy as np
from PIL import Image, ImageDraw

from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.annotations.masks.files import resize_mask

Colour = tuple[int, int, int]
TRUTH_COLOUR = (0, 230, 90)
PREDICTION_COLOUR = (255, 0, 200)

# Masks are kept as PNGs of this width and height.
_STORED_SIDE = 200
_LINE_WIDTH = 2
_TRUTH_BIT = 1
_PREDICTION_BIT = 2
# Hues are fractions of the colour wheel.
_FIRST_HUE = 0.58
_GOLDEN_ANGLE = 0.381966


class Overlay(Protocol):
    """Something that can be drawn on a preview."""

    @property
    def legend(self) -> dict[str, Colour]:
        """What each colour stands for."""

    def draw_on(self, image: Image.Image) -> Image.Image:
        """Return the preview with the overlay. `image` itself may be changed."""


def class_colour(class_id: int) -> Colour:
    """Return a class's colour. Hues are a golden angle apart, so that nearby ids differ."""
    hue = (_FIRST_HUE + class_id * _GOLDEN_ANGLE) % 1
    saturation = 0.55 if class_id // 5 % 2 else 0.9
    red, green, blue = (round(255 * level) for level in hsv_to_rgb(hue, saturation, 1))
    return red, green, blue


class Outlines(NamedTuple):
    """The contours of a true and a predicted binary mask."""

    # Both masks in one PNG, each in a bit of its own.
    png: bytes
    # For a volume, the slice that the masks lie on.
    slice: int | None = None

    @classmethod
    def of(cls, truth: np.ndarray, answer: np.ndarray, at: int | None = None) -> Outlines:
        """Keep the true and the predicted mask, which for a volume are those of the slice `at`."""
        bits = _TRUTH_BIT * truth.astype(np.uint8) + _PREDICTION_BIT * answer.astype(np.uint8)
        return cls(_compress(bits), at)

    @property
    def legend(self) -> dict[str, Colour]:
        return {"truth": TRUTH_COLOUR, "prediction": PREDICTION_COLOUR}

    def draw_on(self, image: Image.Image) -> Image.Image:
        bits = _decompress(self.png, image.size)
        pixels = np.array(image)
        for bit, colour in ((_TRUTH_BIT, TRUTH_COLOUR), (_PREDICTION_BIT, PREDICTION_COLOUR)):
            contours, _ = cv2.findContours(bits & bit, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
            cv2.drawContours(pixels, contours, -1, colour, _LINE_WIDTH)
        return Image.fromarray(pixels)


class ClassMaps(NamedTuple):
    """A true and a predicted map of class ids, which are drawn in colour below the image."""

    truth_png: bytes
    prediction_png: bytes
    classes: Sequence[str]

    @classmethod
    def of(cls, truth: np.ndarray, answer: np.ndarray, classes: Sequence[str]) -> ClassMaps:
        """Keep the true and the predicted class ids. `classes` names them in order."""
        return cls(_compress(truth), _compress(answer), classes)

    @property
    def legend(self) -> dict[str, Colour]:
        return {name: class_colour(class_id) for class_id, name in enumerate(self.classes)}

    def draw_on(self, image: Image.Image) -> Image.Image:
        # Ignored pixels are black.
        palette = np.array([*map(class_colour, range(IGNORE_ID)), (0, 0, 0)], np.uint8)
        truth = palette[_decompress(self.truth_png, image.size)]
        prediction = palette[_decompress(self.prediction_png, image.size)]
        return Image.fromarray(np.vstack([np.asarray(image), truth, prediction]))


class Boxes(NamedTuple):
    """Rectangles, each in its own colour."""

    # [boxes, 4]: left, top, right and bottom, as fractions of the image's width and height.
    corners: np.ndarray
    colours: Sequence[Colour]
    legend: dict[str, Colour]

    def draw_on(self, image: Image.Image) -> Image.Image:
        draw = ImageDraw.Draw(image)
        in_pixels = self.corners * (image.width, image.height, image.width, image.height)
        for corners, colour in zip(in_pixels, self.colours, strict=True):
            draw.rectangle(corners.tolist(), outline=colour, width=_LINE_WIDTH)
        return image


def _compress(mask: np.ndarray) -> bytes:
    return cv2.imencode(".png", resize_mask(mask, _STORED_SIDE, _STORED_SIDE))[1].tobytes()


def _decompress(png: bytes, size: tuple[int, int]) -> np.ndarray:
    mask = np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED))
    return resize_mask(mask, *size)
