"""Take stock of the files and read the tables, to decide whether files or rows are the samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from posixpath import basename

from foldproof.data.layouts.joins import match_rows
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.modalities import MODALITIES
from foldproof.data.readers.ids import IdFinder
from foldproof.data.readers.tables import SYNONYMS, first_column
from foldproof.data.reading.inventory import FEW_FILES, Inventory, take_inventory
from foldproof.data.reading.location import Location, name_tables, without_ignored
from foldproof.data.reading.options import ReadOptions
from foldproof.data.reading.part_folders import find_part_folders, folder_tree
from foldproof.data.reading.row_sources import choose_row_tables
from foldproof.data.reading.side_tables import SideTable, find_keys, read_tables
from foldproof.utils.errors import InputError
from foldproof.utils.parts import Part
from foldproof.utils.text import format_list


@dataclass(frozen=True)
class Survey:
    """What there is at a location, before any field has a role."""

    # Without the files that --ignore names.
    raw: RawFolder
    ignored: Sequence[str]
    inventory: Inventory
    tables: Sequence[SideTable]
    # Why each table that could matter cannot be read.
    unread_tables: dict[str, str]
    # If no files are samples, the tables whose rows are, each with the part that it is named for.
    row_tables: Sequence[tuple[SideTable, Part | None]] = ()


def survey(location: Location, options: ReadOptions, curated: Path) -> Survey:
    raw, ignored = without_ignored(location.raw, options.ignore)
    modality = options.source_overrides().get("input")
    # These two may as well be what the rows of a table hold.
    is_of_files = modality in MODALITIES and modality not in ("values", "text")
    inventory = take_inventory(raw.root, raw.files, modality if is_of_files else None)
    tables, unread_tables = _read_all_tables(location, raw, inventory, options, curated)
    files = Survey(raw, ignored, inventory, tables, unread_tables)
    if options.names_layout:
        return files
    if location.table:
        files = _keep_named_files(files, location.table, options)
    if files.inventory.modality and (location.table or not _rows_outweigh_files(files, options)):
        return files

    own = [(table, None) for table in tables if table.path == location.table]
    row_tables = own or choose_row_tables(tables, options)
    if not row_tables:
        raise _no_samples_error(files)
    inventory = files.inventory
    figures = [*inventory.notes, *inventory.samples]
    inventory = replace(inventory, modality=None, samples=[], notes=figures)
    return replace(files, inventory=inventory, row_tables=row_tables)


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


def _keep_named_files(files: Survey, path: Path, options: ReadOptions) -> Survey:
    """Narrow a folder to the files that the table at `path` names, and the masks beside them."""
    inventory = files.inventory
    finder = IdFinder((name, name) for name in inventory.samples)
    find_keys(files.tables, inventory.samples, options.path)
    [table] = (table for table in files.tables if table.path == path)
    named = {
        name for key in table.keys for name in match_rows(table.cells, key, table.name, finder)
    }
    samples = sorted(named - {""})
    kept = {*samples, *(table.name for table in files.tables)}
    if first_column(SYNONYMS["mask"], table.cells):
        kept.update(inventory.samples)
    raw = replace(files.raw, files=[name for name in files.raw.files if name in kept])
    modality = inventory.modality if samples else None
    return replace(
        files,
        raw=raw,
        inventory=Inventory(modality, samples, further_suffixes=inventory.further_suffixes),
    )


def _rows_outweigh_files(files: Survey, options: ReadOptions) -> bool:
    """Say whether the files are only figures beside tables that hold the samples."""
    paths = files.inventory.samples
    chosen = choose_row_tables(files.tables, options)
    n_rows = sum(len(table.cells) for table, _ in chosen)
    has_parts = len({part for _, part in chosen} - {None}) > 1
    if n_rows < 5 * len(paths) or (len(paths) > FEW_FILES and not has_parts):
        return False
    find_keys(files.tables, paths, options.path)
    are_named = any(table.keys for table in files.tables)
    return not are_named and not find_part_folders(folder_tree(paths))


def _no_samples_error(files: Survey) -> InputError:
    root = files.raw.root
    if files.unread_tables:
        name, error = next(iter(files.unread_tables.items()))
        return InputError(f"{root / name}: {error}")
    if empty := [table.path for table in files.tables if table.cells.empty]:
        return InputError(f"{empty[0]}: expected a row for each sample, found none.")
    found = format_list(map(basename, files.raw.files)) or "no files"
    return InputError(
        f"{root}: expected samples, or a table of them, found {found}. Unpack any archive. For "
        "files of another kind, --set input=file compares their bytes."
    )
