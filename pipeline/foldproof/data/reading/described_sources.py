"""Take the sources from a recipe, a pattern or --set, and add the other options to them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from foldproof.data.fields.paths import tabulate_paths
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.manifest.labelling import read_sources
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.modalities import BY_CONTENT
from foldproof.data.reading.description import Description, Yaml, part_settings, user_settings
from foldproof.data.reading.file_sources import choose_part_folders
from foldproof.data.reading.inventory import Inventory
from foldproof.data.reading.options import ReadOptions
from foldproof.data.reading.part_fields import find_part_field
from foldproof.data.recipes import dataset_for, load_recipe
from foldproof.data.recipes.overrides import apply_overrides
from foldproof.utils.settings import as_list, validate_section


def describe_as_told(
    raw: RawFolder, inventory: Inventory, table: str | None, options: ReadOptions, curated: Path
) -> Description:
    """Describe the data by a recipe, by the `table` that is the data, or by a pattern."""
    recipe: Any
    if options.recipe:
        recipe = load_recipe(options.recipe)
    else:
        source = {"table": table} if table else {"images": options.images or "**"}
        if inventory.modality in BY_CONTENT:
            source["input"] = str(inventory.modality)
        recipe = {"dataset": {"sources": [source]}}
    dataset = {"group_scope": "global", **dataset_for(recipe, raw)}
    apply_overrides(dataset, {}, options.overrides)
    optional = list(recipe.get("optional", ()))
    for source in dataset["sources"]:
        if "table" in source and source.get("images") == "**":
            del source["images"]
        if inventory.further_suffixes and ("images" in source or "files" in source):
            source.setdefault("suffixes", sorted(inventory.further_suffixes))
    fields, columns = apply_options(dataset, raw, options, curated, optional)
    part_folders = choose_part_folders(raw, inventory.samples, options)
    return Description(dataset, fields, columns, part_folders, optional_sources=optional)


def apply_options(
    dataset: Yaml, raw: RawFolder, options: ReadOptions, curated: Path, optional: Sequence[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """Write --path, --group and the like into each source. Return all fields, and the columns."""
    for source in dataset["sources"]:
        is_table = "table" in source or source.get("layout") == "table"
        if options.path and is_table:
            source["columns"] = {**source.get("columns", {}), "path": options.path}
        if options.ignore and not is_table:
            source["exclude"] = list(
                dict.fromkeys([*as_list(source.get("exclude", [])), *options.ignore])
            )
    settings = validate_section(DatasetSettings, dataset, "--set: datasets.audit")
    contents, _ = read_sources(settings, raw, curated, optional)
    entries = [entry for content in contents for entry in content.entries]
    columns = pd.DataFrame([entry.cells for entry in entries], dtype=object).fillna("")
    files = [entry.rel_path for entry in entries if entry.content is None]
    paths = tabulate_paths(files, settings.used_sources[0].path_reader())
    fields = pd.concat([columns, paths.drop(columns=columns, errors="ignore")], axis=1).fillna("")

    changes = user_settings(options, list(fields))
    if options.part and (part_field := find_part_field(fields, options.part)):
        changes |= part_settings(part_field)
    for source in dataset["sources"]:
        for key, value in changes.items():
            is_addition = key in ("group", "not_group")
            earlier = as_list(source.get(key) or []) if is_addition else []
            source[key] = list(dict.fromkeys([*earlier, *value])) if is_addition else value
    return fields, list(columns)
