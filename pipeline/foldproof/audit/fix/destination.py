"""Check that the fixed dataset can be written to a folder without harming any other file."""

from pathlib import Path

from foldproof.data.layouts.walk import walk
from foldproof.data.reading.location import Location
from foldproof.data.reading.options import ReadOptions
from foldproof.utils.errors import InputError
from foldproof.utils.files import ignore_in_git, read_json, write_json
from foldproof.utils.text import format_list

# It is hidden, so that neither foldproof nor a data loader takes its files for data.
NOTES_FOLDER = Path(".foldproof")
CHANGES_FILE = NOTES_FOLDER / "changes.csv"
_RECORD_FILE = NOTES_FOLDER / "files.json"


def check_destination(out: Path, location: Location, options: ReadOptions) -> None:
    """Raise unless `out` is apart from the data, and is new, empty or an untouched earlier fix."""
    real = out.resolve()
    for folder in location.folders:
        if real.is_relative_to(folder.resolve()):
            raise InputError(
                f"--out: expected a folder outside the data, found {out} inside {folder}. "
                "Choose another: the data is never written to."
            )
    if not out.exists():
        return
    if not out.is_dir():
        raise InputError(f"--out: expected a folder, found the file {out}. Choose another name.")

    written = read_json(out / _RECORD_FILE)["files"] if (out / _RECORD_FILE).is_file() else {}
    if foreign := [name for name, stamp in _list_files(out).items() if written.get(name) != stamp]:
        raise InputError(
            f"{out}: expected a new or empty folder, or an earlier fix that has not been changed, "
            f"found {format_list(foreign, 3)}. Choose another folder with --out."
        )
    inputs = [location.table, options.groups, options.pairs, location.raw.root]
    inputs += [path for paths in options.parts.values() for path in paths]
    if location.table is None:
        inputs += [location.raw.root / name for name in location.raw.files]
    for path in filter(None, inputs):
        if path.resolve().is_relative_to(real):
            raise InputError(
                f"--out: expected a folder that holds none of the data, found {path} in {out}. "
                "Choose another: the data is never written to."
            )


def mark_as_fix(folder: Path) -> None:
    """Keep a finished dataset out of git, and record its files so that it may be replaced."""
    ignore_in_git(folder)
    write_json(folder / _RECORD_FILE, {"files": _list_files(folder)}, indent=None)


def _list_files(folder: Path) -> dict[str, list[int]]:
    """Return the size and the time of change of each file."""
    raw = walk(folder)
    names = sorted({*raw.files, *raw.system_files, *raw.linked_folders, *raw.broken_links})
    stats = {name: (folder / name).lstat() for name in names if name != _RECORD_FILE.as_posix()}
    return {name: [stat.st_size, stat.st_mtime_ns] for name, stat in stats.items()}
