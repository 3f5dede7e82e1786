"""Find the pairs of images that may be near-copies, without comparing all pairs."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from foldproof.links.descriptors import N_TERMS, N_TURNS, VIEWS, describe_turns, describe_views
from foldproof.links.index import InvertedIndex
from foldproof.utils.parallel import map_chunks

_MIN_SIMILARITY = 0.76
_PAIRS_PER_IMAGE = 3
_CHUNK_SIZE = 1024
# To bound memory, the pairs are thinned out whenever more than this many have piled up.
_MAX_PENDING_PAIRS = 200_000
# With more images than this, building a new index for a subset takes too long.
_MAX_IMAGES_TO_REINDEX = 5000


class CandidateSearch:
    """Proposes similar pairs among grey images [n, side, side], identified by their positions."""

    def __init__(self, images: np.ndarray) -> None:
        self._images = images
        self._build_index(np.arange(len(images)))

    def restrict(self, positions: np.ndarray) -> None:
        """Let later searches find only the images at `positions`."""
        if len(self._images) > _MAX_IMAGES_TO_REINDEX:
            self._index.restrict(np.isin(self._indexed, positions).repeat(N_TURNS))
        elif not np.array_equal(positions, self._indexed):
            self._build_index(positions)

    def find_pairs(
        self,
        queries: np.ndarray,
        n_neighbours: int,
        is_eligible: Callable[[pd.DataFrame], np.ndarray],
    ) -> pd.DataFrame:
        """Return the pairs in which a `view` of image `a` resembles a `turn` of `b`, best first.

        `a` is one of `queries`, and each of its views is looked up with `n_neighbours` results.
        Of the eligible pairs, only the best few of each image are kept, so the work of verifying
        them grows linearly with the number of images.
        """
        search = partial(self._search_chunk, n_neighbours)
        chunks = map_chunks(search, queries.tolist(), "Searching for copies", _CHUNK_SIZE, "here")
        kept = []
        for pairs in chunks:
            kept.append(pairs[is_eligible(pairs)])
            n_pending = sum(map(len, kept[1:]))
            if n_pending > max(len(kept[0]), _MAX_PENDING_PAIRS):
                kept = [_keep_best_per_image(kept)]
        return _keep_best_per_image(kept)

    def _build_index(self, positions: np.ndarray) -> None:
        """Index every turn of the images at `positions`."""
        chunks = map_chunks(
            self._describe_chunk, positions.tolist(), "Describing images", _CHUNK_SIZE, "here"
        )
        descriptors = np.fromiter(chain.from_iterable(chunks), (np.float32, (N_TURNS, N_TERMS)))
        self._indexed = positions.astype(np.int32)
        self._index = InvertedIndex(descriptors.reshape(-1, N_TERMS))

    def _describe_chunk(self, positions: Sequence[int]) -> np.ndarray:
        return describe_turns(self._images[positions])

    def _search_chunk(self, n_neighbours: int, positions: Sequence[int]) -> pd.DataFrame:
        """Look up every view of the images at `positions`, and return a row for each pair."""
        descriptors = describe_views(self._images[positions]).reshape(-1, N_TERMS)
        hits = self._index.search(descriptors, n_neighbours, _MIN_SIMILARITY)
        a = np.array(positions, np.int32)[hits.query // len(VIEWS)]
        b = self._indexed[hits.entry // N_TURNS]
        columns = {
            "a": a,
            "b": b,
            "view": (hits.query % len(VIEWS)).astype(np.uint8),
            "turn": (hits.entry % N_TURNS).astype(np.uint8),
            "similarity": hits.similarity,
            "key": pair_keys(a, b),
        }
        return _keep_best_per_pair(pd.DataFrame(columns)[a != b])


def pair_keys(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Return one integer for each pair of positions, the same for (a, b) as for (b, a)."""
    low, high = np.sort(np.array([a, b], np.int64), axis=0)
    return low << 32 | high


def _keep_best_per_image(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Keep the pairs that are among the best few of either of their images."""
    pairs = _keep_best_per_pair(pd.concat(tables, ignore_index=True))
    images = pd.Series(pairs[["a", "b"]].to_numpy().ravel())
    ranks = images.groupby(images).cumcount().to_numpy().reshape(-1, 2)
    return pairs[ranks.min(axis=1) < _PAIRS_PER_IMAGE]


def _keep_best_per_pair(pairs: pd.DataFrame) -> pd.DataFrame:
    """Sort by falling similarity, and keep only the best view and turn of each pair."""
    order = np.argsort(-pairs.similarity.to_numpy(), kind="stable")
    is_repeat = pd.Index(pairs.key.to_numpy()[order]).duplicated()
    return pairs.take(order[~is_repeat])
