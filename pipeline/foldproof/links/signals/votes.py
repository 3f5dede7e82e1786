"""Propose the pairs of recordings that share several hashes at one lag.

Sorting all hashes is the index: equal ones become neighbours.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

# Each hash meets this many earlier equal ones, so that a common hash costs no more than a rare one.
_N_NEIGHBOURS = 6
_MIN_VOTES = 2
# Two long fingerprints share a few hashes by chance, so they need more votes.
_LONG_FINGERPRINT = 500
_MIN_VOTES_IF_LONG = 4
_CANDIDATES_PER_RECORDING = 4


def candidate_lags(fingerprints: Sequence[np.ndarray], lag_tolerance: int) -> pd.DataFrame:
    """Return the columns `a` and `b`, with a < b, and `lag`: the time in a at which b starts."""
    landmarks = np.concatenate(fingerprints)
    sizes = np.array([len(fingerprint) for fingerprint in fingerprints])
    owners = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    order = np.argsort(landmarks["hash"], kind="stable")
    hashes, owners = landmarks["hash"][order], owners[order]
    times = landmarks["time"][order].astype(np.int32)

    pairs, lags = [], []
    for distance in range(1, _N_NEIGHBOURS + 1):
        is_equal = hashes[distance:] == hashes[:-distance]
        earlier = np.flatnonzero(is_equal & (owners[distance:] != owners[:-distance]))
        pairs.append(owners[earlier].astype(np.int64) << 32 | owners[earlier + distance])
        lags.append(times[earlier] - times[earlier + distance])
    pair, lag = np.concatenate(pairs), np.concatenate(lags)
    order = np.lexsort((lag, pair))
    pair, lag = pair[order], lag[order]

    # A cluster is a run of one pair's votes whose lags lie close together.
    is_first = np.ones(len(pair), dtype=bool)
    is_first[1:] = (np.diff(pair) != 0) | (np.diff(lag) > lag_tolerance)
    starts = np.flatnonzero(is_first)
    votes = np.diff(starts, append=len(pair))
    middles = (starts + votes // 2)[votes >= _MIN_VOTES]
    clusters = pd.DataFrame(
        {
            "a": pair[middles] >> 32,
            "b": pair[middles] & 0xFFFFFFFF,
            "lag": lag[middles],
            "votes": votes[votes >= _MIN_VOTES],
        }
    )
    are_long = np.minimum(sizes[clusters.a], sizes[clusters.b]) >= _LONG_FINGERPRINT
    clusters = clusters[~are_long | (clusters.votes >= _MIN_VOTES_IF_LONG)]
    best = clusters.sort_values("votes", ascending=False, kind="stable").drop_duplicates(["a", "b"])
    rank = np.minimum(best.groupby("a").cumcount(), best.groupby("b").cumcount())
    return best[rank < _CANDIDATES_PER_RECORDING].sort_values(["a", "b"])[["a", "b", "lag"]]
