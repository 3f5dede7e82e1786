"""All links of a dataset, with what people have declared and decided taken into account."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from foldproof.links.exact import exact_links
from foldproof.links.groups import connected_sets
from foldproof.links.settings import PairVerdict
from foldproof.utils.errors import InputError
lazy from foldproof.links.near import near_links
lazy from foldproof.links.sequences import sequence_links
lazy from foldproof.links.thumbnails import Thumbnails

# Up to this many copies count as one picture in a run; more are probably frames themselves.
_FEW_COPIES = 3
# Neighbours in a run with at least this score are too alike to be from different videos.
_SURELY_ONE_VIDEO = 0.9


class Search(NamedTuple):
    """`near` takes distinct samples, and the pairs of hashes that it must not link."""

    near: Callable[[pd.DataFrame, Collection[tuple[str, str]]], pd.DataFrame]
    sequences: Callable[[pd.DataFrame], pd.DataFrame] | None = None


class Discovered(NamedTuple):
    """`contradictions` are pairs that look joined, though declared to be in different groups."""

    links: pd.DataFrame
    contradictions: list[list[str]]


def search_images(thumbnails: Thumbnails) -> Search:
    return Search(
        lambda images, rejected: near_links(images, thumbnails, rejected),
        lambda images: sequence_links(images, thumbnails),
    )


def discover_links(
    readable: pd.DataFrame,
    search: Search,
    wanted: Mapping[str, bool],
    verdicts: Sequence[PairVerdict],
) -> Discovered:
    by_id, same = readable.set_index("sample_id"), "likeness" if "likeness" in readable else "sha"
    verdicts = [v for v in verdicts if v.a in by_id.index and v.b in by_id.index]
    rejected = {(by_id.sha[v.a], by_id.sha[v.b]): v for v in verdicts if not v.same}
    for verdict in (v for v in rejected.values() if by_id[same][v.a] == by_id[same][v.b]):
        raise InputError(
            f"pairs.csv: expected {verdict.a} and {verdict.b} to differ, found the same bytes in "
            "both. Remove that row; exclusions.csv can leave one of them out."
        )

    found = [exact_links(readable, same)]
    if confirmed := [(*sorted((v.a, v.b)), "near", 1.0) for v in verdicts if v.same]:
        found.append(pd.DataFrame(confirmed, columns=found[0].columns))
    if wanted.get("near") and len(distinct := readable.drop_duplicates(same)) > 1:
        found.append(search.near(distinct, rejected))
    copies = pd.concat(found).drop_duplicates(["a", "b"])

    runs = copies[:0]
    if wanted.get("sequences") and search.sequences:
        picture = pd.Series(connected_sets(by_id.index, copies), index=readable.index)
        is_extra = picture.duplicated() & (picture.map(picture.value_counts()) <= _FEW_COPIES)
        sources = readable[~is_extra].groupby("source")
        runs = pd.concat([runs, *(search.sequences(images) for _, images in sources)])
        ends = zip(by_id.sha[runs.a], by_id.sha[runs.b], strict=True)
        runs = runs.loc[[(a, b) not in rejected and (b, a) not in rejected for a, b in ends]]

    links = pd.concat([copies, runs], ignore_index=True).sort_values(["kind", "a", "b"])
    first, second = (links[end].map(by_id.declared_group) for end in "ab")
    declared, in_run = (first != "") & (second != ""), links.kind == "sequence"
    contradicts = declared & (first != second) & (~in_run | (links.score >= _SURELY_ONE_VIDEO))
    return Discovered(
        links[~(declared & in_run)].reset_index(drop=True),
        links.loc[contradicts, ["a", "b"]].to_numpy().tolist(),
    )
