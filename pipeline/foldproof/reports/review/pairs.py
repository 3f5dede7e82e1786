"""List the pairs to review, in the order in which they need a person's eye."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from foldproof.data.manifest.tables import Manifest
from foldproof.links.groups import connected_sets
from foldproof.links.table import parse_moments
from foldproof.reports.alignment import Alignment, align
from foldproof.splits.model import Fold

# The kind of a pair that has a verdict and no link, as one that was called different has.
_UNLINKED = "unlinked"


class ReviewPair(NamedTuple):
    """Two samples, with all that is known about them as a pair."""

    a: str
    b: str
    # The kinds of link between them. Two frames of a video may also be near-copies.
    kinds: list[str]
    # The highest score of those links, or None without a link.
    score: float | None
    crosses_parts: bool
    is_exact: bool
    # What pairs.csv says: "same", "different" or "".
    verdict: str
    alignment: Alignment | None
    # For videos, the milliseconds at which each shows what they share.
    moments: tuple[int, int] | tuple[None, None] = (None, None)


class _Link(NamedTuple):
    a: str
    b: str
    kind: str
    score: float | None = None
    transform: str = ""


def parts_by_sample(fold: Fold | None) -> dict[str, list[str]]:
    """Return the parts that list each sample. A broken split lists some in several."""
    parts = defaultdict(list)
    for part, ids in fold.parts.items() if fold else ():
        for sample_id in set(ids):
            parts[sample_id].append(part)
    return dict(parts)


def list_pairs(manifest: Manifest, parts: Mapping[str, Sequence[str]]) -> list[ReviewPair]:
    """Return each pair that has a link or a verdict, once.

    Pairs that cross the parts come first, and among them the least certain.
    """
    links_by_pair = defaultdict(list)
    table = manifest.links[list(_Link._fields)]
    for link in map(_Link._make, table.itertuples(index=False)):
        links_by_pair[frozenset((link.a, link.b))].append(link)
    verdicts = {}
    for a, b, same in manifest.info.verdicts:
        verdicts[frozenset((a, b))] = "same" if same else "different"
        links_by_pair.setdefault(frozenset((a, b)), [_Link(a, b, _UNLINKED)])

    # Exact links form stars, so two exact copies may be joined by a link of another kind.
    ids = manifest.by_id.index
    exact_set = dict(zip(ids, connected_sets(ids, table[table.kind == "exact"]), strict=True))

    pairs = []
    for key, links in links_by_pair.items():
        # A transform has a direction, so its link decides which sample is `a`.
        a, b, _, _, transform = next((link for link in links if link.transform), links[0])
        parts_a, parts_b = parts.get(a, ()), parts.get(b, ())
        pair = ReviewPair(
            a,
            b,
            kinds=sorted({link.kind for link in links}),
            score=max((link.score for link in links if link.score is not None), default=None),
            crosses_parts=any(part_a != part_b for part_a in parts_a for part_b in parts_b),
            is_exact=exact_set[a] == exact_set[b],
            verdict=verdicts.get(key, ""),
            alignment=align(transform),
            moments=parse_moments(transform),
        )
        pairs.append(pair)
    return sorted(pairs, key=_review_order)


def _review_order(pair: ReviewPair) -> tuple[bool, bool, float, str, str]:
    is_settled = pair.is_exact or bool(pair.verdict)
    return not pair.crosses_parts, is_settled, pair.score or 0, pair.a, pair.b
