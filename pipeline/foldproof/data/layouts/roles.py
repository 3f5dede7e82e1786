"""How a layout's fields become id, domain, class and group."""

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
# Starts the name of a column that holds one of several kinds of id.
ID_PREFIX = "id:"
# The ids that nobody declares: a window's recording, and the picture that a variant was made of.
FILE_ID, ORIGINAL_ID = f"{ID_PREFIX}file", f"{ID_PREFIX}original"
_DOMAIN_FIELDS = ("domain", "site", "camera")


class Roles:
    """A source's templates, with defaults chosen from the fields that exist."""

    def __init__(self, source: Source, fields: Collection[str], where: str, modality: str) -> None:
        def present(names: Collection[str]) -> list[str]:
            return [f"{{{name}}}" for name in names if name in fields]

        def default(role: str, names: Collection[str]) -> str:
            if len(found := present(names)) > 1 and role not in fields:
                raise InputError(
                    f"{where}: expected one field for the {role}, found {' and '.join(found)}. "
                    f'Choose with `{role}: "{found[0]}"` on the source in params.yaml.'
                )
            return "".join(found[:1])

        rules = MODALITIES[modality]
        levels = present(_DOMAIN_FIELDS) or present(rules.extra_domain_fields)[:1]
        self._domain = source.domain.split("/") if source.domain else levels or [ONE_DOMAIN]
        self._id = source.id or default("id", SYNONYMS["id"])
        self._label = default("class", SYNONYMS["class"]) if source.label is None else source.label
        self._split = source.split or default("split", ("split",))
        groups = present(SYNONYMS["group"])
        groups += [each for each in present(rules.extra_group_fields) if each not in self._domain]
        if rules.group_field_replaces_others and "group" in fields:
            groups = ["{group}"]
        groups = [each for each in groups if each != self._label]
        self._tracklet = source.tracklet or default("tracklet", ("tracklet", "tracklet_id"))
        self._rate = source.rate or "".join(present(rules.rate_fields))
        self._groups: dict[str, str] = {}
        for template in groups if source.group in (None, "") else as_list(source.group):
            kind = id_column("-".join(_pieces(template)[1::2]) or "group")
            if template:
                self._groups[_unused_name(kind, self._groups)] = template
        templates = [*self._domain, self._id, self._label, self._split, self._tracklet, self._rate]
        used = {
            name for each in (*templates, *self._groups.values()) for name in _pieces(each)[1::2]
        }
        for name in sorted(used - set(fields)):
            raise InputError(
                f"{where}: expected a field '{name}', as params.yaml uses it, found none. "
                + suggest_name(name, fields)
            )
        self.unused = [name for name in fields if name not in used]
        self.levels = ["-".join(FIELD.findall(level)) or "domain" for level in self._domain]
        self._mapped = cache(source.mapped)

    def entry(self, rel_path: str, fields: Mapping[str, str], default_id: str = "") -> Entry:
        def fill(template: str) -> str:
            pieces = list(_pieces(template))
            pieces[1::2] = values = [fields[name].strip() for name in pieces[1::2]]
            return normalize_unicode("".join(pieces)) if all(values) else ""

        label = self._mapped(written := fill(self._label))
        return Entry(
            sample_id=fill(self._id) or default_id or normalize_unicode(rel_path),
            rel_path=rel_path,
            domain=tuple(fill(level).replace("/", "_") for level in self._domain),
            label="" if label == IGNORE_NAME != written else label,
            split=fill(self._split),
            group_ids={kind: fill(template) for kind, template in self._groups.items()},
            tracklet=fill(self._tracklet) if self._tracklet else None,
            rate=fill(self._rate) if self._rate else None,
        )


def _unused_name(name: str, taken: Collection[str]) -> str:
    """Return `name`, with apostrophes added until it is not among `taken`."""
    while name in taken:
        name += "'"
    return name


@cache
def _pieces(template: str) -> tuple[str, ...]:
    """Text and fields in turn."""
    pieces = FIELD.split(template)
    pieces[1::2] = map(column_key, pieces[1::2])
    return tuple(pieces)


def id_column(field: str) -> str:
    return ID_PREFIX + (re.sub(r"_?id$", "", field) or field)
