"""Listing a raw folder as DVC sees it."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from foldproof.utils.errors import InputError

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini"}


@dataclass
class RawFolder:
    """Paths start at `root`, use forward slashes and are sorted."""

    root: Path
    files: list[str] = field(default_factory=list)
    system_files: list[str] = field(default_factory=list)
    linked_folders: list[str] = field(default_factory=list)
    broken_links: list[str] = field(default_factory=list)


def is_system_name(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES


def walk(root: Path, follow_links: bool = False) -> RawFolder:
    folder = RawFolder(root)
    pending: list[tuple[Path, str, bool, tuple[Path, ...]]]
    pending = [(root, "", False, (root.resolve(),))]
    while pending:
        here, prefix, inside_system, above = pending.pop()
        for entry in os.scandir(here):
            path = prefix + _as_text(entry)
            system = inside_system or is_system_name(entry.name)
            if entry.is_symlink() and not Path(entry).exists():
                folder.broken_links.append(path)
            elif not entry.is_dir():
                (folder.system_files if system else folder.files).append(path)
            else:
                if entry.is_symlink():
                    folder.linked_folders.append(path)
                real = Path(entry).resolve()
                if real not in above and (follow_links or not entry.is_symlink()):
                    pending.append((Path(entry), f"{path}/", system, (*above, real)))
    for paths in (folder.files, folder.system_files, folder.linked_folders, folder.broken_links):
        paths.sort()
    return folder


def _as_text(entry: os.DirEntry[str]) -> str:
    try:
        entry.name.encode()
    except UnicodeEncodeError:
        raise InputError(
            f"{entry.path!a}: expected a file name in UTF-8, found other bytes. Rename it."
        ) from None
    return entry.name
