"""What a report draws on a picture. Each is small enough to keep until the report picks a few."""

from collections.abc import Sequence
from colorsys import hsv_to_rgb
from typing import NamedTuple, Protocol

import cv2
import numpy as np
from PIL import Image, ImageDraw

from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.annotations.masks.files import resized_mask

Colour = tuple[int, int, int]
_SIDE = 200
TRUTH, ANSWER = (0, 230, 90), (255, 0, 200)


class Overlay(Protocol):
    @property
    def legend(self) -> dict[str, Colour]: ...

    def drawn_on(self, image: Image.Image) -> Image.Image: ...


def class_colour(class_id: int) -> Colour:
    """Hues a golden angle apart, so that any few neighbours differ."""
    levels = hsv_to_rgb((0.58 + class_id * 0.381966) % 1, (0.9, 0.55)[class_id // 5 % 2], 1)
    red, green, blue = (round(255 * level) for level in levels)
    return red, green, blue


class Outlines(NamedTuple):
    """Of a truth and an answer. `slice` says which one of a volume they lie on."""

    packed: bytes
    slice: int | None = None

    @classmethod
    def of(cls, truth: np.ndarray, answer: np.ndarray, at: int | None = None) -> Outlines:
        return cls(_packed(truth.astype(np.uint8) + 2 * answer.astype(np.uint8)), at)

    @property
    def legend(self) -> dict[str, Colour]:
        return {"truth": TRUTH, "prediction": ANSWER}

    def drawn_on(self, image: Image.Image) -> Image.Image:
        both, pixels = _unpacked(self.packed, image), np.array(image)
        for bit, colour in ((1, TRUTH), (2, ANSWER)):
            shapes, _ = cv2.findContours(both & bit, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
            cv2.drawContours(pixels, shapes, -1, colour, 2)
        return Image.fromarray(pixels)


class ClassMaps(NamedTuple):
    """The picture, its truth and the answer, one above the other."""

    truth: bytes
    answer: bytes
    classes: Sequence[str]

    @classmethod
    def of(cls, truth: np.ndarray, answer: np.ndarray, classes: Sequence[str]) -> ClassMaps:
        return cls(_packed(truth), _packed(answer), classes)

    @property
    def legend(self) -> dict[str, Colour]:
        return {name: class_colour(number) for number, name in enumerate(self.classes)}

    def drawn_on(self, image: Image.Image) -> Image.Image:
        colours = np.array([*map(class_colour, range(IGNORE_ID)), (0, 0, 0)], np.uint8)
        maps = (colours[_unpacked(each, image)] for each in (self.truth, self.answer))
        return Image.fromarray(np.vstack([np.asarray(image), *maps]))


class Boxes(NamedTuple):
    """`corners` are shares of the image's sides."""

    corners: np.ndarray
    colours: Sequence[Colour]
    legend: dict[str, Colour]

    def drawn_on(self, image: Image.Image) -> Image.Image:
        pen = ImageDraw.Draw(image)
        for corners, colour in zip(self.corners * (image.size * 2), self.colours, strict=True):
            pen.rectangle(corners.tolist(), outline=colour, width=2)
        return image


def _packed(ids: np.ndarray) -> bytes:
    return cv2.imencode(".png", resized_mask(ids, _SIDE, _SIDE))[1].tobytes()


def _unpacked(packed: bytes, like: Image.Image) -> np.ndarray:
    ids = np.asarray(cv2.imdecode(np.frombuffer(packed, np.uint8), cv2.IMREAD_UNCHANGED))
    return resized_mask(ids, *like.size)
