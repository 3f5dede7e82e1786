"""Find all links of a dataset, respecting the groups and the verdicts that users have given."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from foldproof.links.exact import exact_links
from foldproof.links.groups import connected_sets
from foldproof.links.settings import PairVerdict
from foldproof.links.table import LINK_COLUMNS
from foldproof.utils.errors import InputError
lazy from foldproof.links.near import near_links
lazy from foldproof.links.sequences import sequence_links
lazy from foldproof.links.thumbnails import Thumbnails

# Up to this many copies count as one frame of a video; more are probably frames themselves.
_MAX_COPIES_OF_A_FRAME = 3
# Consecutive frames with at least this score are too alike to be from different videos.
_SAME_VIDEO_SCORE = 0.9


class LinkSearches(NamedTuple):
    """The functions that find one modality's links.

    `near` takes distinct samples, and the pairs of hashes that it must not link. `sequences`
    takes the samples of one source, and is None for a modality without frames.
    """

    near: Callable[[pd.DataFrame, Collection[tuple[str, str]]], pd.DataFrame]
    sequences: Callable[[pd.DataFrame], pd.DataFrame] | None = None


class DiscoveredLinks(NamedTuple):
    """A dataset's links, and the pairs of ids that look joined but are in two declared groups."""

    links: pd.DataFrame
    contradictions: list[list[str]]


def image_link_searches(thumbnails: Thumbnails) -> LinkSearches:
    """Return the searches for near-copies and for video frames among images."""
    return LinkSearches(
        near=lambda images, rejected: near_links(images, thumbnails, rejected),
        sequences=lambda images: sequence_links(images, thumbnails),
    )


def discover_links(
    readable: pd.DataFrame,
    search: LinkSearches,
    wanted: Mapping[str, bool],
    verdicts: Sequence[PairVerdict],
) -> DiscoveredLinks:
    """Link the `readable` samples: exact copies always, `near` and `sequences` if `wanted`."""
    by_id = readable.set_index("sample_id")
    # Some modalities hash their decoded content as `content_key`, which ignores the encoding.
    content_column = "content_key" if "content_key" in readable else "sha"
    verdicts = [pair for pair in verdicts if pair.a in by_id.index and pair.b in by_id.index]
    rejected = {(by_id.sha[pair.a], by_id.sha[pair.b]): pair for pair in verdicts if not pair.same}
    _require_different_content(rejected.values(), by_id[content_column])

    exact = exact_links(readable, content_column)
    tables = [exact]
    if wanted.get("near"):
        distinct = readable.drop_duplicates(content_column)
        if len(distinct) > 1:
            tables.append(search.near(distinct, rejected))
    # These come last, so that a confirmed pair which a search finds keeps its kind and transform.
    if confirmed := [(*sorted((pair.a, pair.b)), "near", 1.0) for pair in verdicts if pair.same]:
        tables.append(pd.DataFrame(confirmed, columns=exact.columns))
    copies = pd.concat(tables).drop_duplicates(["a", "b"])

    sequences = copies[:0]
    if wanted.get("sequences") and search.sequences:
        sources = _drop_extra_copies(readable, copies).groupby("source")
        sequences = pd.concat([sequences, *(search.sequences(images) for _, images in sources)])
        sha_pairs = zip(by_id.sha[sequences.a], by_id.sha[sequences.b], strict=True)
        is_allowed = [(a, b) not in rejected and (b, a) not in rejected for a, b in sha_pairs]
        sequences = sequences.loc[is_allowed]

    links = pd.concat([copies, sequences], ignore_index=True).sort_values(["kind", "a", "b"])
    links = links.reindex(columns=LINK_COLUMNS).astype({"transform": "str"})
    links = links.fillna({"transform": ""})
    return _apply_declared_groups(links, by_id.declared_group)


def _require_different_content(rejected: Collection[PairVerdict], content_hash: pd.Series) -> None:
    """Raise if the user has called two exact copies different."""
    for pair in rejected:
        if content_hash[pair.a] == content_hash[pair.b]:
            raise InputError(
                f"pairs.csv: expected {pair.a} and {pair.b} to differ, found the same bytes in "
                "both. Remove that row; exclusions.csv can leave one of them out."
            )


def _drop_extra_copies(samples: pd.DataFrame, copies: pd.DataFrame) -> pd.DataFrame:
    """Keep only the first sample of each small set of copies."""
    original = pd.Series(connected_sets(pd.Index(samples.sample_id), copies), index=samples.index)
    n_copies = original.map(original.value_counts())
    return samples[~(original.duplicated() & (n_copies <= _MAX_COPIES_OF_A_FRAME))]


def _apply_declared_groups(links: pd.DataFrame, declared_group: pd.Series) -> DiscoveredLinks:
    """Drop sequence links between samples with declared groups, and list the contradictions."""
    group_a = links.a.map(declared_group)
    group_b = links.b.map(declared_group)
    both_declared = (group_a != "") & (group_b != "")
    is_sequence = links.kind == "sequence"
    is_certain = ~is_sequence | (links.score >= _SAME_VIDEO_SCORE)
    contradicts = both_declared & (group_a != group_b) & is_certain
    return DiscoveredLinks(
        links=links[~(both_declared & is_sequence)].reset_index(drop=True),
        contradictions=links.loc[contradicts, ["a", "b"]].to_numpy().tolist(),
    )
