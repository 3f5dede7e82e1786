"""Unpacking a download, within limits and never outside its folder."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from gzip import BadGzipFile
from pathlib import Path

from foldproof.utils.errors import InputError

ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".rar", ".7z")
# Beyond the first gigabyte. Masks shrink a hundredfold, and a bomb a thousandfold.
MOST_GROWTH, _FREE_BYTES = 200, 1 << 30
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, BadGzipFile)


def unpack(path: Path, folder: Path) -> None:
    if path.suffix.lower() in (".rar", ".7z"):
        raise InputError(
            f"{path}: expected a folder, a zip or a tar archive, found {path.suffix}. Unpack it, "
            "and give that folder."
        )
    try:
        if path.suffix.lower() == ".zip":
            # macOS writes UTF-8 names without saying so.
            with zipfile.ZipFile(path, metadata_encoding="utf-8") as zipped:
                for member in zipped.infolist():
                    member.filename = member.filename.replace("\\", "/")
                zipped.extractall(folder, list(_within_limits(zipped.infolist(), path, folder)))
        else:
            with tarfile.open(path) as tarred:
                tarred.extractall(folder, _within_limits(tarred, path, folder), filter="data")
    except UnicodeDecodeError:
        raise InputError(
            f"{path}: expected file names in UTF-8, found another encoding. Unpack it on the "
            "system that made it, and give that folder."
        ) from None
    except (*_DAMAGE, EOFError, RuntimeError, KeyError) as error:
        raise InputError(
            f"{path}: expected a whole archive, found one that cannot be unpacked "
            f"({str(error).splitlines()[0]}). Download it again."
        ) from None


def _within_limits[Member: (zipfile.ZipInfo, tarfile.TarInfo)](
    members: Iterable[Member], path: Path, folder: Path
) -> Iterator[Member]:
    """A tar's sizes are seen one by one, and each before its bytes are read."""
    free, total = shutil.disk_usage(folder.parent).free, 0
    most = min(free, _FREE_BYTES + MOST_GROWTH * path.stat().st_size)
    for member in members:
        total += member.file_size if isinstance(member, zipfile.ZipInfo) else member.size
        if total > most:
            why = "the free space on this disk" if most == free else f"{MOST_GROWTH} times its size"
            raise InputError(
                f"{path}: expected at most {most:,} bytes, {why}, found {total:,} or more to "
                "unpack. Unpack it yourself, and give that folder."
            )
        yield member
