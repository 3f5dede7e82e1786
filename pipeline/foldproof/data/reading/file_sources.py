"""Describe a folder whose samples are files, as a source of params.yaml."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from foldproof.data.fields.hints import part_named
from foldproof.data.fields.paths import tabulate_paths
from foldproof.data.layouts.joins import BY_PATH, JoinedColumns
from foldproof.data.layouts.path_fields import PathReader
from foldproof.data.layouts.patterns import match_any
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.modalities import DEFAULT_MODALITY, get_modality
from foldproof.data.readers.ids import suffix_of
from foldproof.data.reading.annotations import find_box_pattern, find_masks, guess_mask_classes
from foldproof.data.reading.description import Description, Yaml, role_settings, taken_fields
from foldproof.data.reading.inventory import Inventory
from foldproof.data.reading.labels import choose_domain, choose_label
from foldproof.data.reading.options import ReadOptions
from foldproof.data.reading.part_fields import find_part_field
from foldproof.data.reading.part_folders import (
    as_patterns,
    find_other_folds,
    find_part_folders,
    find_plain_folders,
    folder_tree,
)
from foldproof.data.reading.side_tables import SideTable, find_keys, join_tables
from foldproof.utils.parts import Part


def describe_files(
    raw: RawFolder, inventory: Inventory, tables: Sequence[SideTable], options: ReadOptions
) -> Description:
    """Work out the masks, parts, tables and classes of the files in `inventory`."""
    modality = inventory.modality or DEFAULT_MODALITY
    masks = find_masks(raw.root, inventory.samples, get_modality(modality))
    mask_paths = {path for family in masks for path in family.paths}
    paths = [path for path in inventory.samples if path not in mask_paths]
    part_folders = choose_part_folders(raw, paths, options)
    other_folds = [] if options.parts else find_other_folds(part_folders)
    if prefixes := tuple(f"{folder}/" for folder in other_folds):
        paths = [path for path in paths if not path.startswith(prefixes)]
        part_folders = {f: part for f, part in part_folders.items() if not f.startswith(prefixes)}
    parts, plain_folders = as_patterns(part_folders), find_plain_folders(paths, part_folders)

    reader = PathReader(parts, plain_folders)
    path_fields = tabulate_paths(paths, reader)
    joined = JoinedColumns(paths, reader)
    find_keys(tables, paths, joined.finder, options.path)
    join_tables(tables, joined, path_fields)
    columns = joined.cells.reset_index(drop=True)
    fields = pd.concat([columns, path_fields.drop(columns=columns, errors="ignore")], axis=1)

    box_pattern = None
    if modality == DEFAULT_MODALITY and not masks:
        box_pattern = find_box_pattern(raw.root, len(paths), inventory.sidecars, inventory.tables)
    # A word in the names is weaker evidence of a part than a folder is.
    candidates = fields if options.part or not part_folders else columns
    part_field = find_part_field(candidates, options.part)
    taken = taken_fields(options, part_field, fields)
    free_columns = columns.drop(columns=taken, errors="ignore")
    free_paths = path_fields.drop(columns=taken, errors="ignore")
    label = None
    if not box_pattern:
        label = choose_label(free_columns, free_paths, bool(masks))
        if label in (None, "piece1"):
            label = _listed_label(tables, free_columns) or label

    source: Yaml = {
        "images": "**",
        "input": None if modality == DEFAULT_MODALITY else modality,
        "suffixes": sorted(inventory.further_suffixes),
        "exclude": [*(family.pattern for family in masks), *other_folds, *options.ignore],
        "parts": parts,
        "plain_folders": plain_folders,
        "tables": [_as_join(table) for table in tables if table.fields],
    }
    # Files that share a suffix with samples, but are none.
    others = [*inventory.tables, *inventory.notes, *inventory.unread, *inventory.sidecars]
    suffixes = (*get_modality(modality).suffixes, *inventory.further_suffixes)
    source["exclude"] += [
        path for path in others if modality == "file" or suffix_of(path) in suffixes
    ]
    source = {key: value for key, value in source.items() if value}
    source |= role_settings(
        options, fields, part_field, label, choose_domain(free_columns, free_paths, label)
    )
    return Description(
        [source], fields, list(columns), part_folders, other_folds, masks, box_pattern
    )


def choose_part_folders(
    raw: RawFolder, paths: Sequence[str], options: ReadOptions
) -> dict[str, Part]:
    """Return the folders that are parts by their names, and those that the user named."""
    if options.part:
        return {}
    named = {
        location.relative_to(raw.root).as_posix(): part
        for part, locations in options.parts.items()
        for location in locations
        if location.is_dir() and location != raw.root
    }
    return find_part_folders(folder_tree(paths)) | named


def _listed_label(tables: Sequence[SideTable], columns: pd.DataFrame) -> str | None:
    """Return the second column of lists such as train.txt, whose lines are `path label`."""
    for table in tables:
        is_list = not table.has_header and list(table.fields) == ["column2"]
        if is_list and part_named(table.path.stem) and table.fields["column2"] in columns:
            labels = columns[table.fields["column2"]]
            if not labels.str.contains("/").any():
                return table.fields["column2"]
    return None


def _as_join(table: SideTable) -> Yaml:
    join = {"table": table.name, "column": table.keys[0]}
    return join if table.matches == BY_PATH else join | {"matches": table.matches}


def attach_masks(dataset: Yaml, description: Description, root: Path, inventory: Inventory) -> None:
    """Make the first family of masks the annotation of the described source, in place of classes."""
    [source] = dataset["sources"]
    family = description.masks[0]
    source["exclude"].remove(family.pattern)
    # A wider family that holds these masks is named by its own files.
    for other in description.masks[1:]:
        if match_any([other.pattern], family.paths):
            source["exclude"].remove(other.pattern)
            source["exclude"] += other.paths
    if not source["exclude"]:
        del source["exclude"]
    del source["class"]
    source |= {"masks": family.pattern, "pair_by": "name"}
    modality = get_modality(inventory.modality or DEFAULT_MODALITY)
    dataset["classes"] = guess_mask_classes(root, family, modality)
