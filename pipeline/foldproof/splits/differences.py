"""Describe how the inputs of a split have changed, in one phrase for each difference."""

from collections.abc import Mapping
from typing import Any

from foldproof.data.names import id_key
from foldproof.splits.model import SAMPLE_FIELDS
from foldproof.utils.text import format_count, format_list


def parameter_differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """Describe the changed keys of `split`. If the protocol has changed, mention only that."""
    if before["protocol"] != after["protocol"]:
        before = {"protocol": before["protocol"]}
        after = {"protocol": after["protocol"]}
    return [f"split.{change}" for change in changes(before, after)]


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """Describe each key whose value differs between two mappings."""
    return [
        f"{key} was {before.get(key)}, and is now {after.get(key)}"
        for key in {**before, **after}
        if before.get(key) != after.get(key)
    ]


def input_differences(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """Describe the list files that have changed, given the hash of each by name."""
    changed = [name for name in before if name in after and before[name] != after[name]]
    return [f"{name} now lists other samples" for name in changed]


def sample_differences(
    before: Mapping[str, list[str]], after: Mapping[str, list[str]]
) -> list[str]:
    """Describe the samples that were added, removed or edited, given two `Split.samples`."""
    if before == after:
        return []
    samples_by_change = {
        "added": [id_ for id_ in after if id_ not in before],
        "removed": [id_ for id_ in before if id_ not in after],
    }
    edited = [id_ for id_ in before if id_ in after and before[id_] != after[id_]]
    for column, field in enumerate(SAMPLE_FIELDS):
        samples_by_change[f"with another {field}"] = [
            f"{id_} ({before[id_][column] or 'none'} -> {after[id_][column] or 'none'})"
            for id_ in edited
            if before[id_][column] != after[id_][column]
            # A split that was frozen with two spellings of one id still has the same inputs.
            and not (
                field == "declared group"
                and id_key(before[id_][column]) == id_key(after[id_][column])
            )
        ]
    return [
        f"{format_count(len(samples), 'sample')} {change}: {format_list(samples, 3)}"
        for change, samples in samples_by_change.items()
        if samples
    ]
