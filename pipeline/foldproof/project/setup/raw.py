"""Bringing a download into data/raw/, without ever writing to the download."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from foldproof.data.layouts.walk import RawFolder, is_system_name, walk
from foldproof.project.paths import Project
from foldproof.project.setup.archives import ARCHIVE_SUFFIXES, unpack
from foldproof.utils.errors import InputError, UndecidedError
from foldproof.utils.files import write_text
from foldproof.utils.text import format_list

# Raises an `InputError` if the folder does not hold the dataset.
type DownloadCheck = Callable[[RawFolder], object]


def place_raw(paths: Sequence[Path], target: Path, check: DownloadCheck) -> str:
    """Make the folders or archives at `paths` appear at `target`, if `check` accepts them.

    Archives are unpacked, and everything else is linked. Return a sentence on what was done.
    """
    for path in paths:
        if not path.exists():
            raise InputError(f"--from: expected a folder or an archive at {path}, found nothing.")
    sources = [path.resolve() for path in paths]
    if sources == [_resolve_parent(target)]:
        check(walk(target))
        return f"Using {target} where it is."
    _require_replaceable(target, sources)

    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".adding-") as scratch:
        is_one_folder = len(sources) == 1 and sources[0].is_dir()
        if is_one_folder:
            root = sources[0]
        else:
            root = Path(scratch, "gathered").resolve()
            _gather(paths, root)
        folder = _find_dataset(root, check)

        new_target = Path(scratch, "ready")
        if not is_one_folder:
            _mirror(folder, new_target, move_from=root)
            message = f"Gathered {format_list(paths)} in {target}."
        elif not _dvc_can_hash(folder):
            _mirror(folder, new_target)
            message = (
                f"Linked each file of {folder.root} in {target}, since DVC cannot hash it as it "
                "is. Run this command again when files are added or removed."
            )
        elif target.resolve() == folder.root.resolve():
            return f"{target} already links to {folder.root}."
        else:
            new_target.symlink_to(folder.root, target_is_directory=True)
            message = f"Linked {target} to {folder.root}."
        if target.is_symlink() or target.exists():
            target.rename(Path(scratch, "replaced"))
        new_target.rename(target)
    if folder.broken_links:
        message += f" Left out broken links: {format_list(folder.broken_links)}."
    return message


def mark_located(project: Project, dataset: str) -> None:
    """Write the output of the `locate` stage, which is the same in every project."""
    write_text(project.located(dataset), "This folder has been given its raw data.\n")


def _resolve_parent(path: Path) -> Path:
    """Return the absolute path, without following `path` itself if it is a link."""
    return path.parent.resolve() / path.name


def _require_replaceable(target: Path, sources: list[Path]) -> None:
    """Raise an `InputError` if replacing `target` could lose data."""
    absolute_target = _resolve_parent(target)
    for source in sources:
        if source in absolute_target.parents or absolute_target in source.parents:
            raise InputError(
                f"--from: expected {source} and {target} to lie apart, found one inside the "
                "other. Keep the project outside the raw data."
            )
    if target.is_symlink() or not target.exists():
        return
    real_files = (path for path in target.rglob("*") if path.is_file() and not path.is_symlink())
    if target.is_file() or any(real_files):
        raise InputError(
            f"{target}: expected nothing there, or only links, found files. Move them away "
            f"first, or use them with `--from {target}`."
        )


def _dvc_can_hash(folder: RawFolder) -> bool:
    """Return whether DVC takes the folder as a dependency, which a .dvcignore in it prevents."""
    has_dvcignore = any(path.rpartition("/")[2] == ".dvcignore" for path in folder.system_files)
    return not (folder.linked_folders or folder.broken_links or has_dvcignore)


def _gather(paths: Sequence[Path], folder: Path) -> None:
    """Create `folder`, with each archive unpacked in it and a link to each other path."""
    folder.mkdir()
    for path in paths:
        name = path.absolute().name
        suffix = next((end for end in ARCHIVE_SUFFIXES if path.name.lower().endswith(end)), None)
        if suffix and path.is_file():
            name = name[: -len(suffix)]
        if (folder / name).exists() or name in ("", ".."):
            raise InputError(f"--from: expected paths with distinct names, found '{name}' again.")
        if suffix is None or path.is_dir():
            (folder / name).symlink_to(path.resolve())
        else:
            unpack(path, folder if len(paths) == 1 else folder / name)


def _find_dataset(root: Path, check: DownloadCheck) -> RawFolder:
    """Return `root` if `check` accepts it. Otherwise, if it holds a single folder, look in that."""
    folder = walk(root, follow_links=True)
    try:
        check(folder)
    except UndecidedError:
        raise
    except InputError as error:
        subfolders = [
            path for path in root.iterdir() if path.is_dir() and not is_system_name(path.name)
        ]
        # A link that leads back up would be followed for ever.
        if len(subfolders) != 1 or root.resolve().is_relative_to(subfolders[0].resolve()):
            raise
        try:
            return _find_dataset(subfolders[0], check)
        except InputError:
            raise error from None
    return folder


def _mirror(folder: RawFolder, target: Path, move_from: Path | None = None) -> None:
    """Rebuild `folder` at `target`, with real folders and a link to each file.

    Files below `move_from` were unpacked into a temporary folder, and are moved instead.
    """
    # Links are resolved before any file moves, since an archive may link its files to each other.
    originals = {path: (folder.root / path).resolve() for path in folder.files}
    moved_to: dict[Path, Path] = {}
    for path, original in originals.items():
        destination = target / path
        destination.parent.mkdir(parents=True, exist_ok=True)
        if original in moved_to:
            shutil.copyfile(moved_to[original], destination)
        elif move_from in original.parents:
            moved_to[original] = original.rename(destination)
        else:
            destination.symlink_to(original)
