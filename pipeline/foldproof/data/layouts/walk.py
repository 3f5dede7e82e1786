"""List the files in a raw folder, as DVC sees them."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from foldproof.utils.errors import InputError

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini"}


@dataclass
class RawFolder:
    """What a folder holds at any depth. Paths start at `root`, use "/" and are sorted."""

    root: Path
    files: list[str] = field(default_factory=list)
    # Hidden files and those that operating systems leave behind, which are never samples.
    system_files: list[str] = field(default_factory=list)
    linked_folders: list[str] = field(default_factory=list)
    broken_links: list[str] = field(default_factory=list)


class _PendingFolder(NamedTuple):
    """A folder that has yet to be listed."""

    path: Path
    # Its path from the root with a final slash, or "" for the root.
    prefix: str
    is_system: bool
    # The real paths of the folder and of those above it. A link to one of them is a loop.
    ancestors: tuple[Path, ...]


def is_system_name(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES


def walk(root: Path, follow_links: bool = False) -> RawFolder:
    """List everything under `root`. Like DVC, it enters no linked folder unless asked to."""
    raw = RawFolder(root)
    pending = [_PendingFolder(root, "", False, (root.resolve(),))]
    while pending:
        folder = pending.pop()
        for entry in os.scandir(folder.path):
            path = folder.prefix + _require_utf8_name(entry)
            is_system = folder.is_system or is_system_name(entry.name)
            if entry.is_symlink() and not Path(entry).exists():
                raw.broken_links.append(path)
            elif not entry.is_dir():
                (raw.system_files if is_system else raw.files).append(path)
            else:
                if entry.is_symlink():
                    raw.linked_folders.append(path)
                real_path = Path(entry).resolve()
                if real_path not in folder.ancestors and (follow_links or not entry.is_symlink()):
                    ancestors = (*folder.ancestors, real_path)
                    pending.append(_PendingFolder(Path(entry), f"{path}/", is_system, ancestors))
    for paths in (raw.files, raw.system_files, raw.linked_folders, raw.broken_links):
        paths.sort()
    return raw


def _require_utf8_name(entry: os.DirEntry[str]) -> str:
    try:
        entry.name.encode()
    except UnicodeEncodeError:
        raise InputError(
            f"{entry.path!a}: expected a file name in UTF-8, found other bytes. Rename it."
        ) from None
    return entry.name
