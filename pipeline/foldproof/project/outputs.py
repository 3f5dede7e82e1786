"""The files that foldproof writes in a project, and the rule that it replaces no others.

dvc.yaml marks every output `persist`, so DVC deletes nothing. Each output holds an index, written
by foldproof, from which its other files can be listed. The index travels with the output through
git and `dvc pull`, so a clone recognises its outputs too.
"""

import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from foldproof.project.paths import Project, metrics_file
from foldproof.utils.errors import InputError
from foldproof.utils.files import scratch_folder
from foldproof.utils.hashing import hash_folder
from foldproof.utils.text import format_list

# File managers leave these in every folder that they show.
_DISPOSABLE = (".DS_Store", "Thumbs.db", "desktop.ini")
_RESULT_FILES = ("scores.csv", "report.html")
_RESULT_FOLDERS = ("tables", "plots")
_PROVENANCE = "provenance.json"
_REPORT_SIGNATURE = re.compile(rb"<footer>.*foldproof \d")


def _converted_files(index: dict[str, Any], folder: Path) -> Iterable[str]:
    return ["contents.bin", "contents.npy", *index["samples"].get("mask", ())]


def _manifest_files(index: dict[str, Any], folder: Path) -> Iterable[str]:
    return ["README.md", *index["hashes"]]


def _cache_files(index: dict[str, Any], folder: Path) -> Iterable[str]:
    names = ("cache.json", "statistics.json", "train-targets.npz", "val-targets.npz")
    return [f"{fold}/{name}" for fold in index["folds"] for name in names]


def _model_files(index: dict[str, Any], folder: Path) -> Iterable[str]:
    weights = [f"seed{seed}.safetensors" for seed in index["baseline"].get("seeds", ())]
    # Releases up to 0.2.0 did not list the folds.
    folds = index.get("folds", [path.name for path in folder.iterdir()])
    return [f"{fold}/{name}" for fold in folds for name in ("training.json", *weights)]


# For each stage whose output is one folder: its index, and the files that the index accounts for.
_FOLDERS: dict[str, tuple[str, Callable[[dict[str, Any], Path], Iterable[str]]]] = {
    "convert": ("labels.json", _converted_files),
    "manifest": ("manifest.json", _manifest_files),
    "cache": ("folds.json", _cache_files),
    "train": ("baseline.json", _model_files),
}


def _output_folder(project: Project, stage: str, name: str) -> Path:
    folders = {
        "convert": project.masks,
        "manifest": project.manifest,
        "cache": project.caches,
        "train": project.models,
    }
    return folders[stage](name)


def require_free_outputs(project: Project, name: str) -> None:
    """Raise an error if a file of the user's lies where any stage of `name` would write."""
    for stage in _FOLDERS:
        _refuse(_foreign_files(_output_folder(project, stage, name), stage))
    require_own_findings(project, name)
    _refuse(_foreign_result_files(project.benchmark_results(name)))


@contextmanager
def stage_output(project: Project, stage: str, name: str, keep_old: bool = False) -> Iterator[Path]:
    """Yield an empty folder, which becomes the stage's output if no error is raised.

    The earlier output is removed first, so that a failed run leaves nothing stale. With
    `keep_old`, it stays until the new one is complete.
    """
    folder = _output_folder(project, stage, name)
    _refuse(_foreign_files(folder, stage))
    with scratch_folder(folder) as scratch:
        if folder.exists() and not keep_old:
            shutil.rmtree(folder.rename(scratch / "old"))
        fresh = scratch / "new"
        fresh.mkdir()
        yield fresh
        # Training takes long enough for someone to save a file here in the meantime.
        _refuse(_foreign_files(folder, stage))
        if folder.exists():
            folder.rename(scratch / "old")
        fresh.rename(folder)


def remove_result(folder: Path) -> None:
    """Remove the result whose details are in `folder`, and nothing that lies beside it."""
    _refuse(_foreign_result_files(folder))
    with scratch_folder(folder) as scratch:
        # The index goes last, so that what an interrupted run leaves is still recognised.
        for path in (*_result_paths(folder), folder / _PROVENANCE):
            if path.exists():
                path.rename(scratch / f"old-{path.name}")


