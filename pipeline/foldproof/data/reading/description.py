"""What the reader makes of some data: sources for params.yaml, with the user's corrections."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from foldproof.data.layouts.roles import FIELD
from foldproof.data.reading.annotations import MaskFamily
from foldproof.data.reading.options import NONE, ReadOptions, field_template, resolve_field
from foldproof.data.reading.part_fields import PartField
from foldproof.data.recipes.overrides import apply_overrides
from foldproof.utils.parts import Part
from foldproof.utils.text import format_list

type Yaml = dict[str, Any]


@dataclass
class Description:
    """The sources that describe some data, and what else was learnt on the way."""

    # Its entry of params.yaml.
    dataset: Yaml
    # The value of every column and piece of the path, for the samples in any order.
    fields: pd.DataFrame = field(default_factory=pd.DataFrame)
    columns: Sequence[str] = ()
    part_folders: dict[str, Part] = field(default_factory=dict)
    # Folders that hold further folds of the same data, which are left out.
    other_folds: Sequence[str] = ()
    # Unless asked for, masks are set aside, since converting them may need the user's classes.
    masks: Sequence[MaskFamily] = ()
    box_pattern: str | None = None
    # The names of a recipe's sources that a download may lack.
    optional_sources: Sequence[str] = ()

    @property
    def sources(self) -> list[Yaml]:
        return list(self.dataset["sources"])

    @property
    def own_split(self) -> str:
        """Say where the sources' `split` comes from, or return "" if they have none."""
        templates = [str(source.get("split") or "") for source in self.sources]
        if fields := FIELD.findall("".join(templates)):
            return f"{'column' if fields[0] in self.columns else 'field'} `{fields[0]}`"
        tables = [
            f"`{source['table']}`"
            for source in self.sources
            if source.get("split") and "table" in source
        ]
        return f"files {format_list(tables, 3)}" if tables else ""


def taken_fields(
    options: ReadOptions, part_field: PartField | None, fields: pd.DataFrame
) -> list[str]:
    """Return the fields that cannot be the class, since they are the parts or the groups."""
    names = [name for name in options.group if "+" not in name]
    taken = [resolve_field("--group", name, list(fields)) for name in names]
    return [*taken, part_field.name] if part_field else taken


def new_dataset(sources: list[Yaml], options: ReadOptions, **others: Any) -> Yaml:
    """Return a dataset's entry of params.yaml, with the changes of --set."""
    # An id that two domains share is taken for one patient, which can only be the safer choice.
    dataset = {"sources": sources, "group_scope": "global", **others}
    apply_overrides(dataset, {}, options.overrides)
    return dataset


def role_settings(
    options: ReadOptions,
    fields: pd.DataFrame,
    part_field: PartField | None,
    label: str | None,
    domain: str | None,
) -> Yaml:
    """Return a source's keys for the chosen roles, with the user's corrections."""
    settings: Yaml = {"class": f"{{{label}}}" if label else ""}
    if domain and f"{{{domain}}}" != user_settings(options, list(fields)).get("class"):
        settings["domain"] = f"{{{domain}}}"
    if part_field:
        settings |= part_settings(part_field)
    return settings | user_settings(options, list(fields))


def part_settings(part_field: PartField) -> Yaml:
    renamed = {value: part for value, part in part_field.part_by_value.items() if value != part}
    return {"split": f"{{{part_field.name}}}", **({"split_map": renamed} if renamed else {})}


def user_settings(options: ReadOptions, fields: Collection[str]) -> Yaml:
    """Return a source's keys for --label, --group and --not-group."""
    settings: Yaml = {}
    if options.label:
        is_none = options.label == NONE and NONE not in fields
        settings["class"] = "" if is_none else field_template("--label", options.label, fields)
    if options.group:
        settings["group"] = [field_template("--group", name, fields) for name in options.group]
    if options.not_group:
        settings["not_group"] = [
            resolve_field("--not-group", name, fields) for name in options.not_group
        ]
    return settings
