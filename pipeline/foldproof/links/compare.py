"""Screen and verify candidate pairs of images in parallel, and keep each verdict in the store."""

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from foldproof.links.descriptors import N_TURNS, VIEWS, apply_turn
from foldproof.links.screen import screen_pairs
from foldproof.links.thumbnails import Thumbnails
from foldproof.links.verify import Match, verify_pair
from foldproof.utils.parallel import map_loaded

# Raise this with any change to VIEWS, `screen_pairs` or `verify_pair`: it is in the store's keys.
VERDICT_VERSION = 2
# The screen drops about one link in a thousand, and with fewer images it saves only a second.
_MIN_IMAGES_TO_SCREEN = 1000
_SCREEN_CHUNK_SIZE = 256
_VERIFY_CHUNK_SIZE = 64
# The bytes of a `Match` in the store.
_STORED_MATCH = struct.Struct("<d?6d")


class CandidatePair(NamedTuple):
    """Two images by hash: after its `turn`, `part` may show `VIEWS[view]` of `whole`.

    `native_side` is the longer side of the smaller image, in pixels of its file.
    """

    whole: str
    part: str
    view: int
    turn: int
    native_side: int

    @property
    def store_key(self) -> str:
        return " ".join(map(str, self))


class _Batch(NamedTuple):
    """Pairs as they are sent to a worker. `images` is [pairs, whole and part, side, side]."""

    images: np.ndarray
    views: np.ndarray
    turns: np.ndarray
    native_sides: list[int]

    @classmethod
    def load(
        cls, pairs: Sequence[CandidatePair], read_grey: Callable[[list[str]], Iterable[np.ndarray]]
    ) -> _Batch:
        """Gather the images of `pairs` with `read_grey`, which takes their hashes."""
        shas = [sha for pair in pairs for sha in (pair.whole, pair.part)]
        images = np.array(list(read_grey(shas)))
        return cls(
            images=images.reshape(len(pairs), 2, *images.shape[1:]),
            views=np.array([pair.view for pair in pairs]),
            turns=np.array([pair.turn for pair in pairs]),
            native_sides=[pair.native_side for pair in pairs],
        )

    def unpack(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the wholes, the parts after their turns, and the warp of each pair's view."""
        wholes, parts = self.images.swapaxes(0, 1).copy()
        for turn in range(1, N_TURNS):
            has_turn = self.turns == turn
            parts[has_turn] = apply_turn(parts[has_turn], turn)
        return wholes, parts, np.array(VIEWS)[self.views]


class PairComparer:
    """Decides which candidate pairs are near-copies, and computes no verdict twice.

    `screen_images` maps each hash to a small grey image. Most pairs are rejected on these, which
    stay in memory, so few pairs need their thumbnails read from the store.
    """

    def __init__(self, thumbnails: Thumbnails, screen_images: Mapping[str, np.ndarray]) -> None:
        self._thumbnails = thumbnails
        self._screen_images = screen_images
        self._uses_screen = len(screen_images) >= _MIN_IMAGES_TO_SCREEN
        self._verdicts = thumbnails.derived_table("verdicts", [VERDICT_VERSION, self._uses_screen])

    def compare(self, pairs: Sequence[CandidatePair]) -> list[Match]:
        """Return the verdict on each pair, from the store where it has one."""
        stored = self._verdicts.get(pair.store_key for pair in pairs)
        matches = {
            pair: _unpack_match(value) for pair, value in zip(pairs, stored, strict=True) if value
        }
        computed = self._compute([pair for pair in pairs if pair not in matches])
        self._verdicts.put(
            sorted((pair.store_key, _pack_match(match)) for pair, match in computed.items())
        )
        matches |= computed
        return [matches[pair] for pair in pairs]

    def _compute(self, pairs: Sequence[CandidatePair]) -> dict[CandidatePair, Match]:
        """Verify the pairs that pass the screen; the others are no match."""
        passed = self._screen(pairs) if self._uses_screen else pairs
        verified = map_loaded(
            _verify_batch, self._load_thumbnails, passed, "Comparing pairs", _VERIFY_CHUNK_SIZE
        )
        matches = dict.fromkeys(pairs, Match())
        matches.update(zip(passed, chain.from_iterable(verified), strict=True))
        return matches

    def _screen(self, pairs: Sequence[CandidatePair]) -> list[CandidatePair]:
        passes = map_loaded(
            _screen_batch, self._load_screen_images, pairs, "Screening pairs", _SCREEN_CHUNK_SIZE
        )
        return list(compress(pairs, chain(*passes)))

    def _load_screen_images(self, pairs: Sequence[CandidatePair]) -> _Batch:
        return _Batch.load(pairs, lambda shas: (self._screen_images[sha] for sha in shas))

    def _load_thumbnails(self, pairs: Sequence[CandidatePair]) -> _Batch:
        return _Batch.load(
            pairs, lambda shas: (thumbnail.grey for thumbnail in self._thumbnails.get(shas))
        )


def _pack_match(match: Match) -> bytes:
    return _STORED_MATCH.pack(match.score, match.doubtful, *match.warp)


def _unpack_match(data: bytes) -> Match:
    score, doubtful, *warp = _STORED_MATCH.unpack(data)
    return Match(score, doubtful, tuple(warp))


def _screen_batch(batch: _Batch) -> list[bool]:
    return screen_pairs(*batch.unpack()).tolist()


def _verify_batch(batch: _Batch) -> list[Match]:
    return list(map(verify_pair, *batch.unpack(), batch.native_sides, strict=True))
