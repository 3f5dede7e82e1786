"""The small pictures that the scan stores, so that finding links decodes no image again."""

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
    """A whole image, squeezed into a square: once in grey, and smaller in colour."""

    grey: np.ndarray
    colour: np.ndarray

    @classmethod
    def of(cls, rgb: np.ndarray) -> Thumbnail:
        """Make the thumbnail of an image that has already been resized to [SIDE, SIDE, 3]."""
        return cls(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), resize_square(rgb, COLOUR_SIDE))

    @classmethod
    def from_bytes(cls, data: bytes) -> Thumbnail:
        return cls(
            grey=np.ndarray((SIDE, SIDE), np.uint8, data),
            colour=np.ndarray((COLOUR_SIDE, COLOUR_SIDE, 3), np.uint8, data, offset=SIDE * SIDE),
        )

    def to_bytes(self) -> bytes:
        return self.grey.tobytes() + self.colour.tobytes()


class Thumbnails:
    """The thumbnails in a store, keyed by the hash of each image's file."""

    def __init__(self, store: Path, decoder_version: int) -> None:
        settings = [SIDE, COLOUR_SIDE, decoder_version, PIL.__version__]
        self.table = StoreTable(store, "thumbnails", settings)

    def derived_table(self, kind: str, settings: object) -> StoreTable:
        """Open a table of the store for results that are computed from these thumbnails."""
        origin = [self.table.path.name, __version__, cv2.__version__]
        return StoreTable(self.table.path.parent, kind, [origin, settings])

    def get(self, shas: Iterable[str]) -> Iterator[Thumbnail]:
        """Yield the thumbnail of each hash. The scan must have stored them all."""
        for data in self.table.get(shas):
            if data is None:
                raise InputError(f"{self.table.path} changed during this run. Run it again.")
            yield Thumbnail.from_bytes(data)


def resize_square(image: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
