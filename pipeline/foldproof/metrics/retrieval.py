"""Metrics of re-identification: finding a query's person in a gallery, by Market-1501's rules."""

from typing import NamedTuple

import numpy as np

# The values of k for which rank-k accuracy is reported.
RANKS = (1, 5, 10)
_CHUNK_SIZE = 256


class RetrievalResults(NamedTuple):
    """Parallel arrays, with an entry for each query whose person is in the gallery.

    `first_hit` is the rank of the first correct image, from 1, and `best` is the image at rank 1.
    `query` and `best` are positions among all samples.
    """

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
) -> RetrievalResults:
    """Rank the gallery, all samples that are no query, by their embeddings' distance to each query.

    Images of the query's person from the query's camera are junk, and count for nothing. A wrong
    image that ties with a correct one ranks first, so the order of files cannot help.
    """
    vectors = vectors.astype(np.float64)
    if distance == "cosine":
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
    queries = np.flatnonzero(is_query)
    gallery = np.flatnonzero(~is_query)
    gallery_vectors = vectors[gallery]
    gallery_people = people[gallery]
    gallery_cameras = cameras[gallery]
    # For one query q, |g|^2 / 2 - q.g orders the gallery as the Euclidean distance does.
    offsets = 0.0 if distance == "cosine" else np.square(gallery_vectors).sum(axis=1) / 2

    rows = []
    for chunk in np.split(queries, range(_CHUNK_SIZE, len(queries), _CHUNK_SIZE)):
        # Rounding to 32 bits makes equal vectors tie, wherever they lie in the matrix.
        chunk_distances = (offsets - vectors[chunk] @ gallery_vectors.T).astype(np.float32)
        for query, distances in zip(chunk, chunk_distances, strict=True):
            is_same_person = gallery_people == people[query]
            is_junk = is_same_person & (gallery_cameras == cameras[query])
            to_correct = np.sort(distances[is_same_person & ~is_junk])
            if not len(to_correct):
                continue
            to_wrong = np.sort(distances[~is_same_person & (distances <= to_correct[-1])])
            n_hits = np.arange(1, len(to_correct) + 1)
            ranks = n_hits + np.searchsorted(to_wrong, to_correct, "right")
            cannot_be_best = is_same_person if ranks[0] > 1 else is_junk
            best = gallery[np.where(cannot_be_best, np.inf, distances).argmin()]
            rows.append((query, (n_hits / ranks).mean(), ranks[0], best))
    if not rows:
        return RetrievalResults(*(np.empty(0) for _ in RetrievalResults._fields))
    return RetrievalResults(*map(np.array, zip(*rows, strict=True)))
