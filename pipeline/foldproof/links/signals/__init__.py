"""Find recordings that are copies of each other, or that overlap.

Each recording becomes a set of hashes with their times. Recordings that share several hashes at one
lag are candidates (`votes.py`), and their values at that lag decide. Sounds (`sounds.py`) and
slower sensor series (`series.py`) each have their own hashes and their own test. `search.py` runs
the steps.
"""

import numpy as np

# A fingerprint is an array of these. The time counts the steps of the method that made it.
LANDMARK = np.dtype([("hash", "<u4"), ("time", "<u4")])


def make_fingerprint(codes: np.ndarray, times: np.ndarray, thinning: int) -> np.ndarray:
    """Hash the `codes`, and keep one in `thinning`, which is a power of two.

    The hash decides what is kept, so a long recording and its short excerpt keep the same ones.
    """
    # Fibonacci hashing: the product's upper half depends on every bit of the code.
    hashes = codes.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)
    is_kept = hashes % thinning == 0
    fingerprint = np.empty(is_kept.sum(), LANDMARK)
    fingerprint["hash"], fingerprint["time"] = hashes[is_kept], times[is_kept]
    return fingerprint


def overlap(length_a: int, length_b: int, lag: int) -> tuple[int, int]:
    """Return the start and end, in a's time, of what it shares with b, which starts at `lag`."""
    return max(0, lag), min(length_a, lag + length_b)
