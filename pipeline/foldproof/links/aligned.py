"""Search for pairs of images that align by their keypoints: let them vote, and align the best."""

from collections.abc import Collection, Sequence
from functools import partial
from itertools import chain, starmap

import numpy as np
import pandas as pd

from foldproof.links.alignment import ALIGNMENT_VERSION, Alignment, Picture, align_pair
from foldproof.links.candidates import pair_keys
from foldproof.links.groups import join_sets
from foldproof.links.judge import is_certain
from foldproof.links.thumbnails import Thumbnails
from foldproof.links.votes import count_votes
from foldproof.utils.hashing import hash_value
from foldproof.utils.parallel import map_loaded

# Raise this whenever equal images would give other candidates: it is part of the store's keys.
_SEARCH_VERSION = 2
# Many copies would fill each other's search results, so only a few of each set take part.
_MAX_COPIES_SEARCHED = 3
_MAX_ROUNDS = 6
# An image proposes no more pairs once this many of its pairs have failed.
_MAX_FAILURES = 3
# A thorough search is worth its time in a small dataset, or in a larger one with so many known
# copies that it is likely to hold fainter links too.
_MAX_SMALL_SIZE = 5000
_MAX_LEAKY_SIZE = 50_000
_LEAKY_SHARE = 0.03
# A quick search leaves out the pairs with fewer votes, which are nearly all chance.
_MIN_STRONG_VOTES = 4
_CHUNK_SIZE = 64
_WARP_COLUMNS = [f"warp_{term}" for term in range(9)]
_MEASURES = [*Alignment._fields[:-1], *_WARP_COLUMNS]


def find_alignments(
    images: pd.DataFrame, thumbnails: Thumbnails, rejected: Collection[tuple[str, str]]
) -> pd.DataFrame:
    """Return a row for each pair that was aligned, whether well or badly.

    `images` have different hashes. Their columns `copy_set` and `joined` number the sets of known
    copies, and the sets that are known to belong together, within which no pair is tried. The rows
    have the positions `a` and `b`, and the fields of an `Alignment`. They are kept in the store.
    """
    table = thumbnails.derived_table("aligned", [_SEARCH_VERSION, ALIGNMENT_VERSION])
    known = [images[column].tolist() for column in ("sha", "copy_set", "joined")]
    key = hash_value([*known, sorted(rejected)])
    if (stored := next(table.get([key]))) is None:
        pairs = _search(images, thumbnails, rejected)
        stored = pairs[["a", "b", *_MEASURES]].to_numpy(np.float64).tobytes()
        table.put([(key, stored)])
    columns = ["a", "b", *_MEASURES]
    pairs = pd.DataFrame(np.frombuffer(stored).reshape(-1, len(columns)), columns=columns)
    warps = list(pairs[_WARP_COLUMNS].to_numpy().reshape(-1, 3, 3))
    return pairs.drop(columns=_WARP_COLUMNS).astype({"a": int, "b": int}).assign(warp=warps)


def _search(
    images: pd.DataFrame, thumbnails: Thumbnails, rejected: Collection[tuple[str, str]]
) -> pd.DataFrame:
    candidates = _find_candidates(images, thumbnails)
    positions_of = pd.Index(images.sha).get_indexer
    rejected_keys = pair_keys(*(positions_of([pair[side] for pair in rejected]) for side in (0, 1)))
    candidates = candidates[~candidates.index.isin(rejected_keys)]

    joined = images.joined.to_numpy()
    tried = _align(candidates[:0], images, thumbnails)
    for _ in range(_MAX_ROUNDS):
        linked = tried[is_certain(tried)]
        sets = join_sets(joined, linked.a, linked.b)
        is_open = (sets[candidates.a] != sets[candidates.b]) & ~candidates.index.isin(tried.index)
        failed = tried.drop(linked.index)
        n_failures = np.bincount([*failed.a, *failed.b], minlength=len(images))
        proposed = _best_of_each_image(candidates[is_open], n_failures < _MAX_FAILURES)
        if proposed.empty:
            break
        tried = pd.concat([tried, _align(proposed, images, thumbnails)])
    return tried[tried.score > 0]


def _find_candidates(images: pd.DataFrame, thumbnails: Thumbnails) -> pd.DataFrame:
    """Return the pairs `a`, `b` that have `votes`, best first, indexed by `pair_keys`."""
    by_set = images.groupby("copy_set")
    strides = np.ceil(by_set.sha.transform("size") / _MAX_COPIES_SEARCHED)
    searched = np.flatnonzero(by_set.cumcount() % strides == 0)
    shas = images.sha.to_numpy()[searched]
    is_leaky = by_set.ngroups < (1 - _LEAKY_SHARE) * len(images)
    is_thorough = len(shas) <= (_MAX_LEAKY_SIZE if is_leaky else _MAX_SMALL_SIZE)
    votes = count_votes((thumbnail.keypoints for thumbnail in thumbnails.get(shas)), is_thorough)
    if not is_thorough:
        votes = votes[votes.votes >= _MIN_STRONG_VOTES]
    a, b = searched[votes.a], searched[votes.b]
    pairs = votes.assign(a=a, b=b).set_axis(pair_keys(a, b))
    return pairs.sort_values("votes", ascending=False, kind="stable")


def _best_of_each_image(pairs: pd.DataFrame, may_propose: np.ndarray) -> pd.DataFrame:
    """Keep the first pair of each image that may propose one."""
    ends = pairs[["a", "b"]].to_numpy()
    is_first = ~pd.Index(ends.ravel()).duplicated().reshape(-1, 2)
    return pairs[(is_first & may_propose[ends]).any(axis=1)]


def _align(pairs: pd.DataFrame, images: pd.DataFrame, thumbnails: Thumbnails) -> pd.DataFrame:
    """Return `pairs` with their `_MEASURES`, from the store where it has them."""
    table = thumbnails.derived_table("alignments", ALIGNMENT_VERSION)
    shas = images.sha.to_numpy()
    ends = pairs[["a", "b"]].to_numpy()
    keys = [" ".join(pair) for pair in shas[ends]]
    stored = list(table.get(keys))
    missing = [position for position, value in enumerate(stored) if value is None]
    load = partial(_load_pictures, thumbnails, shas, images[["width", "height"]].to_numpy())
    chunks = map_loaded(_align_chunk, load, ends[missing].tolist(), "Aligning pairs", _CHUNK_SIZE)
    computed = {
        keys[position]: np.hstack(alignment, dtype=np.float64).tobytes()
        for position, alignment in zip(missing, chain.from_iterable(chunks), strict=True)
    }
    table.put(sorted(computed.items()))
    data = b"".join(value or computed[key] for key, value in zip(keys, stored, strict=True))
    measures = np.frombuffer(data).reshape(-1, len(_MEASURES))
    return pairs.join(pd.DataFrame(measures, pairs.index, _MEASURES))


def _load_pictures(
    thumbnails: Thumbnails, shas: np.ndarray, sizes: np.ndarray, pairs: Sequence[list[int]]
) -> list[tuple[Picture, Picture]]:
    positions = np.ravel(pairs)
    pictures = [
        Picture(thumbnail.grey, thumbnail.keypoints, (width, height))
        for thumbnail, (width, height) in zip(
            thumbnails.get(shas[positions]), sizes[positions].tolist(), strict=True
        )
    ]
    return list(zip(pictures[::2], pictures[1::2], strict=True))


def _align_chunk(pairs: list[tuple[Picture, Picture]]) -> list[Alignment]:
    return list(starmap(align_pair, pairs))
