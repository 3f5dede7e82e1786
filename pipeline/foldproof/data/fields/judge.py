"""Decide whether a field is an id, by its values first and by its name second."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from foldproof.data.fields.hints import Hint
from foldproof.data.fields.numbers import look_like_ids
from foldproof.data.fields.profile import FieldProfile

# `unknown` is a possible id, which raises a question if its values cross the split.
type RoleName = Literal[
    "sample", "part", "label", "domain", "group", "unknown", "time", "attribute", "annotation",
    "ignored",
]  # fmt: skip

# Fewer sets than this are kinds of sample, such as sites or views, unless more speaks for an id.
MANY_SETS = 8
FEW_SETS = 4
# Words name kinds more often than codes do, so their sets must be smaller or more.
_SMALL_SET = 10
_VERY_MANY_SETS = 25
_RARELY = 0.25


class Judgement(NamedTuple):
    """A field's role, and the reason for it."""

    role: RoleName
    reason: str


COUNTER = "a counter that restarts"
KIND = Judgement("attribute", "a kind or a count")


class Context(NamedTuple):
    """What is already known of the samples, against which a field is judged."""

    label: FieldProfile
    # The ids that are declared, or have been recognised.
    groups: Sequence[FieldProfile] = ()
    # Fields with few values, such as a sex or a site, on which one person's samples would agree.
    traits: Sequence[FieldProfile] = ()
    # The table or the folder that each sample came from, within which a counter would run.
    origin: FieldProfile | None = None


def judge_field(field: FieldProfile, hint: Hint, context: Context) -> Judgement:
    """Return the role of a field that nobody has declared."""
    if not field.n_sets:
        return Judgement("ignored", "empty")
    if hint is Hint.PERSON:
        if field.n_sets == 1 and field.repeats:
            return Judgement("unknown", "it is named like an id, but has one value")
        return Judgement("group", "named like an id")
    if field.n_sets == 1:
        return Judgement("ignored", "the same for all")
    if hint is Hint.TIME or (field.is_time and hint is not Hint.THING):
        return Judgement("time", "dates or times")
    if hint is Hint.ATTRIBUTE and not _outweighs_its_name(field, context):
        return Judgement("attribute", "named like a property")
    if field.is_measurement:
        return Judgement("attribute", "a measurement")
    if field.is_same_as(context.label) and hint is not Hint.THING:
        return Judgement("attribute", "another name for the class")
    if not field.repeats:
        return Judgement("ignored", "different for every sample")
    if hint is Hint.THING:
        return _judge_named_thing(field, context)
    if any(map(field.determines, context.groups)):
        return Judgement("attribute", "lies within a group")
    if _is_counter(field, context):
        return Judgement("ignored", COUNTER)
    if reason := _evidence_of_id(_one_sample_per_group(field, context.groups), context):
        return Judgement("unknown", reason)
    return KIND


def _outweighs_its_name(field: FieldProfile, context: Context) -> bool:
    """Say whether a field that is named like a property holds many codes, each of one class."""
    is_code = field.is_code and field.integers is None and not field.is_measurement
    return is_code and field.spread >= MANY_SETS and field.agrees_on(context.label)


def _judge_named_thing(field: FieldProfile, context: Context) -> Judgement:
    """Judge a field that is named like a study, a case or a video, or that ends in "id"."""
    if field.is_same_as(context.label) and field.n_sets < MANY_SETS:
        return Judgement("attribute", "another name for the class")
    for group in context.groups:
        if group.n_sets >= field.n_sets and field.restarts_in(group):
            return Judgement("ignored", f"{COUNTER} in each group")
    if _restarts_at_each_origin(field, context):
        return Judgement("unknown", "it is named like an id, but may be a counter")
    if field.n_sets >= MANY_SETS:
        return Judgement("group", "named like an id")
    return Judgement("unknown", "it is named like an id, but has few values")


def _is_counter(field: FieldProfile, context: Context) -> bool:
    return _restarts_at_each_origin(field, context) or any(map(field.restarts_in, context.groups))


def _restarts_at_each_origin(field: FieldProfile, context: Context) -> bool:
    origin = context.origin
    if origin is None or not field.restarts_in(origin) or not field.is_unique_within(origin):
        return False
    return not field.agrees_on(context.label)


def _one_sample_per_group(field: FieldProfile, groups: Sequence[FieldProfile]) -> FieldProfile:
    """Count a trait of a whole group once, so that its samples do not seem to share an id."""
    for group in groups:
        known = group.restricted_to(field.is_present)
        if known.repeats and known.determines(field):
            return field.restricted_to(~known.values.duplicated().to_numpy() | ~known.is_present)
    return field


def _evidence_of_id(field: FieldProfile, context: Context) -> str:
    """Return what makes a field look like an id, or ""."""
    if field.n_sets < FEW_SETS:
        return ""
    # Titles and notes repeat now and then by chance. Codes of one form do not.
    if field.repeated_share < _RARELY and not (field.is_code and field.is_uniform):
        return ""
    has_many_sets = field.n_sets >= MANY_SETS and field.spread >= MANY_SETS / 2
    is_number = field.integers is not None and not field.is_padded
    is_code = field.is_code and not is_number
    if has_many_sets or is_code:
        # Bins of a measurement, such as age groups, agree with it without making it an id.
        others = [context.label] if is_number else [context.label, *context.traits]
        if any(map(field.agrees_on, others)) and (
            is_code or is_number or field.spread >= MANY_SETS
        ):
            return "samples that share a value agree on other things"
    if is_number:
        return look_like_ids(field)
    if is_code and has_many_sets:
        return "its codes repeat in many sets"
    has_small_sets = field.spread >= MANY_SETS and field.typical_size <= _SMALL_SET
    if has_small_sets or field.spread >= _VERY_MANY_SETS:
        return "its values repeat in many small sets"
    return ""
