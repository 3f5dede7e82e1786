"""Reading and writing foldproof's own files."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from foldproof.utils.errors import InputError

FORMAT = 1
PARTIAL = ".partial"


def read_text(path: Path) -> str:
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
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            file.write(text)
            # Else a power cut could leave the new name on an empty file.
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: dict[str, Any], indent: int | None = 2) -> None:
    text = json.dumps(
        {"format": FORMAT, **content}, indent=indent, ensure_ascii=False, allow_nan=False
    )
    write_text(path, text + "\n")


def read_json(path: Path) -> dict[str, Any]:
    """The content that `write_json` was given."""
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
    text = read_text(path) if path.exists() else ""
    if missing := [line for line in lines if line not in text.splitlines()]:
        write_text(path, "\n".join([*text.splitlines(), *missing]) + "\n")


@contextmanager
def scratch_folder(beside: Path) -> Iterator[Path]:
    """Yield an empty folder that git ignores, on the same disk as `beside`, then remove it.

    Its name is fixed, so the next run removes one that a killed run has left.
    """
    scratch = beside.with_name(f".{beside.name}.foldproof{PARTIAL}")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        (scratch / ".gitignore").write_text("*\n")
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """A new folder to fill, which takes the place of `folder` only if all goes well."""
    folder = folder.resolve()
    with scratch_folder(folder) as scratch:
        (fresh := scratch / "new").mkdir()
        yield fresh
        if not folder.exists():
            fresh.rename(folder)
            return
        # The folder itself stays: it may be someone's working directory.
        for path in folder.iterdir():
            path.rename(scratch / f"old-{path.name}")
        for path in fresh.iterdir():
            path.rename(folder / path.name)


def ignore_in_git(folder: Path, names: Iterable[str] = ("*",)) -> None:
    """Make git ignore the named files of `folder`, or all of them."""
    add_lines(folder / ".gitignore", [f"/{name}" for name in names])
