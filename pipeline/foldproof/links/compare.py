"""Verdicts on pairs of images, each reached once and then kept in the store."""

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from foldproof.links.screen import hopeful
from foldproof.links.thumbnails import Thumbnails
from foldproof.links.verify import Match, match
from foldproof.links.views import TURNS, VIEWS, turned
from foldproof.utils.parallel import map_loaded

# Raise this with any change to VIEWS, `hopeful` or `match`: it is part of the store's keys.
VERDICT_VERSION = 1
# The screen drops about one link in a thousand, and with fewer images it saves only a second.
_WORTH_SCREENING = 1000
_STORED = struct.Struct("<d?")


class Pair(NamedTuple):
    """The hashes of two images, and how the second is thought to lie in the first."""

    whole: str
    part: str
    view: int
    turn: int
    native_side: int

    @property
    def key(self) -> str:
        return " ".join(map(str, self))


class _Job(NamedTuple):
    """`pictures` is [pairs, whole and part, side, side], and `numbers` holds the rest of each."""

    pictures: np.ndarray
    numbers: np.ndarray

    @classmethod
    def of(cls, pairs: Sequence[Pair], greys: Callable[[list[str]], Iterable[np.ndarray]]) -> _Job:
        pictures = np.array(list(greys([sha for pair in pairs for sha in (pair.whole, pair.part)])))
        numbers = np.array([(pair.view, pair.turn, pair.native_side) for pair in pairs])
        return cls(pictures.reshape(len(pairs), 2, *pictures.shape[1:]), numbers)

    def laid_out(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Wholes, turned parts and views."""
        (wholes, parts), (views, turns, _) = self.pictures.swapaxes(0, 1).copy(), self.numbers.T
        for turn in range(1, TURNS):
            parts[turns == turn] = turned(parts[turns == turn], turn)
        return wholes, parts, np.array(VIEWS)[views]


class Comparer:
    """Most pairs fall at a screen, whose small pictures stay in memory. Few need thumbnails."""

    def __init__(self, thumbnails: Thumbnails, small: Mapping[str, np.ndarray]) -> None:
        self._thumbnails, self._small = thumbnails, small
        self._screens = len(small) >= _WORTH_SCREENING
        self._shelf = thumbnails.derived("verdicts", [VERDICT_VERSION, self._screens])

    def __call__(self, pairs: Sequence[Pair]) -> list[Match]:
        stored = zip(pairs, self._shelf.get(pair.key for pair in pairs), strict=True)
        verdicts = {pair: Match(*_STORED.unpack(value)) for pair, value in stored if value}
        new = [pair for pair in pairs if pair not in verdicts]
        left = self._hopeful(new) if self._screens else new
        matches = map_loaded(_matches, self._with_thumbnails, left, "Comparing pairs", 64)
        fresh = dict.fromkeys(new, Match())
        fresh.update(zip(left, chain.from_iterable(matches), strict=True))
        self._shelf.put(sorted((pair.key, _STORED.pack(*each)) for pair, each in fresh.items()))
        verdicts |= fresh
        return [verdicts[pair] for pair in pairs]

    def _hopeful(self, pairs: Sequence[Pair]) -> list[Pair]:
        screened = map_loaded(_screened, self._with_small, pairs, "Screening pairs", 256)
        return list(compress(pairs, chain(*screened)))

    def _with_small(self, pairs: Sequence[Pair]) -> _Job:
        return _Job.of(pairs, lambda shas: (self._small[sha] for sha in shas))

    def _with_thumbnails(self, pairs: Sequence[Pair]) -> _Job:
        return _Job.of(pairs, lambda shas: (each.grey for each in self._thumbnails.get(shas)))


def _screened(job: _Job) -> list[bool]:
    return hopeful(*job.laid_out()).tolist()


def _matches(job: _Job) -> list[Match]:
    return list(map(match, *job.laid_out(), job.numbers[:, 2].tolist(), strict=True))
