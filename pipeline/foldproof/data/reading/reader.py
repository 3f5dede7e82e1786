"""Read any dataset: describe it as params.yaml would, read it by that, and find its split."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from foldproof.data.layouts.base import SourceContents
from foldproof.data.layouts.joins import match_rows
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.manifest.curated import CuratedFiles
from foldproof.data.manifest.labelling import label_entries, read_sources
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.readers.any_table import read_any_table
from foldproof.data.readers.ids import IdFinder
from foldproof.data.readers.tables import SYNONYMS, column_key, first_column
from foldproof.data.reading.described_sources import describe_as_told
from foldproof.data.reading.description import Description, Yaml
from foldproof.data.reading.file_sources import describe_files
from foldproof.data.reading.find_split import find_split
from foldproof.data.reading.given_split import GivenSplit
from foldproof.data.reading.inventory import Inventory
from foldproof.data.reading.location import Location
from foldproof.data.reading.options import ReadOptions
from foldproof.data.reading.row_sources import describe_rows
from foldproof.data.reading.side_tables import SideTable, find_keys
from foldproof.data.reading.survey import Survey, survey
from foldproof.utils.errors import InputError
from foldproof.utils.settings import validate_section


@dataclass(frozen=True)
class Reading:
    """All that the reader made of some data."""

    location: Location
    # The files at the location that count.
    raw: RawFolder
    options: ReadOptions
    files: Survey
    description: Description
    # The dataset's entry of params.yaml, as it would be written and as it is validated.
    dataset: Yaml
    settings: DatasetSettings
    labels: LabelledSamples
    split: GivenSplit
    # What could not be checked, though it was found.
    notes: list[str] = field(default_factory=list)

    @property
    def inventory(self) -> Inventory:
        return self.files.inventory

    @property
    def tables(self) -> Sequence[SideTable]:
        return self.files.tables

    @property
    def group_name(self) -> str:
        """What the samples' ids are called, if they are of one kind."""
        names = [field.name for field in self.labels.field_roles if field.role == "group"]
        names = list(dict.fromkeys([*names, *map(column_key, self.options.group)]))
        return names[0] if len(names) == 1 else "group"

    def samples_in(self, table: SideTable) -> pd.Series:
        """Return the id of the sample that each row of `table` holds or names, by line."""
        samples = self.labels.samples
        if table.names_files:
            finder = IdFinder(zip(samples.sample_id, samples.rel_path, strict=True))
            ids = match_rows(table.cells, table.keys[0], table.name, finder)
            return ids[ids != ""]
        rows = samples[samples.rel_path == table.name]
        if rows.empty or "line" not in rows:
            return rows.sample_id[:0]
        return rows.sample_id.set_axis(rows.line.astype(int)).sort_index()


def read_dataset(
    location: Location, options: ReadOptions, curated: Path, with_masks: bool = False
) -> Reading:
    """Read the samples, their roles and their split. Outside tables are copied into `curated`.

    Masks that are found are set aside, or with `with_masks` become the samples' annotations.
    """
    files = survey(location, options, curated)
    raw = files.raw
    if _is_described_by_user(location, files, options):
        table = next((table.name for table in files.tables if table.path == location.table), None)
        description = describe_as_told(raw, files.inventory, table, options, curated)
        find_keys(files.tables, files.inventory.samples, options.path)
    elif files.inventory.modality:
        description = describe_files(raw, files.inventory, files.tables, options, with_masks)
    else:
        description = describe_rows(files.row_tables, files.tables, options)

    dataset, settings, contents, notes = _read_sources(description, raw, curated)
    if options.groups and read_any_table(options.groups).cells.empty:
        raise InputError(
            f"--groups: expected a row for each sample in {options.groups}, found none. Export the "
            "table again."
        )
    curated_files = CuratedFiles(groups=options.groups, pairs=options.pairs)
    labels = label_entries(settings, contents, raw, curated_files, declare_found_ids=True)
    split = find_split(raw, labels.samples, description, files.tables, options)
    return Reading(
        location, raw, options, files, description, dataset, settings, labels, split, notes
    )


def _is_described_by_user(location: Location, files: Survey, options: ReadOptions) -> bool:
    """Say whether options describe the samples, or a table that only its own layout reads whole."""
    if options.names_layout:
        return True
    own = [table.cells for table in files.tables if table.path == location.table]
    has_masks = any(first_column(SYNONYMS["mask"], cells) for cells in own)
    has_own_columns = bool(own) and "columns" in options.source_overrides()
    return bool(files.inventory.modality) and (has_masks or has_own_columns)


def _read_sources(
    description: Description, raw: RawFolder, curated: Path
) -> tuple[Yaml, DatasetSettings, list[SourceContents], list[str]]:
    """Read the sources, with any boxes that were found. If those cannot be read, say why."""

    def read(dataset: Yaml) -> tuple[Yaml, DatasetSettings, list[SourceContents]]:
        settings = validate_section(DatasetSettings, dataset, "--set: datasets.audit")
        contents, absent = read_sources(settings, raw, curated, description.optional_sources)
        return (
            dataset,
            settings.model_copy(update={"left_out": absent}) if absent else settings,
            contents,
        )

    dataset, notes = description.dataset, []
    if description.box_pattern:
        with_boxes = description.sources[0] | {"boxes": description.box_pattern}
        try:
            return *read(dataset | {"sources": [with_boxes]}), []
        except InputError as error:
            notes.append(f"the boxes ({str(error).removesuffix('.')})")
    return *read(dataset), notes
