"""Metrics of finding one person among a gallery, by Market-1501's rules."""

from typing import NamedTuple

import numpy as np

RANKS = (1, 5, 10)
_CHUNK = 256


class Retrieved(NamedTuple):
    """For each query that has a match. `query` and `best` are positions among all samples."""

    query: np.ndarray
    average_precision: np.ndarray
    first_hit: np.ndarray
    best: np.ndarray


def retrieve(
    vectors: np.ndarray,
    people: np.ndarray,
    cameras: np.ndarray,
    is_query: np.ndarray,
    distance: str = "cosine",
) -> Retrieved:
    """The gallery's images of the query's person on the query's camera count for nothing.

    A wrong image that ties with a right one ranks first, so the order of files cannot help.
    """
    vectors = vectors.astype(np.float64)
    if distance == "cosine":
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
    queries, gallery = np.flatnonzero(is_query), np.flatnonzero(~is_query)
    known, known_people, known_cameras = vectors[gallery], people[gallery], cameras[gallery]
    offsets, rows = np.square(known).sum(axis=1) / 2 * (distance != "cosine"), []
    for chunk in np.split(queries, range(_CHUNK, len(queries), _CHUNK)):
        # Rounding to 32 bits makes equal vectors tie, wherever they lie in the matrix.
        distances = (offsets - vectors[chunk] @ known.T).astype(np.float32)
        for query, far in zip(chunk, distances, strict=True):
            same = known_people == people[query]
            is_junk = same & (known_cameras == cameras[query])
            if len(right := np.sort(far[same & ~is_junk])):
                wrong = np.sort(far[~same & (far <= right[-1])])
                hits = np.arange(1, len(right) + 1)
                ranks = hits + np.searchsorted(wrong, right, "right")
                best = gallery[np.where(same if ranks[0] > 1 else is_junk, np.inf, far).argmin()]
                rows.append((query, (hits / ranks).mean(), ranks[0], best))
    return Retrieved(*map(np.array, zip(*rows, strict=True) if rows else [()] * 4))
