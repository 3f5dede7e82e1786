"""The small pictures that the scan stores, so that finding links decodes no image again."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import PIL

from foldproof import __version__
from foldproof.links.keypoints import KEYPOINT, KEYPOINT_VERSION, find_keypoints
from foldproof.utils.errors import InputError
from foldproof.utils.store import StoreTable

SIDE = 96
COLOUR_SIDE = 24
_PIXEL_BYTES = SIDE**2 + 3 * COLOUR_SIDE**2


class Thumbnail(NamedTuple):
    """A whole image, squeezed into a square: once in grey, and smaller in colour.

    Its `keypoints` were found on a larger picture, which is not kept.
    """

    grey: np.ndarray
    colour: np.ndarray
    keypoints: np.ndarray

    @classmethod
    def of(cls, small: np.ndarray, full_grey: np.ndarray) -> Thumbnail:
        """Make the thumbnail of an image from its RGB at [SIDE, SIDE, 3], and its grey as it is."""
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        return cls(grey, resize_square(small, COLOUR_SIDE), find_keypoints(full_grey))

    @classmethod
    def from_bytes(cls, data: bytes) -> Thumbnail:
        return cls(
            grey=np.ndarray((SIDE, SIDE), np.uint8, data),
            colour=np.ndarray((COLOUR_SIDE, COLOUR_SIDE, 3), np.uint8, data, offset=SIDE * SIDE),
            keypoints=np.frombuffer(data, KEYPOINT, offset=_PIXEL_BYTES),
        )

    def to_bytes(self) -> bytes:
        return self.grey.tobytes() + self.colour.tobytes() + self.keypoints.tobytes()


class Thumbnails:
    """The thumbnails in a store, keyed by the hash of each image's file."""

    def __init__(self, store: Path, decoder_version: int) -> None:
        settings = [SIDE, COLOUR_SIDE, KEYPOINT_VERSION, decoder_version, PIL.__version__]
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

    def get_colour(self, shas: Iterable[str]) -> np.ndarray:
        """Return the colour thumbnails of the hashes as one array."""
        colours = (thumbnail.colour for thumbnail in self.get(shas))
        return np.fromiter(colours, (np.uint8, (COLOUR_SIDE, COLOUR_SIDE, 3)))


def resize_square(image: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
