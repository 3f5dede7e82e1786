"""An inverted index: entries lie in cells, and a query is compared with those of a few cells.

All queries that visit a cell are answered by one matrix product. That is several times faster
than faiss's own search, which takes one pair at a time, so faiss only places the cells.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import faiss
import numpy as np

from foldproof.utils.cores import native_threads, usable_cores
from foldproof.utils.parallel import map_chunks

_CELLS_SEARCHED = 8
# Beyond this many entries, finding the cells would outgrow searching them, so they lie in regions.
_MOST_IN_ONE_REGION = 1 << 17
_REGIONS_SEARCHED, _CELLS_SEARCHED_IN_EACH, _ENTRIES_PER_CELL = 8, 2, 80
_TRAINED_PER_CELL = 40
# So many similarities stay in a core's cache.
_BLOCK = 1 << 18


class Index:
    """Of vectors of about unit length, by inner product."""

    def __init__(self, entries: np.ndarray) -> None:
        self._entries, count = entries, len(entries)
        with native_threads(usable_cores()):
            if count <= _MOST_IN_ONE_REGION:
                self._regions = entries[:1]
                cells = min(int(4 * count**0.5), count // _TRAINED_PER_CELL)
                self._centres = [_centres(entries, cells)]
            else:
                regions = _centres(entries, int((count / _ENTRIES_PER_CELL) ** 0.5))
                members = dict(_grouped(_nearest(entries, regions, 1).ravel()))
                self._regions = regions[list(members)]
                self._centres = [
                    _centres(entries[each], len(each) // _ENTRIES_PER_CELL)
                    for each in members.values()
                ]
        homes = map_chunks(self._homes, range(count), "Indexing", 1 << 13, "here")
        self._home = np.concatenate(list(homes))
        self.restrict(np.ones(count, dtype=bool))

    def restrict(self, allowed: np.ndarray) -> None:
        """From now on, answer with the `allowed` entries alone."""
        self._members = dict(_grouped(np.where(allowed, self._home, -1)))

    def search(
        self, queries: np.ndarray, depth: int, least: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Query, entry and similarity of each query's best `depth` answers above `least`."""
        regions = min(_REGIONS_SEARCHED, len(self._regions))
        each = max(_CELLS_SEARCHED_IN_EACH, _CELLS_SEARCHED // regions)
        visits = self._cells(queries, regions, each)
        floor = np.full(len(queries), least, dtype=np.float32)
        found = [(np.zeros(0, int), np.zeros(0, int), floor[:0])]
        for cell, visitors in _grouped(visits.ravel()):
            if (members := self._members.get(cell)) is None:
                continue
            entries = self._entries.take(members, axis=0)
            for asking in _blocks(visitors // visits.shape[1], len(members)):
                similarity = queries.take(asking, axis=0) @ entries.T
                row, column, values = _above(similarity, floor, asking, depth)
                found.append((asking[row], members[column], values))
        query, entry, values = map(np.concatenate, zip(*found, strict=True))
        # Positive floats are in the order of their bits, so one sort serves for both keys.
        order = np.argsort((query << 32) - values.view(np.int32), kind="stable")
        is_best = np.ones(len(order), dtype=bool)
        is_best[depth:] = query[order[depth:]] != query[order[:-depth]]
        query, entry = query[order[is_best]], entry[order[is_best]]
        return query, entry, _inner_products(queries[query], self._entries, entry)

    def _homes(self, positions: Sequence[int]) -> np.ndarray:
        return self._cells(self._entries[positions[0] : positions[-1] + 1], 1, 1).ravel()

    def _cells(self, vectors: np.ndarray, regions: int, each: int) -> np.ndarray:
        """The nearest `each` cells in each of the nearest `regions`, or -1 if there are fewer."""
        cells = np.full((len(vectors) * regions, each), -1, dtype=np.int32)
        firsts = np.cumsum([0, *map(len, self._centres)])
        for region, visitors in _grouped(_nearest(vectors, self._regions, regions).ravel()):
            nearest = _nearest(vectors[visitors // regions], self._centres[region], each)
            cells[visitors, : nearest.shape[1]] = firsts[region] + nearest
        return cells.reshape(len(vectors), -1)


def _centres(entries: np.ndarray, count: int) -> np.ndarray:
    means = faiss.Kmeans(
        entries.shape[1],
        max(1, count),
        niter=5,
        spherical=True,
        min_points_per_centroid=1,
        max_points_per_centroid=_TRAINED_PER_CELL,
    )
    means.train(entries)
    return means.centroids


def _inner_products(rows: np.ndarray, entries: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """One at a time: a matrix product rounds by its shape, which must not rank two pairs."""
    found = np.empty(len(rows), dtype=np.float32)
    pointers = map(faiss.swig_ptr, (found, rows, entries, chosen))
    faiss.omp_set_num_threads(1)  # for this thread, which is one of a pool
    faiss.fvec_inner_products_by_idx(*pointers, entries.shape[1], len(rows), 1)
    return found


def _nearest(vectors: np.ndarray, centres: np.ndarray, count: int) -> np.ndarray:
    columns = np.ascontiguousarray(centres.T)
    return np.concatenate([_best(b @ columns, count)[0] for b in _blocks(vectors, len(centres))])


def _above(
    similarity: np.ndarray, floor: np.ndarray, asking: np.ndarray, depth: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Row, column and value of what beats its query's `floor`, which a crowded cell raises."""
    hits = np.flatnonzero(similarity > floor[asking, None])
    if len(hits) <= depth * len(asking):
        return *np.divmod(hits, similarity.shape[1]), similarity.take(hits)
    columns, values = _best(similarity, depth)
    row, rank = np.nonzero(values > floor[asking, None])
    floor[asking] = np.maximum(floor[asking], values[:, -1])
    return row, columns[row, rank], values[row, rank]


def _best(similarity: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns and values of each row's highest, which are struck out. For few, it beats a sort."""
    flat, starts = similarity.reshape(-1), np.arange(len(similarity)) * similarity.shape[1]
    columns, values = [], []
    for _ in range(min(count, similarity.shape[1])):
        columns.append(similarity.argmax(axis=1))
        values.append(flat[at := starts + columns[-1]])
        flat[at] = -np.inf
    return np.transpose(columns), np.transpose(values)


def _blocks(rows: np.ndarray, width: int) -> Iterator[np.ndarray]:
    height = max(32, _BLOCK // width)
    return (rows[start : start + height] for start in range(0, len(rows), height))


def _grouped(labels: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each label from 0 up that occurs, with its positions."""
    # NumPy sorts 16-bit numbers in linear time.
    order = np.argsort((labels + 1).astype(np.min_scalar_type(labels.max() + 1)), kind="stable")
    bounds = pairwise(np.bincount(labels + 1).cumsum().tolist())
    return ((label, order[low:high]) for label, (low, high) in enumerate(bounds) if high > low)
