"""Search a dataset's volumes for copies."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foldproof.links.pairs import Pair
from foldproof.links.stored_results import stored_results
from foldproof.links.volumes.candidates import Alignment, find_candidates
from foldproof.links.volumes.grids import normalise
from foldproof.links.volumes.keypoints import find_keypoints
from foldproof.links.volumes.verify import MIN_SCORE, detail_agreement
from foldproof.utils.hashing import hash_value
from foldproof.utils.store import StoreTable

# Raise this when a change to the keypoints or to the verification makes stored results wrong.
_VERSION = 1


class Scan(NamedTuple):
    """A volume that a worker can read."""

    sha: str
    # Returns one channel as [x, y, z].
    read: Callable[[], np.ndarray]
    # The size of a voxel in millimetres.
    spacing: np.ndarray


def copied_volumes(scans: Sequence[Scan], store: Path) -> Iterator[Pair]:
    """Yield the pairs of `scans` that show the same voxels."""
    keypoints = stored_results(
        StoreTable(store, "volume-keypoints", _VERSION),
        _describe,
        {scan.sha: scan for scan in scans},
        "Describing volumes",
    )
    candidates = {
        hash_value([scans[a].sha, scans[b].sha, np.ravel(alignment).tolist()]): (a, b, alignment)
        for a, b, _, alignment in find_candidates([keypoints[scan.sha] for scan in scans])
    }
    scores = stored_results(
        StoreTable(store, "volume-pairs", _VERSION),
        _compare,
        {key: (scans[a], scans[b], alignment) for key, (a, b, alignment) in candidates.items()},
        "Comparing volumes",
    )
    for key, (a, b, _) in candidates.items():
        if scores[key] >= MIN_SCORE:
            yield Pair(a, b, float(scores[key]))


def _describe(scan: Scan) -> np.ndarray:
    return find_keypoints(normalise(scan.read()), scan.spacing)


def _compare(job: tuple[Scan, Scan, Alignment]) -> np.ndarray:
    a, b, alignment = job
    return np.array(detail_agreement(normalise(a.read()), normalise(b.read()), alignment), float)
