"""Turn the labels in the raw data into one numbered list of classes."""

import re
from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from foldproof.data.names import name_key, usual_spellings
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list

NO_CLASS = -1
_WHOLE_NUMBER = re.compile(r"-?\d{1,18}(\.0+)?")


def sorted_classes(names: Collection[str], sort_as_text: bool = False) -> list[str]:
    """Sort class names, by value if all are whole numbers, so that class "10" gets the id 10.

    >>> sorted_classes(["10", "2", "1"]), sorted_classes(["b10", "B2"])
    (['1', '2', '10'], ['b10', 'B2'])
    """
    as_text = sorted(names, key=name_key)
    if sort_as_text or not all(map(_WHOLE_NUMBER.fullmatch, names)):
        return as_text
    return sorted(as_text, key=float)


def number_classes(
    labels: pd.Series,
    declared: Sequence[str] | None,
    aliases: Mapping[str, str],
    sort_as_text: bool = False,
) -> tuple[pd.Series, pd.DataFrame]:
    """Return each label's class id, and the table of classes. An empty label has no class.

    `declared` lists the classes in the order of their ids; without it they are sorted.
    `aliases` gives the class name for the `name_key` of each alias.
    """
    spellings = sorted(set(labels) - {""})
    class_name_of = {spelling: aliases.get(name_key(spelling), spelling) for spelling in spellings}
    class_name_of |= _float_spellings(class_name_of, declared)
    if declared is None:
        usual = usual_spellings(labels[labels != ""].map(class_name_of))
        declared = sorted_classes(set(usual.values()), sort_as_text)
    id_of_key = {name_key(name): class_id for class_id, name in enumerate(declared)}
    if len(id_of_key) < len(declared):
        raise InputError(
            f"params.yaml: expected each of `classes` once, found {format_list(declared, 100)}. "
            "Names that differ only in case or separators are one class: keep one."
        )
    key_of = {spelling: name_key(name) for spelling, name in class_name_of.items()}
    if unmapped := [spelling for spelling, key in key_of.items() if key not in id_of_key]:
        examples = format_list(labels.index[labels.isin(unmapped)].unique(), 3)
        raise InputError(
            f"Expected the classes {format_list(declared, 12)}, found also "
            f"{format_list(unmapped, 12)} (as in {examples}). Add each to "
            "`classes` or the source's `class_map` in params.yaml, or give it a row `alias,class` "
            "in the curated aliases.csv."
        )
    id_of_spelling = {spelling: id_of_key[key] for spelling, key in key_of.items()}
    return labels.map({**id_of_spelling, "": NO_CLASS}), _class_table(declared, id_of_spelling)


def _float_spellings(
    class_name_of: Mapping[str, str], declared: Sequence[str] | None
) -> dict[str, str]:
    """Map "3.0" to the class "3", if that exists and all classes are whole numbers.

    One empty cell makes pandas write a table's classes as floats, and not those of the next table.
    """
    names = set(class_name_of.values())
    if not all(map(_WHOLE_NUMBER.fullmatch, names)):
        return {}
    classes = set(declared or names)
    return {
        spelling: name.partition(".")[0]
        for spelling, name in class_name_of.items()
        if name.partition(".")[0] in classes and name not in (declared or ())
    }


def _class_table(names: Sequence[str], id_of_spelling: Mapping[str, int]) -> pd.DataFrame:
    """Return the rows of classes.csv, which list each class's other spellings as its aliases."""
    other_spellings: list[list[str]] = [[] for _ in names]
    for spelling, class_id in id_of_spelling.items():
        if spelling != names[class_id]:
            other_spellings[class_id].append(spelling)
    return pd.DataFrame(
        {
            "class_id": range(len(names)),
            "canonical_name": list(names),
            "aliases": [";".join(spellings) for spellings in other_spellings],
            "parent": "",
        }
    )


def absent_classes(samples: pd.DataFrame) -> dict[str, list[int]]:
    """For each domain that lacks a class which another has, return the ids of those classes."""
    ids_by_domain = samples[samples.class_id != NO_CLASS].groupby("domain_id").class_id.agg(set)
    all_ids = set().union(*ids_by_domain)
    return {domain: sorted(all_ids - ids) for domain, ids in ids_by_domain.items() if all_ids - ids}
