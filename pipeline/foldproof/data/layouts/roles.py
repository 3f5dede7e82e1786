"""Turn the fields of a path, or the columns of a row, into a sample's id, domain, class and groups.

Each of those is a role. A template such as "{site}/{camera}" says which fields fill it.
"""

import re
from collections.abc import Callable, Collection, Mapping
from functools import cache

from foldproof.data.annotations.masks import IGNORE_NAME
from foldproof.data.layouts.base import ONE_DOMAIN, Entry, Source
from foldproof.data.layouts.path_fields import PATH_FIELD
from foldproof.data.modalities import MODALITIES
from foldproof.data.names import name_key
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

    `where` names the pattern or table that has those fields, for error messages. Templates may also
    use the `joined` columns and the pieces of the path, which get no role by default.
    """

    def __init__(
        self,
        source: Source,
        fields: Collection[str],
        where: str,
        modality: str,
        joined: Collection[str] = (),
    ) -> None:
        self._path_reader = source.path_reader()
        self._has_part_folders = bool(source.parts)
        self._part_by_key = {name_key(name): part for name, part in source.split_map.items()}
        self._fields = fields
        self._where = where
        self._modality = MODALITIES[modality]
        self._map_class = cache(source.map_class)

        # The domain has one template for each level of its hierarchy.
        self._domain = source.domain.split("/") if source.domain else self._default_domain()
        self._id = self._default("id", SYNONYMS["id"]) if source.id is None else source.id
        self._label = (
            self._default("class", SYNONYMS["class"]) if source.label is None else source.label
        )
        self._split = self._default("split", ("split",)) if source.split is None else source.split
        self._tracklet = source.tracklet or self._default("tracklet", _TRACKLET_FIELDS)
        self._rate = source.rate or "".join(self._templates_for(self._modality.rate_fields))
        groups = self._default_groups() if source.group in (None, "") else as_list(source.group)
        not_groups = {f"{{{column_key(name)}}}" for name in source.not_group}
        self._groups = _name_group_columns([name for name in groups if name not in not_groups])

        used_fields = self._used_fields()
        path_fields = used_fields.difference(fields, joined)
        missing = {name for name in path_fields if not PATH_FIELD.fullmatch(name)}
        if missing:
            raise InputError(
                f"{where}: expected a field '{min(missing)}', as params.yaml uses it, found none. "
                + suggest_name(min(missing), [*fields, *joined])
            )
        self._read_path: Callable[[str], dict[str, str]] | None = None
        if path_fields:
            needs_name = not all(name.startswith("folder") for name in path_fields)
            reader = self._path_reader
            self._read_path = reader.fields if needs_name else reader.folder_fields
        self.unused_fields = [name for name in fields if name not in used_fields]
        self.unused_joined = [name for name in joined if name not in used_fields]
        self.domain_levels = ["-".join(FIELD.findall(level)) or "domain" for level in self._domain]

    def make_entry(
        self, rel_path: str, cells: Mapping[str, str], default_id: str = "", own_name: str = ""
    ) -> Entry:
        """Fill every template with one sample's `cells`.

        `own_name` is the name of a file that a table holds, whose pieces then are the fields.
        """
        fields = {**self._read_path(own_name or rel_path), **cells} if self._read_path else cells
        written_label = _fill(self._label, fields)
        label = self._map_class(written_label)
        # A class may itself be called "ignore". Only `class_map` takes a label away.
        is_mapped_to_ignore = label == IGNORE_NAME and written_label != IGNORE_NAME
        return Entry(
            sample_id=_fill(self._id, fields) or default_id or normalize_unicode(rel_path),
            rel_path=rel_path,
            domain=tuple(_fill(level, fields).replace("/", "_") for level in self._domain),
            label="" if is_mapped_to_ignore else label,
            split=self._part_of(rel_path, _fill(self._split, fields)),
            group_ids={
                column: _fill(template, fields) for column, template in self._groups.items()
            },
            tracklet=_fill(self._tracklet, fields) if self._tracklet else None,
            rate=_fill(self._rate, fields) if self._rate else None,
            cells=cells,
        )

    def _part_of(self, rel_path: str, written: str) -> str:
        if written:
            return (
                self._part_by_key.get(name_key(written), written) if self._part_by_key else written
            )
        return self._path_reader.part(rel_path) if self._has_part_folders else ""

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
        # Splits that were frozen beside images name only this id. The others are found later.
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
    if "{" not in template:
        return normalize_unicode(template)
    pieces = list(_split_template(template))
    values = [fields.get(name, "").strip() for name in pieces[1::2]]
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
