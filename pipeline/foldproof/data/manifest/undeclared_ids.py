"""Record the ids that nobody declared, as further columns of the samples."""

from collections.abc import Iterator, Sequence

import pandas as pd

from foldproof.data.fields.hints import Hint, hint_of
from foldproof.data.fields.judge import RoleName
from foldproof.data.fields.paths import tabulate_paths
from foldproof.data.fields.undeclared import FieldRole, KnownRoles, judge_fields
from foldproof.data.layouts.base import SourceContents
from foldproof.data.layouts.path_fields import ORIGINAL
from foldproof.data.layouts.roles import FIELD, ID_PREFIX, id_column
from foldproof.data.manifest.groups import (
    POSSIBLE_PREFIX,
    RECOGNISED_PREFIX,
    id_columns,
    in_one_spelling,
)
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.modalities import MODALITIES
from foldproof.data.modalities.base import UNKNOWN_PATIENT
from foldproof.data.readers.tables import column_key
from foldproof.utils.settings import as_list


def judge_unused_fields(
    samples: pd.DataFrame, settings: DatasetSettings, contents: Sequence[SourceContents]
) -> list[FieldRole]:
    """Give a role to each column and piece of the path that the sources do not use."""
    names = dict.fromkeys(name for source in contents for name in source.unused_fields)
    # The order of a table's rows is evidence too.
    ordered = samples.sort_values("position")
    cells = ordered.cells.tolist()
    columns = pd.DataFrame(
        {name: [row.get(name, "") for row in cells] for name in names},
        index=range(len(cells)),
        dtype=object,
    )
    ordered = ordered.reset_index()
    declared = _declared_roles(settings)
    header_roles = MODALITIES[contents[0].modality].header_roles
    stated = [
        FieldRole(name, True, declared.get(name, role), "", columns.pop(name), name in declared)
        for name, role in header_roles.items()
        if name in columns
    ]
    stated = [field for field in stated if (field.values != "").any()]
    is_row = ordered.content.notna()
    known = KnownRoles(
        ordered.label,
        groups=[
            *(ordered[name] for name in id_columns(ordered)),
            *(field.values for field in stated if field.role == "group"),
        ],
        others=[ordered.domain_id, ordered.split],
        origins=ordered.rel_path.where(is_row, ordered.rel_path.str.rpartition("/")[0]),
    )
    file_names = ordered.rel_path.mask(is_row, ordered.get("file_name", ""))
    paths = None
    # The names in a published dataset, which `expect` describes, have been read by its recipe.
    if (file_names != "").any() and not settings.expect.samples:
        paths = tabulate_paths(file_names.tolist(), settings.used_sources[0].path_reader())
    roles = judge_fields(columns, paths, known, declared)
    roles = [*_without_known_people(stated, roles, ordered), *roles]
    return [role._replace(values=role.values.set_axis(ordered.sample_id)) for role in roles]


def _without_known_people(
    stated: Sequence[FieldRole], judged: Sequence[FieldRole], samples: pd.DataFrame
) -> Iterator[FieldRole]:
    """Yield the headers' fields. A patient is not unknown if another field names that person."""
    ids = {name.removeprefix(ID_PREFIX): samples[name] for name in id_columns(samples)}
    # A field is ignored if it only repeats a study, or has a value for each sample.
    ids |= {field.name: field.values for field in judged if field.role in ("group", "ignored")}
    ids = {name: values for name, values in ids.items() if values[values != ""].nunique() > 1}
    people = [values for name, values in ids.items() if hint_of(name) is Hint.PERSON]
    for field in stated:
        values = field.values
        if field.name == UNKNOWN_PATIENT:
            values = values.where(
                pd.concat([values.str[:0], *people], axis=1).eq("").all(axis=1), ""
            )
        if (values != "").any():
            yield field._replace(values=values)


def _declared_roles(settings: DatasetSettings) -> dict[str, RoleName]:
    """Return the role of each field that a source's settings name."""
    roles: dict[str, RoleName] = {}
    for source in settings.used_sources:
        roles |= {column_key(name): "attribute" for name in source.not_group}
        templates: dict[RoleName, str] = {
            "label": source.label or "",
            "domain": source.domain or "",
            "part": source.split or "",
            "group": " ".join(as_list(source.group or [])),
        }
        for role, template in templates.items():
            roles |= {column_key(name): role for name in FIELD.findall(template)}
    return roles


def add_undeclared_ids(
    samples: pd.DataFrame, roles: Sequence[FieldRole], declare: bool
) -> pd.DataFrame:
    """Add a column for each recognised or possible id. `declare` treats the former as declared."""
    columns = {}
    for field in roles:
        if field.is_declared or field.role not in ("group", "unknown"):
            continue
        values = in_one_spelling(field.values).reindex(samples.index)
        if field.name == ORIGINAL:
            # Each class may have had a 1.jpg of its own.
            values = (samples.label + "/" + values).str.removeprefix("/").where(values != "", "")
        if field.role == "unknown":
            columns[f"{POSSIBLE_PREFIX}{field.name}"] = values
        elif declare and id_column(field.name) not in {*samples, *columns}:
            columns[id_column(field.name)] = values
        else:
            columns[f"{RECOGNISED_PREFIX}{field.name}"] = values
    return samples.assign(**columns)
