"""From the names in the raw data to one numbered list of classes."""

import re
from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from foldproof.data.names import name_key, usual_spellings
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list

NO_CLASS = -1


def sorted_classes(names: Collection[str], text_order: bool = False) -> list[str]:
    """Sort class names, by value if all are whole numbers, so that class "10" gets the id 10.

    >>> sorted_classes(["10", "2", "1"]), sorted_classes(["b10", "B2"])
    (['1', '2', '10'], ['b10', 'B2'])
    """
    as_text = sorted(names, key=name_key)
    if text_order or not all(re.fullmatch(r"-?\d{1,18}(\.0+)?", name) for name in names):
        return as_text
    return sorted(as_text, key=float)


def number_classes(
    labels: pd.Series,
    declared: Sequence[str] | None,
    aliases: Mapping[str, str],
    text_order: bool = False,
) -> tuple[pd.Series, pd.DataFrame]:
    """Each label's class id, and the table of classes. An empty label has no class."""
    spellings = sorted(set(labels) - {""})
    meant = {spelling: aliases.get(name_key(spelling), spelling) for spelling in spellings}
    if declared is None:
        usual = usual_spellings(labels[labels != ""].map(meant))
        declared = sorted_classes(set(usual.values()), text_order)
    ids = {name_key(name): number for number, name in enumerate(declared)}
    if len(ids) < len(declared):
        raise InputError(
            f"params.yaml: expected each of `classes` once, found {format_list(declared, 100)}. "
            "Names that differ only in case or separators are one class: keep one."
        )
    if unmapped := [spelling for spelling in spellings if name_key(meant[spelling]) not in ids]:
        raise InputError(
            f"Expected the classes {format_list(declared, 12)}, found also {format_list(unmapped, 12)} "
            f"(as in {format_list(labels.index[labels.isin(unmapped)].unique(), 3)}). Add each to "
            "`classes` or the source's `class_map` in params.yaml, or give it a row `alias,class` "
            "in the curated aliases.csv."
        )
    id_of = {spelling: ids[name_key(meant[spelling])] for spelling in spellings}
    others: list[list[str]] = [[] for _ in declared]
    for spelling, number in id_of.items():
        if spelling != declared[number]:
            others[number].append(spelling)
    table = pd.DataFrame(
        {
            "class_id": range(len(declared)),
            "canonical_name": list(declared),
            "aliases": [";".join(names) for names in others],
            "parent": "",
        }
    )
    return labels.map({**id_of, "": NO_CLASS}), table


def absent_classes(samples: pd.DataFrame) -> dict[str, list[int]]:
    """For each domain that lacks a class which another has, the ids of those classes."""
    present = samples[samples.class_id != NO_CLASS].groupby("domain_id").class_id.agg(set)
    everywhere = set().union(*present)
    return {domain: sorted(everywhere - ids) for domain, ids in present.items() if everywhere - ids}
