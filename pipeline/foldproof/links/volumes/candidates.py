"""Propose the pairs of volumes in which several keypoints match under one alignment."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldproof.links.index import InvertedIndex

_N_NEIGHBOURS = 5
_MIN_SIMILARITY = 0.85
_MIN_VOTES = 3
# Matches agree if they put a volume in the same place, to within this many cells.
_MAX_DISAGREEMENT = 1.0
_MAX_MATCHES_PER_PAIR = 200
_CANDIDATES_PER_VOLUME = 3


class Alignment(NamedTuple):
    """Position x along axis i of volume a is `scale[i] * x + offset[i]` along `axes[i]` of b."""

    axes: np.ndarray
    scale: np.ndarray
    offset: np.ndarray
    # A position in a, at which both volumes have something to compare.
    anchor: np.ndarray


class Candidate(NamedTuple):
    """The positions of two volumes, and an alignment with the number of matches that fit it."""

    a: int
    b: int
    votes: int
    alignment: Alignment


def find_candidates(keypoints_by_volume: Sequence[np.ndarray]) -> list[Candidate]:
    """Return each volume's best few candidates."""
    candidates = sorted(_aligned_pairs(keypoints_by_volume), key=lambda each: -each.votes)
    n_chosen = Counter[int]()
    chosen = []
    for candidate in candidates:
        if min(n_chosen[candidate.a], n_chosen[candidate.b]) < _CANDIDATES_PER_VOLUME:
            n_chosen.update((candidate.a, candidate.b))
            chosen.append(candidate)
    return chosen


def _aligned_pairs(keypoints_by_volume: Sequence[np.ndarray]) -> Iterator[Candidate]:
    keypoints = np.concatenate(keypoints_by_volume)
    if not len(keypoints):
        return
    owners = np.repeat(np.arange(len(keypoints_by_volume)), list(map(len, keypoints_by_volume)))
    descriptors = np.ascontiguousarray(keypoints["descriptor"], np.float32)
    hits = InvertedIndex(descriptors).search(descriptors, _N_NEIGHBOURS, _MIN_SIMILARITY)
    first, second = np.unique(np.sort([hits.query, hits.entry], axis=0), axis=1)
    matches = pd.DataFrame({"a": owners[first], "b": owners[second]})
    is_enough = matches.groupby(["a", "b"]).a.transform("size") >= _MIN_VOTES
    for (a, b), members in matches[is_enough & (matches.a != matches.b)].groupby(["a", "b"]):
        chosen = members.index[:_MAX_MATCHES_PER_PAIR]
        votes, alignment = _best_alignment(keypoints[first[chosen]], keypoints[second[chosen]])
        if votes >= _MIN_VOTES:
            yield Candidate(a, b, votes, alignment)


def _best_alignment(in_a: np.ndarray, in_b: np.ndarray) -> tuple[int, Alignment]:
    """Let each match propose an alignment, and return the one that most of the others fit."""
    rows = np.arange(len(in_a))[:, None]
    descriptor_axes = np.argsort(in_a["axes"], axis=1)
    axes = in_b["axes"][rows, descriptor_axes]
    signs = (in_a["signs"] * in_b["signs"])[rows, descriptor_axes]
    scales = signs * in_b["cell"][rows, axes] / in_a["cell"]
    # [proposal, match, axis]: the offset that a match implies, given a proposal's axes and scale.
    offsets = in_b["position"][:, axes].swapaxes(0, 1) - scales[:, None] * in_a["position"]
    own_offsets = offsets[rows.ravel(), rows.ravel()]
    errors = np.abs(offsets - own_offsets[:, None]) / np.abs(scales * in_a["cell"])[:, None]
    fits = (errors <= _MAX_DISAGREEMENT).all(axis=2)
    fits &= (axes[:, None] == axes).all(axis=2) & (signs[:, None] == signs).all(axis=2)
    best = fits.sum(axis=1).argmax()
    offset = np.median(offsets[best, fits[best]], axis=0)
    alignment = Alignment(axes[best], scales[best], offset, in_a["position"][best])
    return int(fits[best].sum()), alignment
