"""An inverted index, for approximate nearest neighbours by inner product.

k-means divides the entries into cells, and a query is compared only with the entries of its
nearest cells. In a large index the cells lie in regions, a second and coarser level of k-means.

All queries that visit a cell are answered by one matrix product. That is several times faster
than faiss's own search, which takes one pair at a time, so faiss only places the cells.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import faiss
import numpy as np

from foldproof.utils.cores import native_threads, usable_cores
from foldproof.utils.parallel import map_chunks

# Beyond this many entries, finding the cells would outgrow searching them, so they lie in regions.
_MAX_ENTRIES_IN_ONE_REGION = 1 << 17
_MIN_CELLS_SEARCHED_PER_REGION = 2
_ENTRIES_PER_CELL = 80
_TRAINING_POINTS_PER_CELL = 40
_CHUNK_SIZE = 1 << 13
# This many similarities stay in a core's cache.
_BLOCK_SIZE = 1 << 18
_MIN_BLOCK_ROWS = 32


class Hits(NamedTuple):
    """The results of a search, as parallel arrays: query position, entry position, similarity."""

    query: np.ndarray
    entry: np.ndarray
    similarity: np.ndarray


class InvertedIndex:
    """Finds the most similar of its entries [n, dimensions], which have about equal length.

    Entries are float32, or int8, which takes less memory and gives exact similarities.
    """

    def __init__(self, entries: np.ndarray) -> None:
        self._entries = entries
        n_entries = len(entries)
        with native_threads(usable_cores()):
            if n_entries <= _MAX_ENTRIES_IN_ONE_REGION:
                # Any vector serves as the centre of the only region.
                self._region_centres = entries[:1]
                n_cells = min(int(4 * n_entries**0.5), n_entries // _TRAINING_POINTS_PER_CELL)
                self._cell_centres = [_fit_centres(entries, n_cells)]
            else:
                centres = _fit_centres(entries, int((n_entries / _ENTRIES_PER_CELL) ** 0.5))
                regions = dict(_group_by_label(_nearest_centres(entries, centres, 1).ravel()))
                self._region_centres = centres[list(regions)]
                self._cell_centres = [
                    _fit_centres(entries[members], len(members) // _ENTRIES_PER_CELL)
                    for members in regions.values()
                ]
        cells = map_chunks(self._assign_cells, range(n_entries), "Indexing", _CHUNK_SIZE, "here")
        self._cell_of_entry = np.concatenate(list(cells))
        self.restrict(np.ones(n_entries, dtype=bool))

    def restrict(self, is_allowed: np.ndarray) -> None:
        """Let later searches find only the entries where `is_allowed` is true."""
        self._cell_members = dict(_group_by_label(np.where(is_allowed, self._cell_of_entry, -1)))

    def search(
        self, queries: np.ndarray, n_neighbours: int, min_similarity: float, breadth: int = 8
    ) -> Hits:
        """Return each query's best `n_neighbours` entries above `min_similarity`, best first.

        A query visits `breadth` regions or, if there are fewer, about as many cells.
        """
        n_regions = min(breadth, len(self._region_centres))
        cells_per_region = max(_MIN_CELLS_SEARCHED_PER_REGION, breadth // n_regions)
        visited = self._nearest_cells(queries, n_regions, cells_per_region)
        thresholds = np.full(len(queries), min_similarity, dtype=np.float32)
        hits = [Hits(np.zeros(0, int), np.zeros(0, int), np.zeros(0, np.float32))]
        for cell, visits in _group_by_label(visited.ravel()):
            if (members := self._cell_members.get(cell)) is None:
                continue
            entries = self._entries.take(members, axis=0).astype(np.float32, copy=False)
            for block in _split_into_blocks(visits // visited.shape[1], len(members)):
                similarity = queries.take(block, axis=0) @ entries.T
                rows, columns, values = _select_hits(similarity, thresholds, block, n_neighbours)
                hits.append(Hits(block[rows], members[columns], values))
        query, entry, values = map(np.concatenate, zip(*hits, strict=True))

        # Positive floats are in the order of their bits, so one sort serves for both keys.
        order = np.argsort((query << 32) - values.view(np.int32), kind="stable")
        is_best = np.ones(len(order), dtype=bool)
        is_best[n_neighbours:] = query[order[n_neighbours:]] != query[order[:-n_neighbours]]
        best = order[is_best]
        query, entry = query[best], entry[best]
        if self._entries.dtype == np.int8:
            return Hits(query, entry, values[best])
        return Hits(query, entry, _inner_products(queries[query], self._entries, entry))

    def _assign_cells(self, positions: Sequence[int]) -> np.ndarray:
        """Return the cell of each entry at the consecutive `positions`."""
        entries = self._entries[positions[0] : positions[-1] + 1]
        entries = entries.astype(np.float32, copy=False)
        return self._nearest_cells(entries, n_regions=1, cells_per_region=1).ravel()

    def _nearest_cells(
        self, vectors: np.ndarray, n_regions: int, cells_per_region: int
    ) -> np.ndarray:
        """Return each vector's nearest cells in its nearest regions, padded with -1."""
        cells = np.full((len(vectors) * n_regions, cells_per_region), -1, dtype=np.int32)
        first_cells = np.cumsum([0, *map(len, self._cell_centres)])
        if not len(vectors):
            return cells.reshape(0, n_regions * cells_per_region)
        regions = _nearest_centres(vectors, self._region_centres, n_regions)
        for region, visits in _group_by_label(regions.ravel()):
            visitors = vectors[visits // n_regions]
            nearest = _nearest_centres(visitors, self._cell_centres[region], cells_per_region)
            cells[visits, : nearest.shape[1]] = first_cells[region] + nearest
        return cells.reshape(len(vectors), -1)


def _fit_centres(entries: np.ndarray, n_centres: int) -> np.ndarray:
    """Return the centres that spherical k-means finds, at least one."""
    # Thinned out here, since faiss would first convert all of them.
    stride = max(1, len(entries) // (4 * _TRAINING_POINTS_PER_CELL * max(1, n_centres)))
    if entries.dtype == np.int8:
        entries = entries[::stride].astype(np.float32)
    kmeans = faiss.Kmeans(
        entries.shape[1],
        max(1, n_centres),
        niter=5,
        spherical=True,
        min_points_per_centroid=1,
        max_points_per_centroid=_TRAINING_POINTS_PER_CELL,
    )
    kmeans.train(entries)
    return kmeans.centroids


def _inner_products(queries: np.ndarray, entries: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Return `queries[i] @ entries[chosen[i]]` for each i, computed one pair at a time.

    How a matrix product rounds depends on its shape, and that must not decide between two pairs.
    """
    products = np.empty(len(queries), dtype=np.float32)
    pointers = map(faiss.swig_ptr, (products, queries, entries, chosen))
    faiss.omp_set_num_threads(1)  # for this thread, which is one of a pool
    faiss.fvec_inner_products_by_idx(*pointers, entries.shape[1], len(queries), 1)
    return products


def _nearest_centres(vectors: np.ndarray, centres: np.ndarray, k: int) -> np.ndarray:
    """Return the positions of each vector's `k` most similar centres."""
    transposed = np.ascontiguousarray(centres.T)
    blocks = _split_into_blocks(vectors, len(centres))
    return np.concatenate([_pop_top_k(block @ transposed, k)[0] for block in blocks])


def _select_hits(
    similarity: np.ndarray, thresholds: np.ndarray, block: np.ndarray, n_neighbours: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows, columns and values of the similarities above their query's threshold.

    Row i belongs to query `block[i]`. In a cell with many hits, only each query's best are
    returned, and its threshold is raised in place, so that later cells yield fewer.
    """
    above = np.flatnonzero(similarity > thresholds[block, None])
    if len(above) <= n_neighbours * len(block):
        rows, columns = np.divmod(above, similarity.shape[1])
        return rows, columns, similarity.take(above)
    columns, values = _pop_top_k(similarity, n_neighbours)
    rows, ranks = np.nonzero(values > thresholds[block, None])
    thresholds[block] = np.maximum(thresholds[block], values[:, -1])
    return rows, columns[rows, ranks], values[rows, ranks]


def _pop_top_k(similarity: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns and values of each row's `k` highest, and overwrite those with -inf.

    For a small `k`, repeated argmax is faster than a sort.
    """
    flat = similarity.reshape(-1)
    row_starts = np.arange(len(similarity)) * similarity.shape[1]
    columns, values = [], []
    for _ in range(min(k, similarity.shape[1])):
        best_columns = similarity.argmax(axis=1)
        positions = row_starts + best_columns
        columns.append(best_columns)
        values.append(flat[positions])
        flat[positions] = -np.inf
    return np.transpose(columns), np.transpose(values)


def _split_into_blocks(rows: np.ndarray, n_columns: int) -> Iterator[np.ndarray]:
    """Yield slices of `rows` whose similarities with `n_columns` vectors fit a core's cache."""
    height = max(_MIN_BLOCK_ROWS, _BLOCK_SIZE // n_columns)
    return (rows[start : start + height] for start in range(0, len(rows), height))


def _group_by_label(labels: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each label that occurs, except -1, with the positions that have it."""
    # NumPy sorts 16-bit numbers in linear time.
    order = np.argsort(
        (labels + 1).astype(np.min_scalar_type(labels.max(initial=0) + 1)), kind="stable"
    )
    bounds = pairwise(np.bincount(labels + 1).cumsum().tolist())
    return ((label, order[start:end]) for label, (start, end) in enumerate(bounds) if end > start)
