"""Make the small previews of samples that a report embeds."""

import base64
import io
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageOps

from foldproof.data.annotations.overlays import Overlay
from foldproof.data.manifest.tables import Manifest
from foldproof.utils.errors import FoldproofError, UnreadableError

_SIZE = (200, 200)
_JPEG_QUALITY = 75
_JPEG_QUALITY_WITH_OVERLAY = 85
# The pictures of one page may take this much, which keeps the page under 10 MB.
_MAX_TOTAL_BYTES = 8_000_000


class Preview(NamedTuple):
    """A picture's data URL, or some text. Both are empty if the sample cannot be shown."""

    url: str = ""
    text: str = ""


class Previewer:
    """Makes the previews of one page, until their pictures have filled it."""

    def __init__(self, manifest: Manifest, raw: Path, converted: Path) -> None:
        self._manifest = manifest
        self._raw = raw
        self._converted = converted
        self._bytes_used = 0

    def preview(self, sample_id: str, overlay: Overlay | None = None) -> Preview:
        """Return a sample's preview with `overlay` drawn on it, or an empty one if that fails."""
        is_readable = self._manifest.by_id.err.get(sample_id) == ""
        if not is_readable or self._bytes_used > _MAX_TOTAL_BYTES:
            return Preview()
        try:
            [file] = self._manifest.files([sample_id], self._raw, self._converted)
            # The overlay of a volume says which slice it belongs on.
            content = self._manifest.modality.preview(file, getattr(overlay, "slice", None))
        except OSError, UnreadableError, FoldproofError:
            return Preview()
        if not isinstance(content, Image.Image):
            return Preview(text=content or "")
        url = data_url("image/jpeg", _thumbnail_jpeg(content, overlay))
        self._bytes_used += len(url)
        return Preview(url)


def _thumbnail_jpeg(image: Image.Image, overlay: Overlay | None) -> bytes:
    image.thumbnail(_SIZE)
    if overlay:
        image = overlay.draw_on(ImageOps.contain(image, _SIZE))
    # Only the pixels are kept, since a comment or a profile might name a person.
    image.info.clear()
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=_JPEG_QUALITY_WITH_OVERLAY if overlay else _JPEG_QUALITY)
    return buffer.getvalue()


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
