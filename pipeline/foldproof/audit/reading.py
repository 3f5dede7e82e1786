"""List the samples to audit: as a recipe, a pattern or a table says, or else by guessing."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from foldproof.audit.given_split import GivenSplit, PartPaths, read_given_split
from foldproof.audit.guess import guess_box_pattern, guess_entries, guess_masks
from foldproof.data.layouts.base import SourceContents
from foldproof.data.layouts.boxes import BoxesSource
from foldproof.data.layouts.files import FilesSource
from foldproof.data.layouts.walk import RawFolder, walk
from foldproof.data.manifest.labelling import read_sources
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.modalities import detect_modality
from foldproof.data.readers.ids import TABLE_SUFFIXES, is_image, normalize_unicode
from foldproof.data.recipes import dataset_for, load_recipe
from foldproof.data.recipes.overrides import apply_overrides
from foldproof.utils.errors import InputError
from foldproof.utils.settings import validate_section
from foldproof.utils.text import format_count, format_list

_EVERY_FILE = "**"


class ReadOptions(NamedTuple):
    """What the user said about how to read the data: --images, --recipe and --set."""

    pattern: str | None = None
    recipe: str | None = None
    overrides: Sequence[str] = ()


class Reading(NamedTuple):
    """The samples that were found, and the dataset settings that describe them."""

    settings: DatasetSettings
    sources: list[SourceContents]
    # None if the split cannot be read until the samples have their final ids.
    split: GivenSplit | None = None
    # What the user should know about the guesses that were made.
    notes: Sequence[str] = ()


def walk_folders(folders: Sequence[Path]) -> RawFolder:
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


def read_samples(raw: RawFolder, path: Path, layout: ReadOptions, part_paths: PartPaths) -> Reading:
    """Find the samples in `raw`. `path` is the folder or the table that the user named."""
    tables = _find_sample_tables(raw, path, layout, part_paths)
    if layout.recipe or layout.overrides or tables:
        return _read_with_settings(raw, layout, tables)
    return _read_files(raw, layout.pattern, part_paths)


def _find_sample_tables(
    raw: RawFolder, path: Path, layout: ReadOptions, part_paths: PartPaths
) -> list[str]:
    """Return the tables whose rows are the samples, as paths from the root of `raw`."""
    if not path.is_dir():
        return [path.relative_to(raw.root).as_posix()]
    if detect_modality(raw.files):
        return []
    # With no files to list, the parts' tables must hold the samples themselves.
    part_tables = [
        location.relative_to(raw.root).as_posix()
        for locations in part_paths.values()
        for location in locations
        if location.name.lower().endswith(TABLE_SUFFIXES) and raw.root in location.parents
    ]
    if part_tables or layout.recipe or layout.pattern:
        return list(dict.fromkeys(part_tables))
    all_tables = [file for file in raw.files if file.lower().endswith(TABLE_SUFFIXES)]
    return all_tables if len(all_tables) == 1 else []


def _read_with_settings(raw: RawFolder, layout: ReadOptions, tables: list[str]) -> Reading:
    """Read the data as a project would, from a recipe or from sources made for the occasion."""
    recipe: Any
    if layout.recipe:
        recipe = load_recipe(layout.recipe)
    elif tables:
        recipe = {"dataset": {"sources": [{"table": table} for table in tables]}}
    else:
        recipe = {"dataset": {"sources": [{"images": layout.pattern or _EVERY_FILE}]}}
    dataset = {"group_scope": "global", **dataset_for(recipe, raw)}
    apply_overrides(dataset, {}, layout.overrides)
    if tables:
        # --set changes the first source, and what it says of one table holds for the others.
        sources = dataset["sources"]
        sources[1:] = [sources[0] | other if "table" in other else other for other in sources[1:]]
    settings = validate_section(DatasetSettings, dataset, "--set: datasets.audit")
    contents, absent_sources = read_sources(
        settings, raw, raw.root / ".curated", recipe.get("optional", {})
    )
    if len(tables) > 1:
        contents = _resolve_clashes(contents)
    return Reading(settings.model_copy(update={"left_out": absent_sources}), contents)


def _resolve_clashes(tables: list[SourceContents]) -> list[SourceContents]:
    """Make the entries of several tables distinct.

    Two tables may name one file, which is then listed once. Each part's table may also number its
    own rows, whose ids then start with the table's path.
    """
    ids = [entry.sample_id for table in tables for entry in table.entries]
    ids_clash = len(set(ids)) < len(ids)
    earlier_paths: set[str] = set()
    resolved = []
    for table in tables:
        entries = []
        for entry in table.entries:
            if entry.content is None:
                if entry.rel_path not in earlier_paths:
                    entries.append(entry)
            elif ids_clash:
                entries.append(entry._replace(sample_id=f"{entry.rel_path}#{entry.sample_id}"))
            else:
                entries.append(entry)
        earlier_paths.update(entry.rel_path for entry in entries)
        resolved.append(replace(table, entries=entries))
    return resolved


def _read_files(raw: RawFolder, pattern: str | None, part_paths: PartPaths) -> Reading:
    """Read the files that match `pattern`, or without one, guess what each file is."""
    source = FilesSource(images=pattern or _EVERY_FILE)
    settings = DatasetSettings(sources=[source], group_scope="global")
    contents = source.read(raw, raw.root)
    paths = [entry.rel_path for entry in contents.entries]
    if pattern:
        # The user left out the other images on purpose, so they need no warning.
        contents = replace(contents, other_files=list(filter(is_image, raw.files)))
        return Reading(settings, [contents], _read_split_of_files(raw, paths, part_paths))

    # A table beside sounds or arrays lists them, and is no recording itself.
    paths = [path for path in paths if detect_modality([path])] or paths
    masks = guess_masks(raw.root, paths)
    split = _read_split_of_files(raw, [path for path in paths if path not in masks], part_paths)
    masks |= {path for path in paths if normalize_unicode(path) in split.masks}
    entries = guess_entries([path for path in paths if path not in masks], split.labels)
    contents = SourceContents(entries, ["domain"], other_files=masks, modality=contents.modality)
    notes = []
    if masks:
        examples = format_list(sorted(masks), 2)
        notes.append(f"{format_count(len(masks), 'mask')} set aside: {examples}")
    elif any(map(is_image, paths)) and (box_pattern := guess_box_pattern(raw)):
        try:
            contents = _add_boxes(contents, box_pattern, raw)
        except InputError as error:
            notes.append(f"boxes were not checked: {error}")
    return Reading(settings, [contents], split, notes)


def _read_split_of_files(raw: RawFolder, paths: list[str], part_paths: PartPaths) -> GivenSplit:
    """Read the split of samples whose ids are their paths."""
    return read_given_split(raw.root, {normalize_unicode(path): path for path in paths}, part_paths)


def _add_boxes(contents: SourceContents, box_pattern: str, raw: RawFolder) -> SourceContents:
    """Give the guessed entries their boxes, in place of the classes that folders suggested."""
    with_boxes = BoxesSource(images=_EVERY_FILE, boxes=box_pattern).read(raw, raw.root)
    entries = [
        entry._replace(label="", annotation=boxed.annotation, annotation_data=boxed.annotation_data)
        for entry, boxed in zip(contents.entries, with_boxes.entries, strict=True)
    ]
    return replace(with_boxes, entries=entries)
