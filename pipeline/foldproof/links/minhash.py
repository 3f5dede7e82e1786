"""Texts that share most of their five-letter stretches. MinHash proposes, and a count decides."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
lazy from datasketch import MinHash
lazy from scipy.cluster.hierarchy import DisjointSet

from foldproof.utils.parallel import map_chunks

_LETTERS, _LEAST_JACCARD = 5, 0.7
# A pair at that Jaccard index meets in one of the bands 99 times in 100.
_BANDS, _ROWS = 25, 5
# Each text is compared with this many earlier ones of its bucket, so that crowds cost little.
_NEIGHBOURS = 3


def similar_pairs(texts: Sequence[str]) -> Iterator[tuple[int, int, float]]:
    """Enough pairs of positions, with their Jaccard index, to connect each set of near-copies."""
    bands = np.concatenate(list(map_chunks(_bands, texts, "Hashing texts", 1024)))
    candidates = []
    for band in bands.T:
        order = np.argsort(band, kind="stable")
        for lag in range(1, _NEIGHBOURS + 1):
            shared = band[order[lag:]] == band[order[:-lag]]
            candidates.append(order[:-lag][shared] << 32 | order[lag:][shared])
    joined, shingles = DisjointSet(range(len(texts))), lru_cache(4096)(_shingles)
    for key in np.unique(np.concatenate(candidates)).tolist():
        if not joined.connected(a := key >> 32, b := key & 0xFFFFFFFF):
            first, second = shingles(texts[a]), shingles(texts[b])
            if (score := len(first & second) / len(first | second)) >= _LEAST_JACCARD:
                joined.merge(a, b)
                yield a, b, round(score, 2)


def _shingles(text: str) -> set[str]:
    return {text[at : at + _LETTERS] for at in range(max(1, len(text) - _LETTERS + 1))}


def _bands(texts: Sequence[str]) -> np.ndarray:
    """One number for each text and band. datasketch's own index would hold kilobytes a text."""
    pieces = ([each.encode() for each in _shingles(text)] for text in texts)
    sketches = [each.hashvalues for each in MinHash.generator(pieces, num_perm=_BANDS * _ROWS)]
    rows = pd.DataFrame(np.reshape(sketches, (-1, _ROWS)))
    return pd.util.hash_pandas_object(rows, index=False).to_numpy().reshape(-1, _BANDS)
