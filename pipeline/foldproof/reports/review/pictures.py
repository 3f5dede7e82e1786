"""Make a preview of each sample under review, and keep the pictures in a folder beside the page."""

import re
from collections.abc import Collection, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import pandas as pd
from PIL import Image

from foldproof import __version__
from foldproof.data.manifest.tables import Manifest
from foldproof.data.modalities.base import Modality
from foldproof.data.raw_files import RawFile
from foldproof.data.readers.ids import suffix_of
from foldproof.reports.previews import PREVIEW_ERRORS, Preview, encode_jpeg
from foldproof.utils.files import PARTIAL_SUFFIX
from foldproof.utils.hashing import hash_value
from foldproof.utils.parallel import map_chunks

_SIDE = 640
_JPEG_QUALITY = 85
_SAMPLES_PER_CHUNK = 32
# Only files with such a name are ever replaced or deleted.
_PICTURE_NAME = re.compile(rf"foldproof-[0-9a-f]{{32}}\.jpg({re.escape(PARTIAL_SUFFIX)})?")

# A picture costs about as much to make as its file cost to scan. So past these limits, the page
# shows a file from where it lies, provided that browsers can.
_MAX_PICTURES = 20_000
_MAX_SHARE_OF_BYTES = 0.25
_BYTES_ALWAYS_READ = 200_000_000
_BROWSER_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif")

# A sample's id, and a time in it in milliseconds.
type Moment = tuple[str, int]


def write_previews(
    folder: Path, manifest: Manifest, ids: Sequence[str], raw: Path, converted: Path
) -> dict[str, Preview]:
    """Return the preview of each readable sample. `ids` lists the most needed ones first.

    A picture is named after its sample's content, so copies share it and a later run reuses it.
    """
    samples = manifest.by_id.loc[list(ids)].query("err == ''")
    files = manifest.files(samples.index, raw, converted)
    is_over_limit = _is_over_limit(samples, int(manifest.samples.file_size.sum()))
    existing = {path.name for path in folder.glob("*")}

    previews: dict[str, Preview] = {}
    missing: dict[str, RawFile] = {}
    names = [_picture_name(file) for file in files]
    for name, file, mode, is_over in zip(names, files, samples["mode"], is_over_limit, strict=True):
        if name in previews or name in missing:
            continue
        if is_over and _browsers_can_show(file, mode):
            previews[name] = Preview(file.path.as_uri())
        elif name in existing:
            previews[name] = Preview(f"{folder.name}/{name}")
        else:
            missing[name] = file

    # Converted samples may lie in a temporary folder, which a cluster's workers cannot see.
    draw = partial(_draw_chunk, manifest.modality)
    chunks = map_chunks(draw, list(missing.values()), "Drawing pairs", _SAMPLES_PER_CHUNK, "here")
    for name, content in zip(missing, chain.from_iterable(chunks), strict=True):
        if isinstance(content, bytes):
            _write_picture(folder / name, content)
            previews[name] = Preview(f"{folder.name}/{name}")
        else:
            previews[name] = Preview(text=content)
    return dict(zip(samples.index, map(previews.__getitem__, names), strict=True))


def write_moments(
    folder: Path, manifest: Manifest, moments: Sequence[Moment], raw: Path, converted: Path
) -> dict[Moment, Preview]:
    """Return a picture of each video at a time, since a pair may share only a moment of it."""
    moments = moments[:_MAX_PICTURES]
    files = manifest.files([sample_id for sample_id, _ in moments], raw, converted)
    names = [_picture_name(file, at) for file, (_, at) in zip(files, moments, strict=True)]
    missing = {
        name: (file, at)
        for name, file, (_, at) in zip(names, files, moments, strict=True)
        if not (folder / name).exists()
    }
    draw = partial(_draw_moments, manifest.modality)
    chunks = map_chunks(draw, list(missing.values()), "Drawing frames", _SAMPLES_PER_CHUNK, "here")
    for name, content in zip(missing, chain.from_iterable(chunks), strict=True):
        if isinstance(content, bytes):
            _write_picture(folder / name, content)
    return {
        moment: Preview(f"{folder.name}/{name}")
        for moment, name in zip(moments, names, strict=True)
        if (folder / name).exists()
    }


def remove_pictures(folder: Path, keep: Collection[Preview] = ()) -> None:
    """Delete foldproof's pictures, but for those to `keep`, and the folder if that empties it."""
    urls = {preview.url for preview in keep}
    stale = [
        path
        for path in folder.glob("*")
        if _PICTURE_NAME.fullmatch(path.name) and f"{folder.name}/{path.name}" not in urls
    ]
    for path in stale:
        path.unlink()
    if stale and not any(folder.iterdir()):
        folder.rmdir()


def _picture_name(file: RawFile, *moment: int) -> str:
    return f"foldproof-{hash_value([file.sha, _SIDE, __version__, *moment])}.jpg"


def _is_over_limit(samples: pd.DataFrame, dataset_bytes: int) -> pd.Series:
    """Return whether each sample comes after the limits on making pictures have been reached."""
    is_new = ~samples.sha.duplicated()
    max_bytes = max(_BYTES_ALWAYS_READ, _MAX_SHARE_OF_BYTES * dataset_bytes)
    return (is_new.cumsum() > _MAX_PICTURES) | ((samples.file_size * is_new).cumsum() > max_bytes)


def _browsers_can_show(file: RawFile, mode: str) -> bool:
    # foldproof stretches deeper values to their own range, which a browser would show as black.
    is_8_bit = not mode.startswith(("I", "F"))
    return is_8_bit and file.span is None and suffix_of(file.path.name) in _BROWSER_SUFFIXES


def _draw_chunk(modality: Modality, files: Sequence[RawFile]) -> list[bytes | str]:
    return [_draw(modality, file) for file in files]


def _draw_moments(modality: Modality, moments: Sequence[tuple[RawFile, int]]) -> list[bytes | str]:
    return [_draw(modality, file, at) for file, at in moments]


def _draw(modality: Modality, file: RawFile, at: int | None = None) -> bytes | str:
    """Return a sample as a JPEG or as text, which is empty if the sample cannot be shown."""
    try:
        content = modality.large_preview(file, _SIDE) if at is None else modality.preview(file, at)
    except PREVIEW_ERRORS:
        return ""
    if not isinstance(content, Image.Image):
        return content or ""
    content.thumbnail((_SIDE, _SIDE), Image.Resampling.BILINEAR, reducing_gap=1)
    return encode_jpeg(content, _JPEG_QUALITY)


def _write_picture(path: Path, data: bytes) -> None:
    """Write the file in one step, since a later run trusts any picture that it finds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(path.name + PARTIAL_SUFFIX)
    temporary.write_bytes(data)
    temporary.replace(path)
