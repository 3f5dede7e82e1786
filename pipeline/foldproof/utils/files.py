"""Read and write foldproof's own files, so that an interrupted run leaves nothing half done."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from foldproof.utils.errors import InputError

# The version of the file formats, which every JSON file records under the key `format`.
FORMAT = 1
# The suffix of files and folders that are still being written.
PARTIAL_SUFFIX = ".partial"


def read_text(path: Path) -> str:
    """Read UTF-8 text, with or without a byte order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path}: expected UTF-8 text, found the byte {error.object[error.start]:#x} at "
            f"position {error.start}. Save it as UTF-8 (in Excel: 'CSV UTF-8')."
        ) from None


def write_text(path: Path, text: str) -> None:
    """Replace `path` in one step, so that an interrupted run never leaves half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        with temporary.open("w", encoding="utf-8", newline="\n") as file:
            file.write(text)
            # Else a power cut could leave the new name on an empty file.
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_json(path: Path, content: dict[str, Any], indent: int | None = 2) -> None:
    """Write `content` as JSON, together with the version of the format."""
    text = json.dumps(
        {"format": FORMAT, **content}, indent=indent, ensure_ascii=False, allow_nan=False
    )
    write_text(path, text + "\n")


def read_json(path: Path) -> dict[str, Any]:
    """Return the content that `write_json` wrote. Raise if it is damaged or of a newer format."""
    try:
        content = json.loads(read_text(path))
        version = int(content.pop("format"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: expected a JSON file written by foldproof, found a damaged one ({error}). "
            "Restore it from git, or from DVC's storage."
        ) from None
    if version > FORMAT:
        raise InputError(
            f"{path}: expected format {FORMAT} or lower, found format {version}. "
            "Install a newer foldproof."
        )
    return content


def add_lines(path: Path, lines: list[str]) -> None:
    """Append those of `lines` that a text file lacks, creating it if necessary."""
    existing = read_text(path).splitlines() if path.exists() else []
    if missing := [line for line in lines if line not in existing]:
        write_text(path, "\n".join([*existing, *missing]) + "\n")


@contextmanager
def scratch_folder(beside: Path) -> Iterator[Path]:
    """Yield an empty folder that git ignores, on the same disk as `beside`, then remove it.

    Its name is fixed, so the next run removes one that a killed run has left.
    """
    scratch = beside.with_name(f".{beside.name}.foldproof{PARTIAL_SUFFIX}")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        (scratch / ".gitignore").write_text("*\n")
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder whose contents replace those of `folder` if the block succeeds."""
    folder = folder.resolve()
    with scratch_folder(folder) as scratch:
        replacement = scratch / "new"
        replacement.mkdir()
        yield replacement
        if not folder.exists():
            replacement.rename(folder)
            return
        # The folder itself stays: it may be someone's working directory.
        for path in folder.iterdir():
            path.rename(scratch / f"old-{path.name}")
        for path in replacement.iterdir():
            path.rename(folder / path.name)


def ignore_in_git(folder: Path, names: Iterable[str] = ("*",)) -> None:
    """Make git ignore the named files of `folder`, or all of them."""
    add_lines(folder / ".gitignore", [f"/{name}" for name in names])
