"""Link the samples of recordings that share sound or measurements.

Windows are too short to be searched one by one, so they are joined into their recordings first.
"""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldproof.data.layouts.roles import FILE_ID
from foldproof.data.modalities.base import sample_files
from foldproof.data.raw_files import RawFile
from foldproof.links.pairs import Pair, link_table
from foldproof.links.signals.search import SharedStretch, shared_stretches
from foldproof.utils.arrays import from_bytes
from foldproof.utils.hashing import hash_value

# Two samples that share this much of the longer one are near-copies. With less, they overlap.
_MIN_SHARE_OF_A_COPY = 0.7


class JoinedWindows(NamedTuple):
    """One recording, as its samples hold it. Without `signal.window`, that is a single sample."""

    key: str
    # For each window: its position among the samples, its file, and its start in the recording.
    positions: np.ndarray
    files: list[RawFile]
    starts: np.ndarray
    window_length: int

    def read(self) -> np.ndarray:
        """Return [time, channels], with NaN where no window lies."""
        first = from_bytes(self.files[0].read())
        values = np.full((self.starts[-1] + len(first), first.shape[1]), np.nan, np.float32)
        values[: len(first)] = first
        for start, file in zip(self.starts[1:], self.files[1:], strict=True):
            values[start : start + len(first)] = from_bytes(file.read())
        return values


def signal_links(
    raw: Path,
    converted: Path,
    store: Path,
    samples: pd.DataFrame,
    rejected: Collection[tuple[str, str]],
) -> pd.DataFrame:
    """Return the `near` and `overlap` links between samples of different recordings."""
    # Only an excluded recording can have another rate than the rest.
    rate = samples.rate.mode()[0]
    samples = samples[samples.rate == rate].reset_index(drop=True)
    recordings = list(_join_windows(samples, sample_files(samples, raw, converted)))
    pairs = (
        pair
        for shared in shared_stretches(recordings, float(rate or 1), store)
        for pair in _pair_windows(recordings[shared.a], recordings[shared.b], shared)
    )
    return link_table(samples, pairs, rejected)


def _join_windows(samples: pd.DataFrame, files: list[RawFile]) -> Iterator[JoinedWindows]:
    names, starts = samples.sample_id, np.zeros(len(samples), dtype=int)
    if FILE_ID in samples:
        pieces = samples.sample_id.str.rpartition("#")
        names, starts = pieces[0], pieces[2].astype(int).to_numpy()
    lengths = samples.length.tolist()
    for members in samples.groupby(names).indices.values():
        positions = members[np.argsort(starts[members])]
        own_files = [files[position] for position in positions]
        own_starts = starts[positions] - starts[positions[0]]
        key = hash_value([[file.sha for file in own_files], own_starts.tolist()])
        yield JoinedWindows(key, positions, own_files, own_starts, lengths[positions[0]])


def _pair_windows(a: JoinedWindows, b: JoinedWindows, shared: SharedStretch) -> Iterator[Pair]:
    """Pair each window of `a` with the window of `b` that it shares the most with."""
    b_starts = b.starts + shared.lag
    nearest = np.searchsorted((b_starts[:-1] + b_starts[1:]) / 2, a.starts)
    ends = np.minimum(a.starts + a.window_length, b_starts[nearest] + b.window_length)
    lengths = ends - np.maximum(a.starts, b_starts[nearest])
    shares = lengths / max(a.window_length, b.window_length)
    for window in np.flatnonzero(shares > 0):
        kind = "near" if shares[window] >= _MIN_SHARE_OF_A_COPY else "overlap"
        yield Pair(a.positions[window], b.positions[nearest[window]], shared.score, kind)
