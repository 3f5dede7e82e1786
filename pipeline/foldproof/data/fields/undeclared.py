"""Find the ids that nobody declared, among a dataset's unused columns and its paths."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import pandas as pd

from foldproof.data.fields.hints import Hint, hint_of, suggests_people
from foldproof.data.fields.judge import FEW_SETS, MANY_SETS, Context, RoleName, judge_field
from foldproof.data.fields.paths import NameJudge
from foldproof.data.fields.profile import FieldProfile
from foldproof.data.layouts.path_fields import ORIGINAL
from foldproof.data.readers.tables import SYNONYMS

# Ids are judged first, since a counter or a trait is recognised by how it lies within them.
_ORDER = {Hint.PERSON: 0, Hint.THING: 1}
_MAX_TRAITS = 5
SAME_AS_ANOTHER = "the same as another id"


class FieldRole(NamedTuple):
    """What one column or piece of the path turned out to be."""

    name: str
    is_column: bool
    role: RoleName
    reason: str
    values: pd.Series
    # Whether the settings gave it that role.
    is_declared: bool = False


class KnownRoles(NamedTuple):
    """The roles that the samples already have, with one value for each sample."""

    labels: pd.Series
    # The declared ids, and the domains and parts.
    groups: Collection[pd.Series]
    others: Collection[pd.Series]
    # The table or folder that holds each sample.
    origins: pd.Series


def judge_fields(
    columns: pd.DataFrame,
    paths: pd.DataFrame | None,
    known: KnownRoles,
    declared: Mapping[str, RoleName],
) -> list[FieldRole]:
    """Give a role to each of the `columns` and the fields of `paths`, except the `declared` ones.

    Of fields that form the same sets, only the first can be an id.
    """
    label = FieldProfile(known.labels)
    name_judge = None if paths is None else NameJudge(paths, known.labels, known.origins)
    tables = [columns] if paths is None else [columns, paths.drop(columns=columns, errors="ignore")]
    profiles = {name: FieldProfile(values) for table in tables for name, values in table.items()}
    hints = {
        name: column_hint(name, field)
        if name in columns or not name_judge
        else name_judge.hint(name, field)
        for name, field in profiles.items()
    }
    groups = [FieldProfile(values) for values in known.groups]
    context = Context(label, groups, _traits(profiles, columns), FieldProfile(known.origins))
    # A field that only repeats one of these needs no judgement of its own.
    taken = [*groups, *map(FieldProfile, known.others)]
    taken += [profiles[name] for name in declared if name in profiles]

    def priority(name: str) -> tuple[int, int, bool]:
        rank = 0 if name == ORIGINAL else _ORDER.get(hints[name], len(_ORDER))
        # Of two named things, the one with more values is the one in which the other restarts.
        n_sets = profiles[name].n_sets if hints[name] is Hint.THING else 0
        return (
            rank,
            -n_sets,
            hints[name] in _ORDER and not name.endswith("#") and name not in columns,
        )

    roles = {
        name: FieldRole(
            name,
            name in columns,
            declared.get(name, "ignored"),
            "as declared",
            field.values,
            name in declared,
        )
        for name, field in profiles.items()
    }
    for name in sorted((name for name in roles if name not in declared), key=priority):
        field = profiles[name]
        if name in columns or not name_judge:
            role, reason = judge_field(field, hints[name], context)
        else:
            role, reason = name_judge.judge(name, field, hints[name], context)
        if role in ("group", "unknown"):
            if any(map(field.is_same_as, taken)):
                role, reason = "ignored", SAME_AS_ANOTHER
            taken.append(field)
        if role == "group":
            groups.append(field)
        roles[name] = roles[name]._replace(role=role, reason=reason)
    return list(roles.values())


def column_hint(name: str, field: FieldProfile) -> Hint:
    """Return the hint in a column's name, unless its values speak against it."""
    # A column `subject` of words may hold topics, and three visits or devices are kinds.
    if name in SYNONYMS["group"] and field.is_code:
        return Hint.PERSON
    hint = hint_of(name)
    are_kinds = hint is Hint.THING and field.n_sets < FEW_SETS and not suggests_people(name)
    return Hint.ATTRIBUTE if are_kinds else hint


def _traits(profiles: Mapping[str, FieldProfile], columns: pd.DataFrame) -> list[FieldProfile]:
    """Return the first few columns that hold a few kinds."""
    candidates = (profiles[name] for name in columns)
    return [field for field in candidates if 1 < field.n_sets < MANY_SETS][:_MAX_TRAITS]
