"""Turn the fields of a path, or the columns of a row, into a sample's id, domain, class and groups.

Each of those is a role. A template such as "{site}/{camera}" says which fields fill it.
"""

import re
from collections.abc import Collection, Mapping
from functools import cache

from foldproof.data.annotations.masks import IGNORE_NAME
from foldproof.data.layouts.base import ONE_DOMAIN, Entry, Source
from foldproof.data.modalities import MODALITIES
from foldproof.data.readers.ids import normalize_unicode
from foldproof.data.readers.tables import SYNONYMS, column_key
from foldproof.utils.errors import InputError
from foldproof.utils.settings import as_list
from foldproof.utils.text import suggest_name

FIELD = re.compile(r"\{([^{}/]+)\}")
# Starts the name of a column that holds one of several kinds of group id.
ID_PREFIX = "id:"
# Two ids that nobody declares: a window's recording, and the picture that a variant was made of.
FILE_ID = f"{ID_PREFIX}file"
ORIGINAL_ID = f"{ID_PREFIX}original"
_DOMAIN_FIELDS = ("domain", "site", "camera")
_TRACKLET_FIELDS = ("tracklet", "tracklet_id")


class Roles:
    """The template of each role: the source's own, or a default from the `fields` that exist.

    `where` names the pattern or table that has those fields, for error messages.
    """

    def __init__(self, source: Source, fields: Collection[str], where: str, modality: str) -> None:
        self._fields = fields
        self._where = where
        self._modality = MODALITIES[modality]
        self._map_class = cache(source.map_class)

        # The domain has one template for each level of its hierarchy.
        self._domain = source.domain.split("/") if source.domain else self._default_domain()
        self._id = source.id or self._default("id", SYNONYMS["id"])
        # An empty `class` is a choice: it says that there are no labels.
        self._label = (
            self._default("class", SYNONYMS["class"]) if source.label is None else source.label
        )
        self._split = source.split or self._default("split", ("split",))
        self._tracklet = source.tracklet or self._default("tracklet", _TRACKLET_FIELDS)
        self._rate = source.rate or "".join(self._templates_for(self._modality.rate_fields))
        self._groups = _name_group_columns(
            self._default_groups() if source.group in (None, "") else as_list(source.group)
        )

        used_fields = self._used_fields()
        missing = used_fields - set(fields)
        if missing:
            raise InputError(
                f"{where}: expected a field '{min(missing)}', as params.yaml uses it, found none. "
                + suggest_name(min(missing), fields)
            )
        self.unused_fields = [name for name in fields if name not in used_fields]
        self.domain_levels = ["-".join(FIELD.findall(level)) or "domain" for level in self._domain]

    def make_entry(self, rel_path: str, fields: Mapping[str, str], default_id: str = "") -> Entry:
        """Fill every template with one sample's `fields`."""
        written_label = _fill(self._label, fields)
        label = self._map_class(written_label)
        # A class may itself be called "ignore". Only `class_map` takes a label away.
        is_mapped_to_ignore = label == IGNORE_NAME and written_label != IGNORE_NAME
        return Entry(
            sample_id=_fill(self._id, fields) or default_id or normalize_unicode(rel_path),
            rel_path=rel_path,
            domain=tuple(_fill(level, fields).replace("/", "_") for level in self._domain),
            label="" if is_mapped_to_ignore else label,
            split=_fill(self._split, fields),
            group_ids={
                column: _fill(template, fields) for column, template in self._groups.items()
            },
            tracklet=_fill(self._tracklet, fields) if self._tracklet else None,
            rate=_fill(self._rate, fields) if self._rate else None,
        )

    def _templates_for(self, names: Collection[str]) -> list[str]:
        """Return the template "{name}" for each of `names` that is a field."""
        return [f"{{{name}}}" for name in names if name in self._fields]

    def _default(self, role: str, synonyms: Collection[str]) -> str:
        """Return the template of the field that is named for `role`, or "" if there is none.

        A field with the role's own name comes first in `synonyms`, and wins over the others.
        """
        templates = self._templates_for(synonyms)
        if len(templates) > 1 and role not in self._fields:
            raise InputError(
                f"{self._where}: expected one field for the {role}, found "
                f'{" and ".join(templates)}. Choose with `{role}: "{templates[0]}"` on the source '
                "in params.yaml."
            )
        return templates[0] if templates else ""

    def _default_domain(self) -> list[str]:
        return (
            self._templates_for(_DOMAIN_FIELDS)
            or self._templates_for(self._modality.extra_domain_fields)[:1]
            or [ONE_DOMAIN]
        )

    def _default_groups(self) -> list[str]:
        """Return a template for each field whose name says that it is a group id."""
        if self._modality.group_field_replaces_others and "group" in self._fields:
            templates = ["{group}"]
        else:
            extra = self._templates_for(self._modality.extra_group_fields)
            templates = self._templates_for(SYNONYMS["group"])
            templates += [template for template in extra if template not in self._domain]
        return [template for template in templates if template != self._label]

    def _used_fields(self) -> set[str]:
        templates = [self._id, self._label, self._split, self._tracklet, self._rate]
        templates += [*self._domain, *self._groups.values()]
        return {name for template in templates for name in _fields_in(template)}


def id_column(field: str) -> str:
    """Return the manifest's column for a field of group ids.

    >>> id_column("patient_id")
    'id:patient'
    """
    return ID_PREFIX + (re.sub(r"_?id$", "", field) or field)


def _name_group_columns(templates: list[str]) -> dict[str, str]:
    """Return each group template under a distinct column, which is named after its fields."""
    template_by_column: dict[str, str] = {}
    for template in filter(None, templates):
        column = id_column("-".join(_fields_in(template)) or "group")
        while column in template_by_column:
            column += "'"
        template_by_column[column] = template
    return template_by_column


def _fill(template: str, fields: Mapping[str, str]) -> str:
    """Return the template with the values of its fields, or "" if any of them is empty."""
    pieces = list(_split_template(template))
    values = [fields[name].strip() for name in pieces[1::2]]
    if not all(values):
        return ""
    pieces[1::2] = values
    return normalize_unicode("".join(pieces))


def _fields_in(template: str) -> tuple[str, ...]:
    return _split_template(template)[1::2]


@cache
def _split_template(template: str) -> tuple[str, ...]:
    """Return a template's literal text and the names of its fields, in turn.

    >>> _split_template("{Site}/cam{camera}")
    ('', 'site', '/cam', 'camera', '')
    """
    pieces = FIELD.split(template)
    pieces[1::2] = map(column_key, pieces[1::2])
    return tuple(pieces)
