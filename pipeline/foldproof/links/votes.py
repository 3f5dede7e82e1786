"""Propose pairs of images by letting similar keypoints vote for them.

Each keypoint is looked up among those of all images. Some of its neighbours are chance, so a match
votes only if another match between the same two images agrees with it.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldproof.links.index import InvertedIndex
from foldproof.links.keypoints import DESCRIPTOR_LENGTH, KEYPOINT, MIRROR_SIGNS
from foldproof.links.matches import Matches
from foldproof.utils.parallel import map_chunks


class _Effort(NamedTuple):
    """How many of each image's keypoints vote, for how many others, and how widely they search."""

    n_keypoints: int
    n_neighbours: int
    breadth: int


# An image has many keypoints, so a large dataset can afford to miss some of their neighbours.
_THOROUGH = _Effort(n_keypoints=128, n_neighbours=16, breadth=8)
_QUICK = _Effort(n_keypoints=80, n_neighbours=6, breadth=2)
_MIN_SIMILARITY = 0.7
# Each match is compared with this many others of its pair.
_N_WITNESSES = 4
_CHUNK_SIZE = 1024


def count_votes(keypoints_of_images: Iterable[np.ndarray], is_thorough: bool) -> pd.DataFrame:
    """Return the positions `a` < `b` of each two images that have any `votes`."""
    effort = _THOROUGH if is_thorough else _QUICK
    strongest = [keypoints[: effort.n_keypoints].tobytes() for keypoints in keypoints_of_images]
    counts = [len(data) // KEYPOINT.itemsize for data in strongest]
    if not any(counts):
        return pd.DataFrame(columns=["a", "b", "votes"], dtype=int)
    owners = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    keypoints = np.frombuffer(b"".join(strongest), KEYPOINT)
    del strongest
    vote = partial(_KeypointIndex(keypoints, owners).vote, effort)
    chunks = map_chunks(vote, range(len(counts)), "Matching details", _CHUNK_SIZE, "here")
    return pd.concat(chunks).groupby(["a", "b"], as_index=False).votes.sum()


class _KeypointIndex:
    """An index of `keypoints`, where `owners` gives the ascending position of each one's image."""

    def __init__(self, keypoints: np.ndarray, owners: np.ndarray) -> None:
        self._keypoints = keypoints
        self._owners = owners
        descriptors = keypoints["descriptor"].copy()
        # A keypoint and its mirror image get one entry: the one in which a chosen term is positive.
        spreads = np.einsum("ij,ij->j", descriptors, descriptors, dtype=np.int64)
        self._is_flipped = descriptors[:, (spreads * (MIRROR_SIGNS < 0)).argmax()] < 0
        descriptors[self._is_flipped] *= MIRROR_SIGNS
        self._descriptors = descriptors
        self._index = InvertedIndex(descriptors)

    def vote(self, effort: _Effort, images: Sequence[int]) -> pd.DataFrame:
        """Return the votes that the keypoints of the consecutive `images` give."""
        start, end = np.searchsorted(self._owners, [images[0], images[-1] + 1])
        queries = self._descriptors[start:end].astype(np.float32)
        min_product = _MIN_SIMILARITY * DESCRIPTOR_LENGTH**2
        hits = self._index.search(queries, effort.n_neighbours, min_product, effort.breadth)
        query, entry = hits.query + start, hits.entry
        a, b = self._owners[query], self._owners[entry]
        is_mirrored = self._is_flipped[query] != self._is_flipped[entry]

        # Matches can agree only if they join the same images, and are mirrored alike.
        ballots = (a.astype(np.int64) << 32 | b) << 1 | is_mirrored
        order = np.flatnonzero((a != b) & pd.Index(ballots).duplicated(keep=False))
        order = order[np.argsort(ballots[order], kind="stable")]
        ballots = ballots[order]
        first, second = self._keypoints[query[order]], self._keypoints[entry[order]]
        matches = Matches.between(first, second, is_mirrored[order])
        votes = np.zeros(len(order), int)
        for lag in range(1, _N_WITNESSES + 1):
            agrees = matches.take(slice(lag, None)).agree_with(matches.take(slice(None, -lag)))
            votes[lag:] += agrees & (ballots[lag:] == ballots[:-lag])
        low, high = np.minimum(a, b)[order], np.maximum(a, b)[order]
        table = pd.DataFrame({"a": low, "b": high, "votes": votes})[votes > 0]
        return table.groupby(["a", "b"], as_index=False).votes.sum()
