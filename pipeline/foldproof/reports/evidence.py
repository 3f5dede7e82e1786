"""Choosing what to show: the pairs that prove a leak, and the largest groups."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldproof.reports.summary import set_sizes
from foldproof.splits.checks.findings import Finding
from foldproof.splits.checks.leaks import place
from foldproof.splits.model import Fold

MOST_PAIRS = 12
_MOST_GROUPS, _MOST_MEMBERS = 8, 7
# For each leak: the column whose value crosses the parts, and the kind of link behind it.
_CROSSING = {
    "copy-across-parts": ("original", "exact"),
    "near-copy-across-parts": ("picture", "near"),
    "sequence-across-parts": ("run", "sequence"),
    "group-across-parts": ("group", ""),
}


class Pair(NamedTuple):
    a: str
    a_note: str
    b: str
    b_note: str
    why: str


class Strip(NamedTuple):
    size: int
    ids: list[str]


def leaking_pairs(
    finding: Finding, samples: pd.DataFrame, links: pd.DataFrame, folds: Mapping[str, Fold]
) -> list[Pair]:
    """One pair for each crossing group, those that reach the test part first."""
    if finding.code not in _CROSSING:
        return []
    column, kind = _CROSSING[finding.code]
    placed = place(samples.loc[finding.samples], folds[(finding.folds or list(folds))[0]])
    placed = (
        placed.astype({"part": str})
        .drop_duplicates("sample_id", keep="last")
        .set_index("sample_id", drop=False)
    )
    # A direct link is the best proof; failing that, any two members from different parts.
    sides = placed.drop_duplicates([column, "part"])
    members = {"a": sides.groupby(column).sample_id.transform("first"), "b": sides.sample_id}
    pairs = pd.concat([links[links.kind == kind], pd.DataFrame(members)], ignore_index=True)
    pairs = pairs.assign(first=pairs.a.map(placed.part), second=pairs.b.map(placed.part))
    pairs = pairs.dropna(subset=["first", "second"]).query("first != second")
    pairs = pairs.assign(
        tested=(pairs["first"] == "test") | (pairs.second == "test"),
        key=pairs.a.map(placed[column]),
    ).sort_values(["tested", "score"], ascending=False, kind="stable")
    shown = []
    for pair in pairs.drop_duplicates("key")[:MOST_PAIRS].itertuples():
        declared = placed.declared_group[pair.a]
        why = f"{kind}, score {pair.score:.2f}" if pair.kind == kind else f"one group {declared}"
        shown.append(Pair(pair.a, pair.first, pair.b, pair.second, why.strip()))
    return shown


def largest_sets(samples: pd.DataFrame, column: str) -> list[Strip]:
    """Members spread evenly over each of the largest sets."""
    return [
        Strip(size, spread(samples.index[samples[column] == name], _MOST_MEMBERS))
        for name, size in set_sizes(samples[column])[:_MOST_GROUPS].items()
    ]


def spread(ids: pd.Index, most: int) -> list[str]:
    return ids[np.linspace(0, len(ids) - 1, min(most, len(ids))).astype(int)].tolist()
