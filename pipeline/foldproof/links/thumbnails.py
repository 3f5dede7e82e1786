"""The small pictures that the scan keeps, so that no link needs a second decode."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import PIL

from foldproof import __version__
from foldproof.utils.errors import InputError
from foldproof.utils.store import StoreTable

SIDE = 96
COLOUR_SIDE = 24


class Thumbnail(NamedTuple):
    """The whole image, squeezed into a square: once in grey, and smaller in colour."""

    grey: np.ndarray
    colour: np.ndarray

    @classmethod
    def of(cls, rgb: np.ndarray) -> Thumbnail:
        return cls(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), shrunk(rgb, COLOUR_SIDE))

    def to_bytes(self) -> bytes:
        return self.grey.tobytes() + self.colour.tobytes()


class Thumbnails:
    def __init__(self, store: Path, decoder_version: int) -> None:
        settings = [SIDE, COLOUR_SIDE, decoder_version, PIL.__version__]
        self.shelf = StoreTable(store, "thumbnails", settings)

    def derived(self, kind: str, settings: object) -> StoreTable:
        """A shelf for what is computed from these thumbnails."""
        origin = [self.shelf.path.name, __version__, cv2.__version__]
        return StoreTable(self.shelf.path.parent, kind, [origin, settings])

    def get(self, shas: Iterable[str]) -> Iterator[Thumbnail]:
        for value in self.shelf.get(shas):
            if value is None:
                raise InputError(f"{self.shelf.path} changed during this run. Run it again.")
            yield Thumbnail(
                np.ndarray((SIDE, SIDE), np.uint8, value),
                np.ndarray((COLOUR_SIDE, COLOUR_SIDE, 3), np.uint8, value, SIDE * SIDE),
            )


def shrunk(image: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
