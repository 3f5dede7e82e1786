"""Read any dataset: describe it as params.yaml would, read it by that, and find its split."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from posixpath import basename

import pandas as pd

from foldproof.data.layouts import SOURCE_KEYS
from foldproof.data.layouts.base import SourceContents
from foldproof.data.layouts.joins import match_rows
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.manifest.curated import CuratedFiles
from foldproof.data.manifest.labelling import label_entries, read_sources
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.readers.ids import IdFinder
from foldproof.data.readers.tables import SYNONYMS, first_column
from foldproof.data.reading.described_sources import describe_as_told
from foldproof.data.reading.description import Description, Yaml
from foldproof.data.reading.file_sources import attach_masks, describe_files
from foldproof.data.reading.given_split import GivenSplit, SplitReader, combine
from foldproof.data.reading.inventory import FEW_FILES, Inventory, take_inventory
from foldproof.data.reading.location import Location, name_tables, without_ignored
from foldproof.data.reading.options import NONE, ReadOptions
from foldproof.data.reading.part_folders import find_part_folders, folder_tree
from foldproof.data.reading.row_sources import choose_row_tables, describe_rows
from foldproof.data.reading.side_tables import SideTable, find_keys, read_tables
from foldproof.data.reading.split_sources import SplitSource, find_split_sources
from foldproof.data.recipes.overrides import apply_overrides, first_key
from foldproof.utils.errors import InputError
from foldproof.utils.parts import PARTS, TEST_ROLES
from foldproof.utils.settings import validate_section
from foldproof.utils.text import format_list

# With one of these keys in --set, the user has said which files are the samples.
_LAYOUT_KEYS = {"images", "files", "masks", "boxes", "table", "layout", "sources", "lists"}


@dataclass(frozen=True)
class Reading:
    """All that the reader made of some data."""

    raw: RawFolder
    options: ReadOptions
    inventory: Inventory
    # The files that --ignore names.
    ignored: Sequence[str]
    tables: Sequence[SideTable]
    # Why each table that could matter cannot be read.
    unread_tables: dict[str, str]
    description: Description
    # The dataset's entry of params.yaml, as it would be written and as it is validated.
    dataset: Yaml
    settings: DatasetSettings
    labels: LabelledSamples
    split: GivenSplit
    # What could not be checked, though it was found.
    notes: list[str] = field(default_factory=list)

    def samples_in(self, table: SideTable) -> pd.Series:
        """Return the id of the sample that each row of `table` holds or names, by line."""
        samples = self.labels.samples
        if table.names_files:
            finder = IdFinder(zip(samples.sample_id, samples.rel_path, strict=True))
            ids = match_rows(table.cells, table.keys[0], table.name, finder)
            return ids[ids != ""]
        rows = samples[samples.rel_path == table.name]
        return (
            rows.sample_id.set_axis(rows.line.astype(int)).sort_index()
            if len(rows)
            else rows.sample_id
        )


def read_dataset(
    location: Location, options: ReadOptions, curated: Path, with_masks: bool = False
) -> Reading:
    """Read the samples, their roles and their split. Outside tables are copied into `curated`.

    Masks that are found are set aside, or with `with_masks` become the samples' annotations.
    """
    raw, ignored = without_ignored(location.raw, options.ignore)
    keys = _overridden_source(options)
    inventory = take_inventory(
        raw.root,
        raw.files,
        keys.get("input") if keys.get("input") not in ("values", "text") else None,
    )
    tables, unread_tables = _read_all_tables(location, raw, inventory, options, curated)
    is_told = (
        options.recipe or options.images or _LAYOUT_KEYS & set(map(first_key, options.overrides))
    )
    if location.table and not is_told:
        raw, inventory = _keep_named_files(location.table, raw, inventory, tables, options)

    dataset: Yaml = {"group_scope": "global"}
    optional: Sequence[str] = ()
    if is_told or (inventory.modality and _has_mask_column(location, tables, keys)):
        table = next((table.name for table in tables if table.path == location.table), None)
        description, dataset, optional = describe_as_told(raw, inventory, table, options, curated)
    elif inventory.modality and not _rows_outweigh_files(inventory, tables, options):
        description = describe_files(raw, inventory, tables, options)
        dataset["sources"] = description.sources
        if with_masks and description.masks and not options.label:
            attach_masks(dataset, description, raw.root, inventory)
        apply_overrides(dataset, {}, options.overrides)
    else:
        inventory = replace(
            inventory, modality=None, samples=[], notes=[*inventory.notes, *inventory.samples]
        )
        chosen = [(table, None) for table in tables if table.path == location.table]
        chosen = chosen or choose_row_tables(tables, options)  # type: ignore[assignment]
        if not chosen:
            raise _no_samples_error(raw, unread_tables)
        description = describe_rows(chosen, options, keys)
        dataset["sources"] = [{}]
        apply_overrides(dataset, {}, options.overrides)
        dataset["sources"] = description.sources

    notes: list[str] = []
    settings, contents = _read_sources(dataset, description, raw, curated, optional, notes)
    curated_files = CuratedFiles(groups=options.groups, pairs=options.pairs)
    labels = label_entries(settings, contents, raw, curated_files, declare_found_ids=True)
    if is_told:
        files = labels.samples.rel_path[labels.samples.content.isna()].tolist()
        find_keys(tables, files, IdFinder((path, path) for path in files), options.path)
    split = _find_split(
        raw, labels, description, tables, options, states_own_split=bool(options.recipe)
    )
    return Reading(
        raw,
        options,
        inventory,
        ignored,
        tables,
        unread_tables,
        description,
        dataset,
        settings,
        labels,
        split,
        notes,
    )


def _overridden_source(options: ReadOptions) -> Yaml:
    """Return the keys that --set gives the first source."""
    dataset: Yaml = {"sources": [{}]}
    own = [text for text in options.overrides if first_key(text) in SOURCE_KEYS]
    apply_overrides(dataset, {}, own)
    return dict(dataset["sources"][0])


def _read_all_tables(
    location: Location, raw: RawFolder, inventory: Inventory, options: ReadOptions, curated: Path
) -> tuple[list[SideTable], dict[str, str]]:
    """Read the tables that the user named, and those that lie among the data."""
    named = [location.table] if location.table else []
    named += [path for paths in options.parts.values() for path in paths if not path.is_dir()]
    paths = name_tables(raw, named, curated)
    if not location.table:
        own = {path.resolve() for path in (options.groups, options.pairs) if path}
        paths |= {
            name: raw.root / name
            for name in inventory.tables
            if (raw.root / name).resolve() not in own
        }
    tables, errors = read_tables(paths)
    for name, error in errors.items():
        if paths[name] in named:
            raise InputError(f"{paths[name]}: {error}")
    return tables, errors


def _keep_named_files(
    path: Path,
    raw: RawFolder,
    inventory: Inventory,
    tables: Sequence[SideTable],
    options: ReadOptions,
) -> tuple[RawFolder, Inventory]:
    """Narrow a folder to the tables, and to the files that the table at `path` names."""
    finder = IdFinder((name, name) for name in inventory.samples)
    find_keys(tables, inventory.samples, finder, options.path)
    named = {
        name
        for table in tables
        if table.path == path
        for column in table.keys
        for name in match_rows(table.cells, column, table.name, finder)
    }
    samples = sorted(named - {""})
    kept = {*samples, *(table.name for table in tables)}
    files = [name for name in raw.files if name in kept]
    return replace(raw, files=files), Inventory(inventory.modality if samples else None, samples)


def _has_mask_column(location: Location, tables: Sequence[SideTable], keys: Yaml) -> bool:
    """Say whether the data is a table that only the `table` layout reads whole."""
    own = [table.cells for table in tables if table.path == location.table]
    return bool(own) and (bool(first_column(SYNONYMS["mask"], own[0])) or "columns" in keys)


def _rows_outweigh_files(
    inventory: Inventory, tables: Sequence[SideTable], options: ReadOptions
) -> bool:
    """Say whether the files are only figures beside tables that hold the samples."""
    paths = inventory.samples
    chosen = choose_row_tables(tables, options)
    n_rows = sum(len(table.cells) for table, _ in chosen)
    has_parts = len({part for _, part in chosen} - {None}) > 1
    if n_rows < 5 * len(paths) or (len(paths) > FEW_FILES and not has_parts):
        return False
    find_keys(tables, paths, IdFinder((path, path) for path in paths), options.path)
    return not any(table.keys for table in tables) and not find_part_folders(folder_tree(paths))


def _no_samples_error(raw: RawFolder, unread_tables: dict[str, str]) -> InputError:
    for name, error in unread_tables.items():
        return InputError(f"{raw.root / name}: {error}")
    found = format_list(map(basename, raw.files)) or "no files"
    return InputError(
        f"{raw.root}: expected samples, or a table of them, found {found}. Unpack any archive. "
        "For files of another kind, --set input=file compares their bytes."
    )


def _read_sources(
    dataset: Yaml,
    description: Description,
    raw: RawFolder,
    curated: Path,
    optional: Sequence[str],
    notes: list[str],
) -> tuple[DatasetSettings, list[SourceContents]]:
    """Read the sources, with the boxes that were found if those can be read."""

    def read(entry: Yaml) -> tuple[DatasetSettings, list[SourceContents]]:
        settings = validate_section(DatasetSettings, entry, "--set: datasets.audit")
        contents, absent = read_sources(settings, raw, curated, optional)
        return settings.model_copy(update={"left_out": absent}) if absent else settings, contents

    if description.box_pattern:
        with_boxes = dataset["sources"][0] | {"boxes": description.box_pattern}
        try:
            result = read(dataset | {"sources": [with_boxes]})
        except InputError as error:
            notes.append(f"the boxes ({str(error).removesuffix('.')})")
        else:
            dataset["sources"] = [with_boxes]
            return result
    return read(dataset)


def _find_split(
    raw: RawFolder,
    labels: LabelledSamples,
    description: Description,
    tables: Sequence[SideTable],
    options: ReadOptions,
    states_own_split: bool,
) -> GivenSplit:
    samples = labels.samples.assign(split=labels.samples.split.replace(TEST_ROLES, "test"))
    reader = SplitReader(raw.root, samples, tables, options.part)
    own = GivenSplit.of(
        description.own_split, dict(zip(samples.sample_id, samples.split, strict=True))
    )
    folders = {
        part: [
            raw.root / name
            for name, own_part in description.part_folders.items()
            if own_part == part
        ]
        for part in PARTS
    }
    names = format_list(dict.fromkeys(f"`{basename(name)}`" for name in description.part_folders))
    by_folder = reader.read_folders(
        SplitSource(f"folders {names}", {part: paths for part, paths in folders.items() if paths})
    )
    by_path = [own, by_folder] if description.own_split else [by_folder, own]

    if options.parts:
        names = format_list(f"`{path.name}`" for paths in options.parts.values() for path in paths)
        split = reader.read(SplitSource(f"as given, {names}", options.parts))
        split.is_explicit = True
        for other in by_path:
            split.fill_in(other, [part for part in PARTS if part not in options.parts])
        return split
    if options.part == NONE:
        return GivenSplit()
    is_stated = options.part or (states_own_split and own.parts)
    split = combine(
        reader,
        [] if is_stated else find_split_sources(raw, tables, description.part_folders),
        by_path,
    )
    if split.parts and "train" not in split.parts:
        # Some downloads list only what is held out.
        split.fill_in(GivenSplit("the rest for training", {"train": samples.sample_id.tolist()}))
    return split if len(split.parts) > 1 else GivenSplit()
