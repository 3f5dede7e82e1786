"""The previews of a report: few, small and embedded."""

import base64
import io
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageOps

from foldproof.data.annotations.overlays import Overlay
from foldproof.data.manifest.tables import Manifest
from foldproof.utils.errors import FoldproofError, UnreadableError

_SIDE = 200
_MOST_BYTES = 8_000_000


class Preview(NamedTuple):
    """A data URL or some text. Neither, where there is nothing to show or the page is full."""

    url: str = ""
    text: str = ""


class Previews:
    def __init__(self, manifest: Manifest, raw: Path, converted: Path) -> None:
        self._manifest, self._folders, self._spent = manifest, (raw, converted), 0

    def __call__(self, sample_id: str, overlay: Overlay | None = None) -> Preview:
        if self._spent > _MOST_BYTES or self._manifest.by_id.err.get(sample_id) != "":
            return Preview()
        try:
            [file] = self._manifest.files([sample_id], *self._folders)
            shown = self._manifest.modality.preview(file, getattr(overlay, "slice", None))
        except OSError, UnreadableError, FoldproofError:
            return Preview()
        if not isinstance(shown, Image.Image):
            return Preview(text=shown or "")
        shown.thumbnail((_SIDE, _SIDE))
        if overlay:
            shown = overlay.drawn_on(ImageOps.contain(shown, (_SIDE, _SIDE)))
        # Only the pixels go along: a comment or profile might name a person.
        shown.info.clear()
        shown.save(buffer := io.BytesIO(), "JPEG", quality=85 if overlay else 75)
        self._spent += len(url := data_url("image/jpeg", buffer.getvalue()))
        return Preview(url)


def data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
