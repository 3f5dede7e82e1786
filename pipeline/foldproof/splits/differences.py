"""Saying in words how a split's inputs have changed."""

from collections.abc import Mapping
from typing import Any

from foldproof.splits.model import SAMPLE_FIELDS
from foldproof.utils.text import format_count, format_list


def parameter_differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    if before["protocol"] != now["protocol"]:
        before, now = {"protocol": before["protocol"]}, {"protocol": now["protocol"]}
    return [f"split.{change}" for change in changes(before, now)]


def changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [
        f"{key} was {before.get(key)}, and is now {now.get(key)}"
        for key in {**before, **now}
        if before.get(key) != now.get(key)
    ]


def input_differences(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    changed = [name for name in before if name in now and before[name] != now[name]]
    return [f"{name} now lists other samples" for name in changed]


def sample_differences(before: Mapping[str, list[str]], now: Mapping[str, list[str]]) -> list[str]:
    if before == now:
        return []
    found = {
        "added": [id_ for id_ in now if id_ not in before],
        "removed": [id_ for id_ in before if id_ not in now],
    }
    altered = [id_ for id_ in before if id_ in now and before[id_] != now[id_]]
    for column, name in enumerate(SAMPLE_FIELDS):
        found[f"with another {name}"] = [
            f"{id_} ({before[id_][column] or 'none'} -> {now[id_][column] or 'none'})"
            for id_ in altered
            if before[id_][column] != now[id_][column]
        ]
    return [
        f"{format_count(len(ids), 'sample')} {change}: {format_list(ids, 3)}"
        for change, ids in found.items()
        if ids
    ]
