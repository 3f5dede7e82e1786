"""Make the small previews of samples that a report embeds."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageOps

from foldproof.data.annotations.overlays import Overlay
from foldproof.data.manifest.tables import Manifest
from foldproof.reports.alignment import Point
from foldproof.utils.errors import FoldproofError, UnreadableError

# A sample that fails with one of these is shown without a preview.
PREVIEW_ERRORS = (OSError, UnreadableError, FoldproofError)

_SIZE = (200, 200)
_OUTLINE_COLOUR = "#ffd400"
_JPEG_QUALITY = 75
_JPEG_QUALITY_WITH_OVERLAY = 85
# The pictures of one page may take this much, which keeps the page under 10 MB.
_MAX_TOTAL_BYTES = 8_000_000


class Preview(NamedTuple):
    """A picture's URL, or some text. Both are empty if the sample cannot be shown."""

    url: str = ""
    text: str = ""


class Previewer:
    """Makes the previews of one page, until their pictures have filled it."""

    def __init__(self, manifest: Manifest, raw: Path, converted: Path) -> None:
        self._manifest = manifest
        self._raw = raw
        self._converted = converted
        self._bytes_used = 0

    def preview(
        self,
        sample_id: str,
        overlay: Overlay | None = None,
        outline: Sequence[Point] = (),
        moment: int | None = None,
    ) -> Preview:
        """Return a sample's preview with `overlay` and `outline` on it, or else an empty one."""
        is_readable = self._manifest.by_id.err.get(sample_id) == ""
        if not is_readable or self._bytes_used > _MAX_TOTAL_BYTES:
            return Preview()
        try:
            [file] = self._manifest.files([sample_id], self._raw, self._converted)
            # The overlay of a volume says which slice it belongs on.
            content = self._manifest.modality.preview(file, getattr(overlay, "slice", moment))
        except PREVIEW_ERRORS:
            return Preview()
        if not isinstance(content, Image.Image):
            return Preview(text=content or "")
        url = data_url("image/jpeg", _thumbnail_jpeg(content, overlay, outline))
        self._bytes_used += len(url)
        return Preview(url)


def _thumbnail_jpeg(image: Image.Image, overlay: Overlay | None, outline: Sequence[Point]) -> bytes:
    image.thumbnail(_SIZE)
    if overlay:
        image = overlay.draw_on(ImageOps.contain(image, _SIZE))
    if outline:
        image = ImageOps.contain(image, _SIZE)
        corners = [(x * (image.width - 1), y * (image.height - 1)) for x, y in outline]
        ImageDraw.Draw(image).polygon(corners, outline=_OUTLINE_COLOUR, width=3)
    return encode_jpeg(image, _JPEG_QUALITY_WITH_OVERLAY if overlay or outline else _JPEG_QUALITY)


def encode_jpeg(image: Image.Image, quality: int) -> bytes:
    """Encode the pixels alone, since a comment or a profile might name a person."""
    pixels = image.copy()
    pixels.info = {}
    buffer = io.BytesIO()
    pixels.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
