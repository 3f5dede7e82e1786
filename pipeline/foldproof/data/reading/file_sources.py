"""Describe a folder whose samples are files, as a source of params.yaml."""

from collections.abc import Sequence

import pandas as pd

from foldproof.data.fields.hints import part_named
from foldproof.data.fields.paths import tabulate_paths
from foldproof.data.fields.profile import FieldProfile
from foldproof.data.layouts.joins import BY_PATH, JoinedColumns
from foldproof.data.layouts.path_fields import PathReader
from foldproof.data.layouts.patterns import match_any
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.modalities import DEFAULT_MODALITY, get_modality
from foldproof.data.modalities.base import UNKNOWN_PATIENT, Modality
from foldproof.data.readers.ids import suffix_of
from foldproof.data.reading.annotations import (
    MaskFamily,
    find_box_pattern,
    find_masks,
    guess_mask_classes,
)
from foldproof.data.reading.description import (
    Description,
    Yaml,
    new_dataset,
    role_settings,
    taken_fields,
)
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
    raw: RawFolder,
    inventory: Inventory,
    tables: Sequence[SideTable],
    options: ReadOptions,
    with_masks: bool = False,
) -> Description:
    """Work out the masks, parts, tables and classes of the files in `inventory`."""
    modality_name = inventory.modality or DEFAULT_MODALITY
    modality = get_modality(modality_name)
    masks = find_masks(raw.root, inventory.samples, modality)
    mask_paths = {path for family in masks for path in family.paths}
    paths = [path for path in inventory.samples if path not in mask_paths]
    later_files = set().union(*modality.join_files(raw.root, paths).values())
    paths = [path for path in paths if path not in later_files]
    part_folders = choose_part_folders(raw, paths, options)
    other_folds = [] if options.parts else find_other_folds(part_folders)
    if prefixes := tuple(f"{folder}/" for folder in other_folds):
        paths = [path for path in paths if not path.startswith(prefixes)]
        part_folders = {f: part for f, part in part_folders.items() if not f.startswith(prefixes)}
    parts, plain_folders = as_patterns(part_folders), find_plain_folders(paths, part_folders)

    reader = PathReader(parts, plain_folders)
    path_fields = tabulate_paths(paths, reader)
    joined = JoinedColumns(paths, reader)
    joined.add_headers(modality, raw)
    find_keys(tables, paths, options.path)
    join_tables(tables, joined, path_fields)
    columns = joined.cells.reset_index(drop=True)
    path_fields = path_fields.drop(columns=columns, errors="ignore")
    fields = pd.concat([columns, path_fields], axis=1)

    box_pattern = None
    if modality_name == DEFAULT_MODALITY and not masks and not options.label:
        box_pattern = find_box_pattern(raw.root, len(paths), inventory.sidecars, inventory.tables)
    # A word in the names is weaker evidence of a part than a folder is.
    unguessed = _fields_of_headers(fields, modality)
    candidates = columns if part_folders else fields
    part_field = find_part_field(
        candidates if options.part else candidates.drop(columns=unguessed, errors="ignore"),
        options.part,
    )
    taken = [*taken_fields(options, part_field, fields), *unguessed]
    free_columns, free_paths = (
        t.drop(columns=taken, errors="ignore") for t in (columns, path_fields)
    )
    label = None if box_pattern else choose_label(free_columns, free_paths, bool(masks))
    if label in (None, "piece1") and not box_pattern:
        label = _listed_label(tables, free_columns) or label
    domain = choose_domain(free_columns, free_paths, label)

    left_out = [*other_folds, *options.ignore, *_lookalikes(inventory, modality)]
    source: Yaml = {
        "images": "**",
        "input": None if modality_name == DEFAULT_MODALITY else modality_name,
        "suffixes": sorted(inventory.further_suffixes),
        "exclude": [*(family.pattern for family in masks), *left_out],
        "parts": parts,
        "plain_folders": plain_folders,
        "tables": [_as_join(table) for table in tables if table.fields],
    }
    others = modality.uniform_settings([raw.root / path for path in paths])
    roles = role_settings(options, fields, part_field, label, domain)
    if UNKNOWN_PATIENT in fields and (options.group or options.groups):
        # The user has said what the ids are.
        roles["not_group"] = sorted({*roles.get("not_group", ()), UNKNOWN_PATIENT})
    if with_masks and masks and not options.label:
        source |= _mask_settings(masks, left_out)
        others["classes"] = guess_mask_classes(raw.root, masks[0], modality)
        del roles["class"]
    source = {key: value for key, value in source.items() if value} | roles
    dataset = new_dataset([source], options, **others)
    return Description(
        dataset, fields, list(columns), part_folders, other_folds, masks, box_pattern
    )


def _fields_of_headers(fields: pd.DataFrame, modality: Modality) -> list[str]:
    """Return the headers' fields, and the folders that only repeat one of their ids."""
    roles = modality.header_roles
    ids = [FieldProfile(fields[name]) for name, role in roles.items() if role == "group"]
    # With two values, such a folder may as well be the class or the part.
    ids = [field for field in ids if field.n_sets > 2]
    folders = [name for name in fields if ids and name.startswith("folder")]
    return [*roles, *(n for n in folders if any(map(FieldProfile(fields[n]).is_same_as, ids)))]


def _lookalikes(inventory: Inventory, modality: Modality) -> list[str]:
    """Return the other files that a source would take for samples, by their suffix."""
    others = [*inventory.tables, *inventory.notes, *inventory.unread, *inventory.sidecars]
    suffixes = {*modality.suffixes, *inventory.further_suffixes}
    return [path for path in others if modality.takes_any_suffix or suffix_of(path) in suffixes]


def _mask_settings(masks: Sequence[MaskFamily], left_out: list[str]) -> Yaml:
    """Return the keys that make the first family the annotation, and leave out the others."""
    first, *others = masks
    exclude = []
    for family in others:
        # A wider family that holds the first is named by its own files.
        exclude += family.paths if match_any([family.pattern], first.paths) else [family.pattern]
    return {"masks": first.pattern, "pair_by": "name", "exclude": [*exclude, *left_out]}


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
