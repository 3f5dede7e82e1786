"""Say which role each file, folder level, piece of a name and column was given."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from foldproof.data.fields.judge import RoleName
from foldproof.data.layouts.roles import FIELD, ID_PREFIX, id_column
from foldproof.data.manifest.groups import id_columns, in_one_spelling
from foldproof.data.reading.reader import Reading
from foldproof.utils.parts import PARTS
from foldproof.utils.settings import as_list
from foldproof.utils.text import format_count, format_list

_MAX_EXAMPLE = 24


class Role(NamedTuple):
    """One line of a reading. The field names are the keys in findings.json."""

    role: RoleName
    # What has the role, such as "column `lesion_id`".
    source: str
    detail: str = ""


def list_roles(reading: Reading) -> list[Role]:
    """Return every role, in the order in which users read them."""
    roles = [*_of_samples(reading), *_of_fields(reading), *_of_other_files(reading)]
    order = RoleName.__value__.__args__
    return sorted(roles, key=lambda line: order.index(line.role))


def _name(field: str, reading: Reading) -> str:
    if field in reading.labels.modality.header_roles:
        return f"`{field}` of the headers"
    return f"column `{field}`" if field in reading.description.columns else f"`{field}` of the path"


def _named_by(template: str | None, reading: Reading) -> str:
    fields = FIELD.findall(template or "")
    return " with ".join(_name(field, reading) for field in fields) or "as the settings say"


def _of_samples(reading: Reading) -> Iterator[Role]:
    labels, split = reading.labels, reading.split
    samples, source = labels.samples, reading.settings.used_sources[0]
    content = labels.modality.describe_files(reading.inventory.samples)
    noun = labels.modality.listed_noun if labels.modality.cuts_files else labels.modality.noun
    if columns := labels.info.value_columns:
        content = f"{format_count(len(columns), 'column')} of values: {format_list(columns, 8)}"
    elif text := getattr(source, "columns", {}).get("text"):
        content = f"column `{text}`"
    yield Role("sample", format_count(len(samples), noun), content)
    if split.parts:
        sizes = "  ".join(
            f"{part} {len(split.parts[part]):,}" for part in PARTS if part in split.parts
        )
        yield Role("part", split.description or "as the settings say", sizes)
    if len(names := labels.classes.canonical_name):
        labelled = (each.label for each in reading.settings.used_sources if each.label)
        origin = _named_by(next(labelled, None), reading)
        if not labels.annotation.one_class_per_sample:
            origin = f"the {labels.annotation.name}"
            if len(reading.description.masks) > 1 and (pattern := getattr(source, "masks", None)):
                origin += f" at {pattern}"
        yield Role(
            "label",
            origin,
            f"{format_count(len(names), 'class', 'classes')}: {format_list(names, 8)}",
        )
    if len(domains := sorted(samples.domain_id.unique())) > 1:
        detail = f"{format_count(len(domains), 'domain')}: {format_list(domains, 8)}"
        yield Role("domain", _named_by(source.domain, reading), detail)

    found = {id_column(field.name) for field in labels.found("group")}
    declared = [name for name in id_columns(samples) if name not in found]
    for column in declared:
        yield Role(
            "group", f"`{column.removeprefix(ID_PREFIX)}`", _describe_values(samples[column])
        )
    if not id_columns(samples) and not found and (samples.declared_group != "").any():
        templates = as_list(source.group) if source.group else [None]
        origin = str(reading.options.groups or _named_by(templates[0], reading))
        yield Role("group", origin, _describe_values(samples.declared_group))


def _describe_values(values: pd.Series) -> str:
    distinct = sorted(set(values) - {""})
    return f"{format_count(len(distinct), 'value')}: {format_list(map(_shorten, distinct), 3)}"


def _shorten(text: str) -> str:
    return text if len(text) <= _MAX_EXAMPLE else f"{text[: _MAX_EXAMPLE - 3]}..."


def _of_fields(reading: Reading) -> Iterator[Role]:
    for field in reading.labels.field_roles:
        if field.is_declared and field.role != "attribute":
            continue
        is_id = field.role in ("group", "unknown")
        detail = _describe_values(in_one_spelling(field.values)) if is_id else field.reason
        yield Role(field.role, _name(field.name, reading), detail)


def _of_other_files(reading: Reading) -> Iterator[Role]:
    inventory = reading.inventory
    for family in reading.description.masks:
        yield Role(
            "annotation", f"masks at {family.pattern}", format_count(len(family.paths), "file")
        )
    described = [table.name for table in reading.tables if table.keys]
    used = {*described, *reading.labels.info.shared_files, *reading.labels.samples.rel_path}
    used |= set(reading.labels.samples.get("annotation", ()))
    used |= {path for family in reading.description.masks for path in family.paths}
    kinds: list[tuple[RoleName, list[str], str]] = [
        ("annotation", described, "naming the samples"),
        ("annotation", inventory.sidecars, "named after samples"),
        (
            "ignored",
            [path for path in inventory.samples if path not in used],
            "matched by no source",
        ),
        ("ignored", [path for path in inventory.tables if path not in used], "naming no sample"),
        ("ignored", inventory.notes, "of notes or figures"),
        ("ignored", [path for path in inventory.unread if path not in used], "that cannot be read"),
        ("ignored", list(reading.files.ignored), "named by --ignore"),
        ("ignored", reading.raw.system_files, "hidden, or left by the system"),
    ]
    for role, paths, reason in kinds:
        if paths:
            yield Role(
                role,
                f"{format_count(len(paths), 'file')} {reason}",
                format_list(paths, 1 if paths is inventory.sidecars else 3),
            )
