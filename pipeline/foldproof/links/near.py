"""Near-copies: search for candidates, verify them, and go on until clusters are whole."""

from collections.abc import Collection
from functools import partial

import numpy as np
import pandas as pd

from foldproof.links.candidates import Search, pair_keys
from foldproof.links.compare import VERDICT_VERSION, Comparer, Pair
from foldproof.links.groups import components
from foldproof.links.screen import SCREEN_SIDE
from foldproof.links.thumbnails import Thumbnails, shrunk
from foldproof.links.views import DESCRIPTOR_SIDE
from foldproof.utils.hashing import hash_value

# Raise this whenever equal images would give other candidates: it is part of the store's keys.
_SEARCH_VERSION = 1
_FIRST_DEPTH = 4
_LONGEST_CHAIN = 8
# Many copies fill each other's answers. In later rounds a few of them speak for their cluster.
_CROWD, _SPEAKERS, _LATER_DEPTH, _MOST_ROUNDS = 3, 6, 12, 8


def near_links(
    images: pd.DataFrame, thumbnails: Thumbnails, rejected: Collection[tuple[str, str]]
) -> pd.DataFrame:
    """Links among `images`, whose hashes differ. `rejected` holds pairs of hashes never to link."""
    shelf = thumbnails.derived("links", [_SEARCH_VERSION, VERDICT_VERSION])
    key = hash_value([images.sha.tolist(), sorted(rejected)])
    if (stored := next(shelf.get([key]))) is None:
        stored = _search(images, thumbnails, rejected).astype(np.float64).tobytes()
        shelf.put([(key, stored)])
    links, ids = np.frombuffer(stored).reshape(-1, 3), images.sample_id.to_numpy()
    first, second = np.sort(links[:, :2].astype(int), axis=1).T
    scores = links[:, 2].round(2)
    return pd.DataFrame({"a": ids[first], "b": ids[second], "kind": "near", "score": scores})


def _search(
    images: pd.DataFrame, thumbnails: Thumbnails, rejected: Collection[tuple[str, str]]
) -> np.ndarray:
    """Two positions and a score for each link."""
    shas, hashes = pd.Index(images.sha), images.sha.to_numpy()
    described, screened = _shrunk_to(thumbnails, hashes, DESCRIPTOR_SIDE, SCREEN_SIDE)
    search = Search(described)
    compare = Comparer(thumbnails, dict(zip(hashes, screened, strict=True)))
    sides = images[["width", "height"]].max(axis=1).to_numpy()
    tried = pair_keys(*(shas.get_indexer([pair[end] for pair in rejected]) for end in (0, 1)))
    asking = cluster = np.arange(len(images))
    found = []
    for round_number in range(_MOST_ROUNDS):
        depth = _LATER_DEPTH if round_number else _FIRST_DEPTH
        pairs = search.candidates(
            asking, depth, partial(_is_open, cluster, pd.Index(tried).unique())
        )
        tried = np.concatenate([tried, pairs.key])
        smaller = np.minimum(sides[pairs.a], sides[pairs.b])
        columns = (hashes[pairs.a], hashes[pairs.b], pairs.view, pairs.turn, smaller)
        jobs = list(map(Pair, *(column.tolist() for column in columns), strict=True))
        verdicts = np.array(compare(jobs)).reshape(-1, 2)
        pairs = pairs.assign(score=verdicts[:, 0], doubtful=verdicts[:, 1] > 0)
        found.append(pairs[pairs.score > 0])
        links = _without_chains(pd.concat(found), len(images))
        cluster = components(len(images), links.a, links.b)
        among, asking = _speakers(cluster, found[-1].a.to_numpy())
        if not len(asking):
            break
        search.restrict(among)
    return links[["a", "b", "score"]].to_numpy()


def _shrunk_to(thumbnails: Thumbnails, shas: np.ndarray, *sides: int) -> list[np.ndarray]:
    stacks = [np.empty((len(shas), side, side), dtype=np.uint8) for side in sides]
    for at, thumbnail in enumerate(thumbnails.get(shas)):
        for stack, side in zip(stacks, sides, strict=True):
            stack[at] = shrunk(thumbnail.grey, side)
    return stacks


def _is_open(cluster: np.ndarray, tried: pd.Index, pairs: pd.DataFrame) -> np.ndarray:
    return (cluster[pairs.a] != cluster[pairs.b]) & (tried.get_indexer(pairs.key) < 0)


def _without_chains(links: pd.DataFrame, count: int) -> pd.DataFrame:
    """Where many simple shapes match each other, they are a style and not copies."""
    firm, doubtful = links[~links.doubtful], links[links.doubtful]
    picture = components(count, firm.a, firm.b)
    chain = components(count, picture[doubtful.a], picture[doubtful.b])
    return links[~links.doubtful | (np.bincount(chain)[chain[picture[links.a]]] <= _LONGEST_CHAIN)]


def _speakers(cluster: np.ndarray, newly_linked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A few members of every cluster, and those of them whose crowded cluster has just grown."""
    sizes = np.bincount(cluster)[cluster]
    position = pd.Series(cluster).groupby(cluster).cumcount().to_numpy()
    speaks = position % -(-sizes // _SPEAKERS) == 0
    grown = (sizes >= _CROWD) & np.isin(cluster, cluster[newly_linked])
    return np.flatnonzero(speaks), np.flatnonzero(speaks & grown)
