"""Find all links of a dataset, respecting the groups and the verdicts that users have given."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from foldproof.links.exact import exact_links
from foldproof.links.groups import connected_sets
from foldproof.links.settings import PairVerdict
from foldproof.links.table import COPY_KINDS, LINK_COLUMNS
from foldproof.utils.errors import InputError
lazy from foldproof.links.near import near_links
lazy from foldproof.links.related import related_links
lazy from foldproof.links.sequences import sequence_links
lazy from foldproof.links.thumbnails import Thumbnails

# Up to this many copies count as one frame of a video; more are probably frames themselves.
_MAX_COPIES_OF_A_FRAME = 3
# Consecutive frames with at least this score are too alike to be from different videos.
_SAME_VIDEO_SCORE = 0.9
# Less certain views, like sequences, give way to the groups that users have declared.
_CERTAIN_VIEW_SCORE = 0.9

type Rejected = Collection[tuple[str, str]]
type RelatedSearch = Callable[
    [pd.DataFrame, pd.DataFrame, Rejected, Mapping[str, bool]], pd.DataFrame
]


class LinkSearches(NamedTuple):
    """The functions that find one modality's links.

    `near` takes distinct samples, and the pairs of hashes that it must not link. `sequences`
    takes the samples of one source, and is None for a modality without frames. `related` runs
    last. It takes distinct samples, the links known among them, the rejected pairs, and which
    searches are wanted.
    """

    near: Callable[[pd.DataFrame, Rejected], pd.DataFrame]
    sequences: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    related: RelatedSearch | None = None


class DiscoveredLinks(NamedTuple):
    """A dataset's links, and the pairs of ids that look joined but are in two declared groups."""

    links: pd.DataFrame
    contradictions: list[list[str]]


def image_link_searches(thumbnails: Thumbnails) -> LinkSearches:
    """Return the searches for near-copies, video frames, overlaps and views among images."""
    return LinkSearches(
        near=lambda images, rejected: near_links(images, thumbnails, rejected),
        sequences=lambda images: sequence_links(images, thumbnails),
        related=lambda images, known, rejected, wanted: related_links(
            images, known, thumbnails, rejected, wanted
        ),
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

    distinct = readable.drop_duplicates(content_column)
    exact = exact_links(readable, content_column)
    links = exact
    if wanted.get("near") and len(distinct) > 1:
        links = pd.concat([links, search.near(distinct, rejected)])
    same_pairs = [(*sorted((pair.a, pair.b)), "near", 1.0) for pair in verdicts if pair.same]
    confirmed = pd.DataFrame(same_pairs, columns=exact.columns).astype(exact.dtypes)

    if wanted.get("sequences") and search.sequences:
        sources = _drop_extra_copies(readable, pd.concat([links, confirmed])).groupby("source")
        links = pd.concat([links, *(search.sequences(images) for _, images in sources)])
    links = _drop_rejected(links, by_id.sha, rejected)
    if search.related and any(wanted.values()) and len(distinct) > 1:
        known = _apply_declared_groups(links, by_id.declared_group).links
        first_ids = by_id.index.to_series().groupby(by_id[content_column]).transform("first")
        known = known.assign(a=known.a.map(first_ids), b=known.b.map(first_ids))
        related = search.related(distinct, known, rejected, wanted)
        related = _drop_rejected(related, by_id.sha, rejected).drop_duplicates(["a", "b"])
        links = pd.concat([links, related])

    # These come last, so that a confirmed pair which a search finds keeps its kind and transform.
    links = pd.concat([links, confirmed], ignore_index=True)
    links = links[~links.assign(is_run=links.kind == "sequence").duplicated(["a", "b", "is_run"])]
    links = links.reindex(columns=LINK_COLUMNS).astype({"transform": "str"})
    links = links.fillna({"transform": ""}).sort_values(["kind", "a", "b"])
    return _apply_declared_groups(links, by_id.declared_group)


def _drop_rejected(links: pd.DataFrame, shas: pd.Series, rejected: Rejected) -> pd.DataFrame:
    sha_pairs = zip(shas[links.a], shas[links.b], strict=True)
    return links.loc[[(a, b) not in rejected and (b, a) not in rejected for a, b in sha_pairs]]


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
    """Drop the links that declared groups overrule or make needless, and list contradictions."""
    group_a = links.a.map(declared_group)
    group_b = links.b.map(declared_group)
    both_declared = (group_a != "") & (group_b != "")
    is_sequence = links.kind == "sequence"
    is_faint_view = (links.kind == "view") & (links.score < _CERTAIN_VIEW_SCORE)
    is_needless = ~links.kind.isin(COPY_KINDS) & (group_a == group_b)
    is_dropped = both_declared & (is_sequence | is_faint_view | is_needless)
    is_certain = ~is_faint_view & (~is_sequence | (links.score >= _SAME_VIDEO_SCORE))
    contradicts = both_declared & (group_a != group_b) & is_certain
    return DiscoveredLinks(
        links=links[~is_dropped].reset_index(drop=True),
        contradictions=links.loc[contradicts, ["a", "b"]].to_numpy().tolist(),
    )
