"""Tell a video's container by its first bytes."""

import mimetypes
import re
from pathlib import Path

# Each container by FFmpeg's name. Only these are ever opened: some of its other formats are
# playlists, which would make it read further files or addresses.
_STARTS = {
    # The same container holds still pictures and sound, under these brands.
    "mov": rb"....(?:ftyp(?!avif|hei[cx]|mif1|M4[AB] |crx )|moov|mdat\0|wide\0)",
    "avi": rb"RIFF....AVI ",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "mpeg": rb"\0\0\x01\xba",
    "mpegvideo": rb"\0\0\x01\xb3",
    # Packets of 188 bytes, which camcorders pad with four more.
    "mpegts": rb"\x47[\0-\x5f].{186}(?:\x47.{187}){4}|(?:....\x47.{187}){5}",
    "asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "flv": rb"FLV\x01",
}
_PATTERNS = {name: re.compile(start, re.DOTALL) for name, start in _STARTS.items()}
_START_SIZE = 1024


def container_of(path: Path) -> str | None:
    """Return the name of a video file's container, or None for any other file."""
    if (mimetypes.guess_file_type(path)[0] or "").startswith("audio/"):
        return None
    try:
        with path.open("rb") as file:
            start = file.read(_START_SIZE)
    except OSError:
        return None
    return next((name for name, pattern in _PATTERNS.items() if pattern.match(start)), None)
