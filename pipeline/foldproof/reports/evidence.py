"""Choose the samples that a report shows: the pairs that prove a leak, and the largest sets."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldproof.links.table import parse_moments
from foldproof.reports.alignment import Point, align
from foldproof.reports.summary import set_sizes
from foldproof.splits.checks.findings import Finding
from foldproof.splits.checks.tables import place_samples
from foldproof.splits.model import Fold

_MAX_PAIRS = 12
_MAX_SETS = 8
_MAX_EXAMPLES_PER_SET = 7
# For each leak: the column that names the set which crosses the parts, and the kind of link that
# joins such a set. Declared groups have no links.
_LEAK_CAUSES = {
    "copy-across-parts": ("exact_set", "exact"),
    "near-copy-across-parts": ("copy_set", "near"),
    "overlap-across-parts": ("overlap_set", "overlap"),
    "view-across-parts": ("view_set", "view"),
    "sequence-across-parts": ("run", "sequence"),
    "group-across-parts": ("group", ""),
}


class LeakingPair(NamedTuple):
    """Two samples in different parts, and the reason why they belong in one."""

    a: str
    a_part: str
    b: str
    b_part: str
    reason: str
    # The region that two aligned pictures share, unless it is the whole of both.
    a_outline: Sequence[Point] = ()
    b_outline: Sequence[Point] = ()
    # For videos, the milliseconds at which each shows what they share.
    a_moment: int | None = None
    b_moment: int | None = None


class SetExamples(NamedTuple):
    """The size of a set of copies or a run of frames, and a few of its members."""

    size: int
    ids: list[str]


def leaking_pairs(
    finding: Finding, samples: pd.DataFrame, links: pd.DataFrame, folds: Mapping[str, Fold]
) -> list[LeakingPair]:
    """Return one pair for each set that crosses the parts of the first fold with this finding.

    Pairs that reach the test part come first. `samples` comes from `with_connected_sets`.
    """
    if finding.code not in _LEAK_CAUSES:
        return []
    set_column, link_kind = _LEAK_CAUSES[finding.code]
    fold_name = (finding.folds or list(folds))[0]
    placed = (
        place_samples(samples.loc[finding.samples], folds[fold_name])
        .astype({"part": str})
        .drop_duplicates("sample_id", keep="last")
        .set_index("sample_id", drop=False)
    )

    # A direct link is the best proof. Failing that, any two members from different parts will do.
    one_per_part = placed.drop_duplicates([set_column, "part"])
    first_members = one_per_part.groupby(set_column).sample_id.transform("first")
    member_pairs = pd.DataFrame({"a": first_members, "b": one_per_part.sample_id})
    pairs = pd.concat([links[links.kind == link_kind], member_pairs], ignore_index=True)
    pairs = pairs.assign(a_part=pairs.a.map(placed.part), b_part=pairs.b.map(placed.part))
    pairs = pairs.dropna(subset=["a_part", "b_part"]).query("a_part != b_part")
    pairs = pairs.assign(
        reaches_test=(pairs.a_part == "test") | (pairs.b_part == "test"),
        set_name=pairs.a.map(placed[set_column]),
    )
    pairs = pairs.sort_values(["reaches_test", "score"], ascending=False, kind="stable")

    chosen = []
    for pair in pairs.drop_duplicates("set_name")[:_MAX_PAIRS].itertuples():
        alignment, moments = None, parse_moments("")
        if pair.kind == link_kind:
            alignment, moments = align(pair.transform), parse_moments(pair.transform)
            reason = f"{link_kind}, score {pair.score:.2f}"
        else:
            reason = f"one group {placed.declared_group[pair.a]}".strip()
        outlines = (alignment.outline_a, alignment.outline_b) if alignment else ((), ())
        if moments[0] is not None:
            reason += f", at {moments[0] / 1000:.1f} s and {moments[1] / 1000:.1f} s"
        sides = (pair.a, pair.a_part, pair.b, pair.b_part)
        chosen.append(LeakingPair(*sides, reason, *outlines, *moments))
    return chosen


def largest_sets(samples: pd.DataFrame, column: str) -> list[SetExamples]:
    """Return examples from each of the largest sets that `column` names."""
    sets = []
    for name, size in set_sizes(samples[column])[:_MAX_SETS].items():
        members = samples.index[samples[column] == name]
        sets.append(SetExamples(size, evenly_spaced(members, _MAX_EXAMPLES_PER_SET)))
    return sets


def evenly_spaced(ids: pd.Index, limit: int) -> list[str]:
    """Return at most `limit` of the ids, evenly spaced from the first to the last."""
    positions = np.linspace(0, len(ids) - 1, min(limit, len(ids))).astype(int)
    return ids[positions].tolist()
