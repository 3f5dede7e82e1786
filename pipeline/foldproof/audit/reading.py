"""The samples in a folder: as a recipe or a pattern says, or as they seem to lie."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from foldproof.audit.folder import find_masks, guess_boxes, guess_entries
from foldproof.audit.given import GivenSplit, read_given_split
from foldproof.data.layouts.base import SourceContents
from foldproof.data.layouts.boxes import BoxesSource
from foldproof.data.layouts.files import FilesSource
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.manifest.labelling import read_sources
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.modalities import detect_modality
from foldproof.data.readers.ids import TABLE_SUFFIXES, is_image, normalize_unicode
from foldproof.data.recipes import load_recipe
from foldproof.data.recipes.overrides import apply_overrides
from foldproof.utils.errors import InputError
from foldproof.utils.settings import validate_section
from foldproof.utils.text import format_count, format_list

Parts = Mapping[str, Sequence[Path]]


class Layout(NamedTuple):
    pattern: str | None = None
    recipe: str | None = None
    overrides: Sequence[str] = ()


class Read(NamedTuple):
    """Without a `given` split, it is read once the samples have their ids."""

    settings: DatasetSettings
    found: list[SourceContents]
    given: GivenSplit | None = None
    notes: Sequence[str] = ()


def read_samples(raw: RawFolder, layout: Layout, parts: Parts, tables: list[str]) -> Read:
    """`tables` are the files in `raw` that were named as the data."""
    if not layout.recipe and not tables and not layout.pattern and not detect_modality(raw.files):
        tables = [path for path in raw.files if path.lower().endswith(TABLE_SUFFIXES)][:2]
        tables = tables if len(tables) == 1 else []
    if not (layout.recipe or tables or layout.overrides):
        return _as_they_lie(raw, layout.pattern, parts)
    sources = [{"table": name} for name in tables] or [{"images": layout.pattern or "**"}]
    recipe: Any = load_recipe(layout.recipe) if layout.recipe else {"dataset": {"sources": sources}}
    apply_overrides(dataset := {"group_scope": "global", **recipe["dataset"]}, {}, layout.overrides)
    # What is said of one table holds for the others.
    dataset["sources"][1:] = [
        dataset["sources"][0] | each if "table" in each and tables else each
        for each in dataset["sources"][1:]
    ]
    settings = validate_section(DatasetSettings, dataset, "--set: datasets.audit")
    found, absent = read_sources(settings, raw, raw.root / ".curated", recipe.get("optional", {}))
    found = _without_clashes(found) if len(tables) > 1 else found
    return Read(settings.model_copy(update={"left_out": absent}), found)


def _without_clashes(tables: list[SourceContents]) -> list[SourceContents]:
    """Each part's table may number its own rows, and two may name one file."""
    ids = [entry.sample_id for each in tables for entry in each.entries]
    is_clashing, seen, found = len(set(ids)) < len(ids), set(), []
    for each in tables:
        entries = [e for e in each.entries if e.content is not None or e.rel_path not in seen]
        seen |= {entry.rel_path for entry in entries}
        if is_clashing:
            entries = [
                e if e.content is None else e._replace(sample_id=f"{e.rel_path}#{e.sample_id}")
                for e in entries
            ]
        found.append(replace(each, entries=entries))
    return found


def _as_they_lie(raw: RawFolder, pattern: str | None, parts: Parts) -> Read:
    source = FilesSource(images=pattern or "**")
    stated = source.read(raw, raw.root)
    # A table beside sounds or arrays lists them, and is no recording itself.
    files = [entry.rel_path for entry in stated.entries]
    files = [path for path in files if pattern or detect_modality([path])] or files
    masks = set() if pattern else find_masks(raw.root, files)
    given = read_given_split(
        raw.root, {normalize_unicode(p): p for p in files if p not in masks}, parts
    )
    masks |= {path for path in files if normalize_unicode(path) in given.masks}
    settings = DatasetSettings(sources=[source], group_scope="global")
    if pattern:
        return Read(
            settings, [replace(stated, other_files=list(filter(is_image, raw.files)))], given
        )

    entries = guess_entries([path for path in files if path not in masks], given.labels)
    found = SourceContents(entries, ["domain"], masks, modality=stated.modality)
    notes = [
        f"{format_count(len(masks), 'mask')} set aside: {format_list(sorted(masks), 2)}"
    ] * bool(masks)
    if any(map(is_image, files)) and not masks and (boxes := guess_boxes(raw)):
        try:
            marked = BoxesSource(images="**", boxes=boxes).read(raw, raw.root)
        except InputError as error:
            return Read(settings, [found], given, [f"boxes were not checked: {error}"])
        entries = [
            each._replace(label="", annotation=own.annotation, annotation_data=own.annotation_data)
            for each, own in zip(entries, marked.entries, strict=True)
        ]
        found = replace(marked, entries=entries)
    return Read(settings, [found], given, notes)
