"""Find near-copies among texts: those that share most of their shingles (five-letter substrings).

MinHash with banding proposes pairs, and their exact Jaccard index decides.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
lazy from datasketch import MinHash
lazy from scipy.cluster.hierarchy import DisjointSet

from foldproof.utils.parallel import map_chunks

_SHINGLE_LENGTH = 5
_MIN_JACCARD = 0.7
# A pair at that Jaccard index meets in one of the bands 99 times in 100.
_N_BANDS = 25
_ROWS_PER_BAND = 5
# Each text is compared with this many earlier ones of its bucket, so that large buckets are cheap.
_N_NEIGHBOURS = 3
_CHUNK_SIZE = 1024
_CACHED_TEXTS = 4096


def similar_pairs(texts: Sequence[str]) -> Iterator[tuple[int, int, float]]:
    """Yield two positions and their Jaccard index, for enough pairs to connect all near-copies."""
    clusters = DisjointSet(range(len(texts)))
    shingles_of = lru_cache(_CACHED_TEXTS)(_shingles)
    for a, b in _candidate_pairs(texts):
        if clusters.connected(a, b):
            continue
        first, second = shingles_of(texts[a]), shingles_of(texts[b])
        jaccard = len(first & second) / len(first | second)
        if jaccard >= _MIN_JACCARD:
            clusters.merge(a, b)
            yield a, b, round(jaccard, 2)


def _candidate_pairs(texts: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the positions of texts that share a bucket in some band, each pair once and sorted."""
    buckets = np.concatenate(list(map_chunks(_hash_bands, texts, "Hashing texts", _CHUNK_SIZE)))
    # Each key packs two positions into one integer.
    keys = []
    for band in buckets.T:
        order = np.argsort(band, kind="stable")
        for lag in range(1, _N_NEIGHBOURS + 1):
            earlier, later = order[:-lag], order[lag:]
            same_bucket = band[later] == band[earlier]
            keys.append(earlier[same_bucket] << 32 | later[same_bucket])
    for key in np.unique(np.concatenate(keys)).tolist():
        yield key >> 32, key & 0xFFFFFFFF


def _shingles(text: str) -> set[str]:
    starts = range(max(1, len(text) - _SHINGLE_LENGTH + 1))
    return {text[start : start + _SHINGLE_LENGTH] for start in starts}


def _hash_bands(texts: Sequence[str]) -> np.ndarray:
    """Return [texts, bands] bucket numbers. datasketch's own index would hold kilobytes a text."""
    shingles = ([shingle.encode() for shingle in _shingles(text)] for text in texts)
    sketches = MinHash.generator(shingles, num_perm=_N_BANDS * _ROWS_PER_BAND)
    signatures = [sketch.hashvalues for sketch in sketches]
    bands = pd.DataFrame(np.reshape(signatures, (-1, _ROWS_PER_BAND)))
    return pd.util.hash_pandas_object(bands, index=False).to_numpy().reshape(-1, _N_BANDS)