@contextmanager
def result_output(folder: Path) -> Iterator[Path]:
    """Yield an empty folder for a result's details, which then replace those in `folder`."""
    _refuse(_foreign_result_files(folder))
    with scratch_folder(folder / _PROVENANCE) as scratch:
        fresh = scratch / folder.name
        fresh.mkdir()
        yield fresh
        remove_result(folder)
        (fresh / _PROVENANCE).rename(folder / _PROVENANCE)
        for source, target in zip(_result_paths(fresh), _result_paths(folder), strict=True):
            source.rename(target)


def require_own_findings(project: Project, name: str) -> None:
    """Raise an error unless the files of the `check` stage are absent or foldproof's."""
    findings, page = project.findings(name), project.failed_check(name)
    if _read_index(findings, "findings") is None:
        _refuse([findings] if findings.exists() else [])
    if page.exists() and not _is_report(page):
        _refuse([page])


def require_own_draft(path: Path) -> None:
    """Raise an error unless the draft split at `path` is absent or foldproof's."""
    if path.exists() and _read_index(path, "sample_fields") is None:
        _refuse([path])


def _result_paths(folder: Path) -> list[Path]:
    """Return the files and folders of a result, except its index, provenance.json."""
    return [*(folder / name for name in (*_RESULT_FILES, *_RESULT_FOLDERS)), metrics_file(folder)]


def _foreign_result_files(folder: Path) -> list[Path]:
    """Return the files that lie where this result goes, and that foldproof did not write."""
    index = _read_index(folder / _PROVENANCE, "metrics")
    foreign = []
    for path in (*_result_paths(folder), folder / _PROVENANCE):
        if path == metrics_file(folder):
            is_ours = _read_index(path, "split") is not None
        elif path.suffix == ".html":
            # Git ignores it, so it outlives a checkout that removes the index.
            is_ours = _is_report(path)
        elif index is not None and path.is_dir():
            listed = index.get("files")
            foreign += _unlisted_tables(path, listed, index.get(path.name))
            continue
        else:
            is_ours = index is not None
        if not is_ours:
            foreign += _files_at(path)
    return foreign


def _unlisted_tables(folder: Path, listed: list[str] | None, sha: str | None) -> list[Path]:
    """Return the files in a result's tables/ or plots/ that its index does not list."""
    if listed is None:
        # Releases up to 0.2.0 recorded only the hash of the whole folder.
        return [] if hash_folder(folder) == sha else _files_at(folder)
    listed_paths = {folder.parent / name for name in listed}
    return [path for path in _files_at(folder) if path not in listed_paths]


def _foreign_files(folder: Path, stage: str) -> list[Path]:
    """Return the files in a stage's output that its index does not account for."""
    index_name, list_files = _FOLDERS[stage]
    index = _read_index(folder / index_name, "format")
    try:
        listed = {index_name, *list_files(index, folder)} if index else set()
    except KeyError, TypeError, AttributeError:
        listed = set()
    listed_paths = {folder / name for name in listed}
    return [path for path in _files_at(folder) if path not in listed_paths]


def _files_at(path: Path) -> list[Path]:
    """List the files below `path`. A link counts as a file, since foldproof makes none here."""
    if path.is_symlink() or path.is_file():
        return [path]
    files = (parent / name for parent, _, names in path.walk() for name in names)
    return sorted(file for file in files if file.name not in _DISPOSABLE)


def _is_report(path: Path) -> bool:
    return path.is_file() and _REPORT_SIGNATURE.search(path.read_bytes()) is not None


def _read_index(path: Path, key: str) -> dict[str, Any] | None:
    """Return the content of a JSON file of foldproof's that has `key`, or None for any other."""
    try:
        content = json.loads(path.read_bytes())
    except OSError, ValueError:
        return None
    return content if isinstance(content, dict) and {"format", key} <= content.keys() else None


def _refuse(foreign: list[Path]) -> None:
    if foreign:
        raise InputError(
            "Expected only foldproof's own files where it writes, found "
            f"{format_list(foreign, 3)}. Nothing was changed. Move them elsewhere, or give the "
            "benchmark another name. If they are damaged outputs of an earlier run, delete them."
        )
