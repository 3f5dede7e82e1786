"""Find the files that a path and the options for the parts lead to."""

import os
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from foldproof.data.layouts.patterns import match_any
from foldproof.data.layouts.walk import RawFolder, walk
from foldproof.data.reading.inventory import SPREADSHEET_SUFFIXES
from foldproof.data.reading.options import ReadOptions
from foldproof.utils.errors import InputError

# A file that is named as the data must be a table, which may also be saved as text.
_TABLE_SUFFIXES = (*SPREADSHEET_SUFFIXES, ".txt", ".json")


@dataclass(frozen=True)
class Location:
    """Where some data is."""

    raw: RawFolder
    # If set, this table is the data, and the only samples are its rows or the files that it names.
    table: Path | None = None
    # The folders that were named, into which nothing may be written.
    folders: Sequence[Path] = field(default_factory=list)


def locate(path: Path, options: ReadOptions) -> Location:
    """List the files at `path`, which is a folder or a table, and in any folders of parts."""
    is_table = path.is_file() and path.name.lower().endswith(_TABLE_SUFFIXES)
    if not path.is_dir() and not is_table:
        raise InputError(f"Expected a folder or a table at {path}, found none. Check the path.")
    locations = [absolute(path), *(place for places in options.parts.values() for place in places)]
    for location in locations:
        if not location.exists():
            raise InputError(
                f"Expected a folder or a list at {location}, found none. Check the path."
            )
    folders = [location for location in locations if location.is_dir()]
    if not is_table:
        return Location(_walk_folders(folders), None, folders)
    return Location(_walk_folders([locations[0].parent, *folders]), locations[0], folders)


def absolute(path: str | os.PathLike[str]) -> Path:
    """Make a path absolute. Following links would move a linked part folder out of its dataset."""
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


def _walk_folders(folders: Sequence[Path]) -> RawFolder:
    """List the files of all `folders`, with paths from the deepest folder that holds them all."""
    root = Path(os.path.commonpath(folders))
    merged = RawFolder(root)
    for folder in set(folders):
        if any(other in folder.parents for other in folders):
            continue
        raw = walk(folder, follow_links=True)
        prefix = "" if folder == root else f"{folder.relative_to(root).as_posix()}/"
        # A broken link is kept, so that it is reported as a file that cannot be read.
        merged.files += [prefix + path for path in raw.files + raw.broken_links]
        merged.system_files += raw.system_files
    merged.files.sort()
    return merged


def without_ignored(raw: RawFolder, patterns: Sequence[str]) -> tuple[RawFolder, list[str]]:
    """Return the folder without the files that --ignore names, and those files."""
    ignored: set[str] = set()
    for pattern in patterns:
        matched = match_any([pattern], raw.files)
        if not matched:
            raise InputError(
                f"--ignore: expected a path or a pattern inside {raw.root}, found that '{pattern}' "
                "matches no file. Write it from the top of that folder; ** crosses folders."
            )
        ignored |= matched
    return replace(raw, files=[path for path in raw.files if path not in ignored]), sorted(ignored)


def name_tables(raw: RawFolder, paths: Collection[Path], curated: Path) -> dict[str, Path]:
    """Return the tables by the name that a source would use. Outside ones go into `curated`."""
    files = set(raw.files)
    names = {}
    for path in dict.fromkeys(paths):
        name = path.relative_to(raw.root).as_posix() if path.is_relative_to(raw.root) else ""
        if name not in files:
            name = path.name
            while name in names or name in files:
                name = f"{path.parent.name}-{name}"
            curated.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, curated / name)
        names[name] = path
    return names
