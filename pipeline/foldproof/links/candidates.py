"""Which pairs deserve a closer look: a search in an inverted index, not of all pairs."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from foldproof.links.index import Index
from foldproof.links.views import TERMS, TURNS, VIEWS, describe_turns, describe_views
from foldproof.utils.parallel import map_chunks

_LEAST_SIMILARITY = 0.76
_PAIRS_PER_IMAGE = 3
_CHUNK = 1024
_WORTH_SIFTING = 200_000
# With more images than this, placing the cells anew for those that remain takes too long.
_WORTH_KEEPING = 5000


class Search:
    """Among small grey squares, which are named by their positions."""

    def __init__(self, images: np.ndarray) -> None:
        self._images = images
        self._build(np.arange(len(images)))

    def restrict(self, among: np.ndarray) -> None:
        """From now on, answer with these images alone."""
        if len(self._images) > _WORTH_KEEPING:
            self._index.restrict(np.isin(self._indexed, among).repeat(TURNS))
        elif not np.array_equal(among, self._indexed):
            self._build(among)

    def candidates(
        self, asking: np.ndarray, depth: int, is_open: Callable[[pd.DataFrame], np.ndarray]
    ) -> pd.DataFrame:
        """Pairs in which a `view` of image `a` resembles a `turn` of image `b`, best first.

        `a` comes from `asking`, and each of its views gets `depth` answers. Of the pairs that
        `is_open` accepts, only the best few of each image stay, so the work grows with the images.
        """
        work, kept = partial(self._answers, depth), []
        for pairs in map_chunks(work, asking.tolist(), "Searching for copies", _CHUNK, "here"):
            kept.append(pairs[is_open(pairs)])
            if sum(map(len, kept[1:])) > max(len(kept[0]), _WORTH_SIFTING):
                kept = [_most_promising(kept)]
        return _most_promising(kept)

    def _build(self, among: np.ndarray) -> None:
        chunks = map_chunks(self._turns, among.tolist(), "Describing images", _CHUNK, "here")
        turns = np.fromiter(chain.from_iterable(chunks), (np.float32, (TURNS, TERMS)))
        self._indexed, self._index = among.astype(np.int32), Index(turns.reshape(-1, TERMS))

    def _turns(self, positions: Sequence[int]) -> np.ndarray:
        return describe_turns(self._images[positions])

    def _answers(self, depth: int, positions: Sequence[int]) -> pd.DataFrame:
        views = describe_views(self._images[positions])
        query, entry, similarity = self._index.search(
            views.reshape(-1, TERMS), depth, _LEAST_SIMILARITY
        )
        a, b = np.array(positions, np.int32)[query // len(VIEWS)], self._indexed[entry // TURNS]
        columns = {
            "a": a,
            "b": b,
            "view": (query % len(VIEWS)).astype(np.uint8),
            "turn": (entry % TURNS).astype(np.uint8),
            "similarity": similarity,
            "key": pair_keys(a, b),
        }
        return _best_of_each_pair(pd.DataFrame(columns)[a != b])


def pair_keys(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """One number for a pair of positions, whichever comes first."""
    return np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)


def _most_promising(found: list[pd.DataFrame]) -> pd.DataFrame:
    pairs = _best_of_each_pair(pd.concat(found, ignore_index=True))
    ends = pd.Series(pairs[["a", "b"]].to_numpy().ravel())
    rank = ends.groupby(ends).cumcount().to_numpy().reshape(-1, 2).min(axis=1)
    return pairs[rank < _PAIRS_PER_IMAGE]


def _best_of_each_pair(pairs: pd.DataFrame) -> pd.DataFrame:
    order = np.argsort(-pairs.similarity.to_numpy(), kind="stable")
    return pairs.take(order[~pd.Index(pairs.key.to_numpy()[order]).duplicated()])
