"""Choose the fields that give each sample's class and domain.

A field that could be an id is never taken for the class on a guess, since that would hide a leak.
"""

import re
from collections.abc import Collection, Iterator

import pandas as pd

from foldproof.data.fields.hints import (
    Hint,
    hint_of,
    suggests_domain,
    suggests_grade,
    suggests_label,
    suggests_parts,
)
from foldproof.data.fields.judge import MANY_SETS, Context, judge_field
from foldproof.data.fields.profile import FieldProfile
from foldproof.data.fields.undeclared import column_hint
from foldproof.data.readers.tables import SYNONYMS

# Folders with codes for names are classes only if they are this full.
_FULL_FOLDER = 50
_MIN_CLASS_SIZE = 4
_WORDNET_ID = re.compile(r"n\d{8}")


def choose_label(
    columns: pd.DataFrame, paths: pd.DataFrame | None, has_annotations: bool = False
) -> str | None:
    """Return the field of the class: a column named so, a folder, another column, or a word."""
    profiles = {name: FieldProfile(values) for name, values in columns.items()}
    usual = [name for name in SYNONYMS["class"] if name in columns]
    named = [name for name in columns if suggests_label(name) and _may_be_class(profiles[name])]
    if usual or named:
        # Of diagnosis and diagnosis_code, the one in words makes the better names.
        return (usual or sorted(named, key=lambda name: (name == "y", profiles[name].is_code)))[0]
    folders = [] if paths is None else list(_class_folders(paths, has_annotations))
    kinds = [name for name, field in profiles.items() if _holds_kinds(name, field)]
    # A column of 0 and 1 for each of several findings is no one class, unless it ends a table.
    flags = [name for name in kinds if set(profiles[name].distinct) == {"0", "1"}]
    if len(flags) > 2 and (paths is not None or flags[-1] != columns.columns[-1]):
        kinds = [name for name in kinds if name not in flags]
    if has_annotations or (folders and not (kinds and _are_many_codes(paths, folders[0]))):
        return next(iter(folders), None)
    if kinds:
        # Tables more often end with their target than begin with it.
        return kinds[-1]
    return None if paths is None else next(_class_words(paths), None)


def _are_many_codes(paths: pd.DataFrame, name: str) -> bool:
    field = FieldProfile(paths[name])
    return field.is_code and field.n_sets >= MANY_SETS


def _may_be_class(field: FieldProfile) -> bool:
    return field.n_sets > 1 and field.repeats and not field.is_measurement


def _holds_kinds(name: str, field: FieldProfile) -> bool:
    hint = Hint.NONE if suggests_grade(name) else column_hint(name, field)
    if hint is not Hint.NONE or suggests_parts(name) or not _may_be_class(field):
        return False
    no_label = FieldProfile(pd.Series("", field.values.index))
    is_attribute = judge_field(field, hint, Context(no_label)).role == "attribute"
    # A few codes may be a few patients, which only their agreement on a class would show.
    most = 3 if field.is_code and field.integers is None else 2 * MANY_SETS
    return is_attribute and field.n_sets <= min(most, field.n_samples / _MIN_CLASS_SIZE)


def _class_folders(paths: pd.DataFrame, has_annotations: bool) -> Iterator[str]:
    """Yield the levels of folders that may be the class, from the inside out."""
    levels = [name for name in reversed(list(paths)) if re.fullmatch(r"folder\d+", name)]
    profiles = [FieldProfile(paths[name]) for name in levels]
    for position, (name, field) in enumerate(zip(levels, profiles, strict=True)):
        # A few stray pictures in a folder of their own are no class.
        if field.n_sets < 2 or field.sizes.max() > 0.99 * field.n_samples:
            continue
        if field.is_time or _is_named_like_id(field):
            continue
        outer = [other for other in profiles[position + 1 :] if other.n_sets > 1]
        if field.n_sets < (MANY_SETS // 2 if field.is_code else MANY_SETS) or (
            not has_annotations and not _may_be_ids(field, outer)
        ):
            yield name


def _is_named_like_id(field: FieldProfile) -> bool:
    hints = {hint_of(re.split(r"[-_ ]|\d", value)[0]) for value in field.distinct[:50]}
    return field.n_sets > 1 and hints <= {Hint.PERSON, Hint.THING} and len(hints) == 1


def _may_be_ids(field: FieldProfile, outer: Collection[FieldProfile]) -> bool:
    """Say whether a level of many folders could as well be patients as classes."""
    if any(field.determines(other) or field.typical_size < 5 * other.n_sets for other in outer):
        return field.is_code or any(map(field.determines, outer))
    if not field.is_code or all(
        len(name) > 4 and suggests_label(name) for name in field.distinct[:5]
    ):
        return False
    lowest = None if field.integers is None else field.integers.min()
    if lowest == 0 or all(map(_WORDNET_ID.fullmatch, field.distinct)):
        return field.typical_size < _MIN_CLASS_SIZE
    return field.typical_size < (_FULL_FOLDER / 4 if lowest == 1 else _FULL_FOLDER)


def _class_words(paths: pd.DataFrame) -> Iterator[str]:
    """Yield the start of the names if it is one of a few words or digits, as in cat.12.jpg."""
    if "piece1" in paths and "piece2" in paths:
        field = FieldProfile(paths["piece1"])
        are_words = all(value.isalpha() or len(value) == 1 for value in field.distinct)
        is_full = field.n_sets > 1 and field.typical_size >= max(_MIN_CLASS_SIZE, 2 * field.n_sets)
        if are_words and is_full and field.is_present.all():
            yield "piece1"


def choose_domain(
    columns: pd.DataFrame, paths: pd.DataFrame | None, label: str | None
) -> str | None:
    """Return a column that is named like a site, or the level of folders around the classes."""
    candidates = [columns[name] for name in columns if suggests_domain(name) and name != label]
    if paths is not None and label and (level := re.fullmatch(r"folder(\d+)", label)):
        outer = paths.get(f"folder{int(level[1]) + 1}")
        if outer is not None and not FieldProfile(outer).is_code and outer.nunique() < MANY_SETS:
            candidates.append(outer)
    for values in candidates:
        field = FieldProfile(values)
        if field.is_present.all() and 1 < field.n_sets <= field.n_samples / 2:
            return str(values.name)
    return None
