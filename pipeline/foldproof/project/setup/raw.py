"""Bringing a download into data/raw/, without ever writing to the download."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from foldproof.data.layouts.walk import RawFolder, is_system_name, walk
from foldproof.project.setup.archives import ARCHIVES, unpack
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list


def place_raw(paths: Sequence[Path], target: Path, check: Callable[[RawFolder], object]) -> str:
    """Make `target` show `paths`, provided that `check` accepts them. Says what was done."""
    for path in paths:
        if not path.exists():
            raise InputError(f"--from: expected a folder or an archive at {path}, found nothing.")
    real = [path.resolve() for path in paths]
    if real == [target.parent.resolve() / target.name]:
        check(walk(target))
        return f"Using {target} where it is."
    _refuse_to_lose_data(real, target)

    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".adding-") as scratch:
        gathered, ready = Path(scratch, "gathered").resolve(), Path(scratch, "ready")
        if len(real) == 1 and real[0].is_dir():
            gathered = real[0]
        else:
            _gather(paths, gathered)
        folder = _unwrapped(gathered, check)
        if gathered not in real:
            # Unpacked files move in; whatever lies outside is linked.
            _mirror(folder, ready, move_from=gathered)
            done = f"Gathered {format_list(paths)} in {target}."
        elif folder.linked_folders or folder.broken_links or _has_dvcignore(folder):
            _mirror(folder, ready)
            done = (
                f"Linked each file of {folder.root} in {target}, since DVC cannot hash it as it "
                "is. Run this command again when files are added or removed."
            )
        elif target.resolve() == folder.root.resolve():
            return f"{target} already links to {folder.root}."
        else:
            ready.symlink_to(folder.root, target_is_directory=True)
            done = f"Linked {target} to {folder.root}."
        if target.is_symlink() or target.exists():
            target.rename(Path(scratch, "replaced"))
        ready.rename(target)
    broken = f" Left out broken links: {format_list(folder.broken_links)}."
    return done + (broken if folder.broken_links else "")


def _refuse_to_lose_data(sources: list[Path], target: Path) -> None:
    place = target.parent.resolve() / target.name
    for source in sources:
        if source in place.parents or place in source.parents:
            raise InputError(
                f"--from: expected {source} and {target} to lie apart, found one inside the "
                "other. Keep the project outside the raw data."
            )
    if target.is_symlink() or not target.exists():
        return
    if target.is_file() or any(p.is_file() and not p.is_symlink() for p in target.rglob("*")):
        raise InputError(
            f"{target}: expected nothing there, or only links, found files. Move them away "
            f"first, or use them with `--from {target}`."
        )


def _has_dvcignore(folder: RawFolder) -> bool:
    """DVC refuses a dependency that holds one."""
    return any(path.rpartition("/")[2] == ".dvcignore" for path in folder.system_files)


def _gather(paths: Sequence[Path], folder: Path) -> None:
    folder.mkdir()
    for path in paths:
        suffix = next((end for end in ARCHIVES if path.name.lower().endswith(end)), None)
        name = path.absolute().name[: -len(suffix) if suffix and path.is_file() else None]
        if (folder / name).exists() or name in ("", ".."):
            raise InputError(f"--from: expected paths with distinct names, found '{name}' again.")
        if suffix is None or path.is_dir():
            (folder / name).symlink_to(path.resolve())
        else:
            unpack(path, folder if len(paths) == 1 else folder / name)


def _unwrapped(root: Path, check: Callable[[RawFolder], object]) -> RawFolder:
    """`root`, or the folder inside it that `check` accepts, if `root` only wraps that one."""
    folder = walk(root, follow_links=True)
    try:
        check(folder)
    except InputError as error:
        inner = [path for path in root.iterdir() if path.is_dir() and not is_system_name(path.name)]
        if len(inner) != 1 or inner[0].resolve() in (root.resolve(), *root.resolve().parents):
            raise
        try:
            return _unwrapped(inner[0], check)
        except InputError:
            raise error from None
    return folder


def _mirror(folder: RawFolder, target: Path, move_from: Path | None = None) -> None:
    originals = {path: (folder.root / path).resolve() for path in folder.files}
    moved: dict[Path, Path] = {}
    for path, original in originals.items():
        (place := target / path).parent.mkdir(parents=True, exist_ok=True)
        if original in moved:
            shutil.copyfile(moved[original], place)
        elif move_from in original.parents:
            moved[original] = original.rename(place)
        else:
            place.symlink_to(original)
