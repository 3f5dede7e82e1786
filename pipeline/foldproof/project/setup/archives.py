"""Unpacking a zip or tar archive, within a limit on its size and never outside its folder."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from gzip import BadGzipFile
from pathlib import Path

from foldproof.utils.errors import InputError

_UNSUPPORTED_SUFFIXES = (".rar", ".7z")
ARCHIVE_SUFFIXES = (
    ".zip",
    ".tar",
    ".tar.gz",
    ".tgz",
    ".tar.bz2",
    ".tar.xz",
    *_UNSUPPORTED_SUFFIXES,
)
# An archive may unpack to a gigabyte, plus this many times its size. Masks compress a hundredfold,
# and a zip bomb a thousandfold.
_MAX_EXPANSION = 200
_ALWAYS_ALLOWED_BYTES = 1 << 30
_DAMAGED_ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    BadGzipFile,
    EOFError,
    RuntimeError,
    KeyError,
)


def unpack(path: Path, folder: Path) -> None:
    """Unpack the archive at `path` into `folder`, or raise an `InputError` that says why not."""
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise InputError(
            f"{path}: expected a folder, a zip or a tar archive, found {path.suffix}. Unpack it, "
            "and give that folder."
        )
    try:
        if suffix == ".zip":
            _unpack_zip(path, folder)
        else:
            with tarfile.open(path) as archive:
                archive.extractall(folder, _limit_size(archive, path, folder), filter="data")
    except UnicodeDecodeError:
        raise InputError(
            f"{path}: expected file names in UTF-8, found another encoding. Unpack it on the "
            "system that made it, and give that folder."
        ) from None
    except _DAMAGED_ARCHIVE_ERRORS as error:
        raise InputError(
            f"{path}: expected a whole archive, found one that cannot be unpacked "
            f"({str(error).splitlines()[0]}). Download it again."
        ) from None


def _unpack_zip(path: Path, folder: Path) -> None:
    # macOS writes UTF-8 names without saying so.
    with zipfile.ZipFile(path, metadata_encoding="utf-8") as archive:
        for member in archive.infolist():
            member.filename = member.filename.replace("\\", "/")
        archive.extractall(folder, list(_limit_size(archive.infolist(), path, folder)))


def _limit_size[Member: (zipfile.ZipInfo, tarfile.TarInfo)](
    members: Iterable[Member], path: Path, folder: Path
) -> Iterator[Member]:
    """Yield the archive's members, and raise an `InputError` before one that exceeds the limit.

    It is a generator because a tar shows its sizes one by one, each ahead of the member's bytes.
    """
    free_bytes = shutil.disk_usage(folder.parent).free
    max_bytes = min(free_bytes, _ALWAYS_ALLOWED_BYTES + _MAX_EXPANSION * path.stat().st_size)
    if max_bytes == free_bytes:
        reason = "the free space on this disk"
    else:
        reason = f"{_MAX_EXPANSION} times its size"
    total_bytes = 0
    for member in members:
        total_bytes += member.file_size if isinstance(member, zipfile.ZipInfo) else member.size
        if total_bytes > max_bytes:
            raise InputError(
                f"{path}: expected at most {max_bytes:,} bytes, {reason}, found {total_bytes:,} "
                "or more to unpack. Unpack it yourself, and give that folder."
            )
        yield member
