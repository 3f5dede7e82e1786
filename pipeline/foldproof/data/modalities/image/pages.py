"""Read the pages of a TIFF stack, and the frames of an animation.

A TIFF also keeps thumbnails, transparency masks and the levels of a pyramid as pages. Those show
the same picture again, and do not count.
"""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image, ImageSequence
lazy import tifffile

# Both byte orders, of TIFF and of BigTIFF.
TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# The tag in which GDAL names the value of pixels that were not measured.
NO_DATA_TAG = 42113
# A JPEG's further pictures are previews and depth maps.
_ANIMATED_FORMATS = ("GIF", "WEBP", "PNG")
_MAX_COLOUR_BANDS = 4
# The levels of a pyramid keep its shape, but for the rounding of each side.
_ROUNDING_PIXELS = 2


class Pages:
    """The pictures that one file holds, which are decoded one at a time.

    Each is an array of shape [height, width] or [height, width, colours].
    """

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.is_tiff = data.startswith(TIFF_MAGIC)
        # The value that stands for no data, as the file writes it.
        self.no_data: str | None = None
        # Where the first real page is among a TIFF's pages.
        self.first_index = 0
        if self.is_tiff:
            self._list_tiff_pages()
        else:
            self._count_frames()

    def __iter__(self) -> Iterator[np.ndarray]:
        return self._read_tiff_pages() if self.is_tiff else self._read_frames()

    def _count_frames(self) -> None:
        image = Image.open(io.BytesIO(self._data))
        self.count = getattr(image, "n_frames", 1) if image.format in _ANIMATED_FORMATS else 1
        self.n_pixels = self.count * image.width * image.height

    def _read_frames(self) -> Iterator[np.ndarray]:
        image = Image.open(io.BytesIO(self._data))
        if self.count == 1:
            yield np.asarray(image)
        else:
            yield from (np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(image))

    def _list_tiff_pages(self) -> None:
        tiff = tifffile.TiffFile(io.BytesIO(self._data))
        all_pages = [page.aspage() for page in tiff.pages]
        pages = [page for page in all_pages if not (page.is_reduced or page.is_mask)] or all_pages
        largest = max(pages, key=lambda page: page.imagewidth * page.imagelength)
        self._pages = [page for page in pages if not _is_smaller_copy(page, largest)]
        self.first_index = all_pages.index(self._pages[0])
        self.no_data = largest.tags.valueof(NO_DATA_TAG)
        self.count = sum(map(_count_planes, self._pages))
        # ImageJ writes one header for a whole stack if that is over 4 GB.
        may_be_headerless = len(all_pages) == 1 and (tiff.is_imagej or tiff.is_shaped)
        self._series = tiff.series[0] if may_be_headerless and tiff.series[0].is_truncated else None
        if self._series:
            self.count *= self._series.size // largest.size
        self.n_pixels = self.count * largest.imagewidth * largest.imagelength

    def _read_tiff_pages(self) -> Iterator[np.ndarray]:
        if self._series:
            [page] = self._pages
            for values in self._series.asarray().reshape(-1, *page.shaped):
                yield from _split_planes(values)
            return
        for page in self._pages:
            try:
                values = page.asarray().reshape(page.shaped)
            except ValueError, ImportError:
                # tifffile leaves LZW and JPEG to a package that we do not need: Pillow has both.
                image = Image.open(io.BytesIO(self._data))
                image.seek(page.index)
                yield np.asarray(image)
            else:
                yield from _split_planes(values)


def _is_smaller_copy(page: Any, largest: Any) -> bool:
    """Say whether a page has the largest one's shape at no more than about half its size."""
    scale = page.imagewidth / largest.imagewidth
    is_same_shape = abs(largest.imagelength * scale - page.imagelength) <= _ROUNDING_PIXELS
    return bool(is_same_shape and 2 * page.imagewidth <= largest.imagewidth + _ROUNDING_PIXELS)


def _count_planes(page: Any) -> int:
    """Count a page's slices, and its bands if they are too many to be colours."""
    n_bands = page.samplesperpixel if page.samplesperpixel > _MAX_COLOUR_BANDS else 1
    return int(page.imagedepth * n_bands)


def _split_planes(values: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the planes of tifffile's [separate bands, depth, height, width, joined bands]."""
    for plane in np.moveaxis(values, 0, -1):
        bands = plane.reshape(*plane.shape[:2], -1)
        if 1 < bands.shape[2] <= _MAX_COLOUR_BANDS:
            yield bands
        else:
            yield from np.moveaxis(bands, -1, 0)
