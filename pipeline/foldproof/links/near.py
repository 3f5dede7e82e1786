"""Link near-copies of images: find candidates and verify them, until the clusters stop growing."""

from collections.abc import Collection
from functools import partial

import numpy as np
import pandas as pd

from foldproof.links.candidates import CandidateSearch, pair_keys
from foldproof.links.compare import VERDICT_VERSION, CandidatePair, PairComparer
from foldproof.links.descriptors import DESCRIPTOR_SIDE, turn_warp
from foldproof.links.groups import chain_sizes, components
from foldproof.links.screen import SCREEN_SIDE
from foldproof.links.table import aligned_links
from foldproof.links.thumbnails import Thumbnails, resize_square
from foldproof.links.verify import Match
from foldproof.links.warps import from_corner
from foldproof.utils.hashing import hash_value

# Raise this whenever equal images would give other candidates: it is part of the store's keys.
_SEARCH_VERSION = 1
_FIRST_ROUND_NEIGHBOURS = 4
_LATER_ROUND_NEIGHBOURS = 12
_MAX_ROUNDS = 8
# Many copies fill each other's search results, which hides the rest of their cluster. So a
# cluster of this size that has grown is searched again, by a few representatives.
_MIN_CROWDED_SIZE = 3
_N_REPRESENTATIVES = 6
# The most pictures that doubtful matches may join.
_MAX_CHAIN_SIZE = 8


def near_links(
    images: pd.DataFrame, thumbnails: Thumbnails, rejected: Collection[tuple[str, str]]
) -> pd.DataFrame:
    """Return the `near` links among `images`, whose hashes differ.

    `rejected` holds pairs of hashes that must not be linked. The result is kept in the store.
    """
    table = thumbnails.derived_table("links", [_SEARCH_VERSION, VERDICT_VERSION])
    key = hash_value([images.sha.tolist(), sorted(rejected)])
    if (stored := next(table.get([key]))) is None:
        stored = _search(images, thumbnails, rejected).astype(np.float64).tobytes()
        table.put([(key, stored)])
    rows = np.frombuffer(stored).reshape(-1, 12)
    pairs, scores, transforms = rows[:, :2].astype(int), rows[:, 2], rows[:, 3:].reshape(-1, 3, 3)
    ids = images.sample_id.to_numpy()
    return aligned_links(ids, pairs, scores, transforms).assign(kind="near")


def _search(
    images: pd.DataFrame, thumbnails: Thumbnails, rejected: Collection[tuple[str, str]]
) -> np.ndarray:
    """Return [links, 12]: the positions of two images, their score and their transform."""
    shas = images.sha.to_numpy()
    native_sides = images[["width", "height"]].max(axis=1).to_numpy()
    descriptor_images, screen_images = _load_resized(thumbnails, shas, DESCRIPTOR_SIDE, SCREEN_SIDE)
    search = CandidateSearch(descriptor_images)
    comparer = PairComparer(thumbnails, dict(zip(shas, screen_images, strict=True)))

    # Rejected pairs count as tried, so they are never proposed.
    positions_of = pd.Index(images.sha).get_indexer
    tried_keys = pair_keys(
        positions_of([a for a, _ in rejected]), positions_of([b for _, b in rejected])
    )
    clusters = np.arange(len(images))
    queries = np.arange(len(images))
    matched = []
    for round_number in range(_MAX_ROUNDS):
        n_neighbours = _LATER_ROUND_NEIGHBOURS if round_number else _FIRST_ROUND_NEIGHBOURS
        is_eligible = partial(_is_undecided, clusters, pd.Index(tried_keys).unique())
        pairs = search.find_pairs(queries, n_neighbours, is_eligible)
        tried_keys = np.concatenate([tried_keys, pairs.key])
        new_matches = _keep_matches(pairs, comparer, shas, native_sides)
        matched.append(new_matches)

        links = _drop_long_chains(pd.concat(matched), len(images))
        clusters = components(len(images), links.a, links.b)
        representatives, queries = _choose_representatives(clusters, new_matches.a.to_numpy())
        if not len(queries):
            break
        search.restrict(representatives)
    transforms = from_corner(np.array(links.warp.tolist()).reshape(-1, 3, 3))
    return np.hstack([links[["b", "a", "score"]].to_numpy(), transforms.reshape(-1, 9)])


def _load_resized(thumbnails: Thumbnails, shas: np.ndarray, *sides: int) -> list[np.ndarray]:
    """Return a stack of the grey thumbnails for each of `sides`, reading them only once."""
    stacks = [np.empty((len(shas), side, side), dtype=np.uint8) for side in sides]
    for position, thumbnail in enumerate(thumbnails.get(shas)):
        for stack, side in zip(stacks, sides, strict=True):
            stack[position] = resize_square(thumbnail.grey, side)
    return stacks


def _is_undecided(clusters: np.ndarray, tried_keys: pd.Index, pairs: pd.DataFrame) -> np.ndarray:
    """Return whether each pair spans two clusters and has not been compared yet."""
    return (clusters[pairs.a] != clusters[pairs.b]) & (tried_keys.get_indexer(pairs.key) < 0)


def _keep_matches(
    pairs: pd.DataFrame, comparer: PairComparer, shas: np.ndarray, native_sides: np.ndarray
) -> pd.DataFrame:
    """Return the candidate pairs that are near-copies.

    They gain the columns `score`, `doubtful` and `warp`, which maps image `b` into `a`.
    """
    smaller_sides = np.minimum(native_sides[pairs.a], native_sides[pairs.b])
    fields = (shas[pairs.a], shas[pairs.b], pairs.view, pairs.turn, smaller_sides)
    candidates = list(map(CandidatePair, *(field.tolist() for field in fields), strict=True))
    matches = pd.DataFrame(comparer.compare(candidates), pairs.index, Match._fields)
    pairs = pairs.join(matches.astype({"score": float, "doubtful": bool})).query("score > 0")
    warps = [
        np.reshape([*warp, 0, 0, 1], (3, 3)) @ turn_warp(turn)
        for warp, turn in zip(pairs.warp, pairs.turn, strict=True)
    ]
    return pairs.assign(warp=warps)


def _drop_long_chains(links: pd.DataFrame, n_images: int) -> pd.DataFrame:
    """Drop doubtful links that join many pictures: such simple shapes are a style, not copies."""
    certain, doubtful = links[~links.doubtful], links[links.doubtful]
    picture_of_image = components(n_images, certain.a, certain.b)
    is_short = chain_sizes(picture_of_image, doubtful.a, doubtful.b) <= _MAX_CHAIN_SIZE
    return pd.concat([certain, doubtful[is_short]])


def _choose_representatives(
    clusters: np.ndarray, newly_linked: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a few members of every cluster, and those of them whose crowded cluster just grew."""
    sizes = np.bincount(clusters)[clusters]
    rank_in_cluster = pd.Series(clusters).groupby(clusters).cumcount().to_numpy()
    strides = (sizes + _N_REPRESENTATIVES - 1) // _N_REPRESENTATIVES
    is_representative = rank_in_cluster % strides == 0
    has_grown = (sizes >= _MIN_CROWDED_SIZE) & np.isin(clusters, clusters[newly_linked])
    return np.flatnonzero(is_representative), np.flatnonzero(is_representative & has_grown)
