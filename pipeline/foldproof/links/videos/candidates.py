"""Propose, through an index of ticks, the videos that another video or a still may be from."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foldproof.links.index import InvertedIndex
from foldproof.links.videos.ticks import spectra, to_unit

# Motion is the change from this many ticks before a moment to as many after it.
_MOTION_TICKS = 2
# Compression alone changes a spectrum by about this much.
_NOISE = 12
# A tick is left out of the index if it is this like one of the last few that are in it.
_REDUNDANT = 0.95
_N_REMEMBERED = 64
_N_NEIGHBOURS = 16
_MIN_SIMILARITY = 0.6
_CANDIDATES_PER_SAMPLE = 6
_COLUMNS = ["a", "b", "tick_a", "tick_b", "similarity"]


def video_candidates(videos: Sequence[np.ndarray]) -> pd.DataFrame:
    """Return the positions `a` < `b` of two videos, and the most similar tick of each.

    Motion is indexed with the picture, so that the takes of one fixed camera do not hide a copy.
    """
    vectors, owners, ticks = _index_entries(videos, with_motion=True)
    if not len(vectors):
        return pd.DataFrame(columns=_COLUMNS)
    query, entry, similarity = InvertedIndex(vectors).search(
        vectors, _N_NEIGHBOURS, _MIN_SIMILARITY
    )
    first, second = np.minimum(query, entry), np.maximum(query, entry)
    columns = (owners[first], owners[second], ticks[first], ticks[second], similarity)
    hits = _best_of_each_pair(
        pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True))).query("a < b")
    )
    rank = np.minimum(hits.groupby("a").cumcount(), hits.groupby("b").cumcount())
    return hits[rank < _CANDIDATES_PER_SAMPLE].sort_values(["a", "b"])


def still_candidates(stills: np.ndarray, videos: Sequence[np.ndarray]) -> list[tuple[int, int]]:
    """Return the position of a still, which is given as a tick, and of a video that may hold it."""
    vectors, owners, _ = _index_entries(videos, with_motion=False)
    if not len(vectors):
        return []
    queries = to_unit(spectra(stills))
    hits = InvertedIndex(vectors).search(queries, 4 * _N_NEIGHBOURS, _MIN_SIMILARITY)
    pairs = pd.DataFrame({"a": hits.query, "b": owners[hits.entry]}).drop_duplicates()
    return list(pairs.itertuples(index=False, name=None))


def _best_of_each_pair(hits: pd.DataFrame) -> pd.DataFrame:
    ordered = hits.sort_values("similarity", ascending=False, kind="stable")
    return ordered.drop_duplicates(["a", "b"])


def _index_entries(
    videos: Sequence[np.ndarray], with_motion: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the vectors of the ticks that show something new, with their videos and positions."""
    kept_vectors, kept_ticks = [], []
    for ticks in videos:
        own = spectra(ticks)
        vectors = to_unit(own)
        if with_motion:
            padded = np.pad(own, ((_MOTION_TICKS, _MOTION_TICKS), (0, 0)), "edge")
            motion = to_unit(padded[2 * _MOTION_TICKS :] - padded[: -2 * _MOTION_TICKS], _NOISE)
            vectors = to_unit(np.hstack([vectors, motion]))
        kept: list[int] = []
        for tick in np.flatnonzero(own.any(axis=1)).tolist():
            if not (vectors[kept[-_N_REMEMBERED:]] @ vectors[tick] > _REDUNDANT).any():
                kept.append(tick)
        kept_vectors.append(vectors[kept])
        kept_ticks.append(np.array(kept, int))
    owners = np.repeat(np.arange(len(videos)), list(map(len, kept_ticks)))
    return np.concatenate(kept_vectors), owners, np.concatenate(kept_ticks)
