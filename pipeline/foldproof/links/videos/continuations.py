"""Link a clip to the one that goes on where it ends, as two pieces of one recording do."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from foldproof.links.index import InvertedIndex
from foldproof.links.stored_results import stored_results
from foldproof.links.table import MAX_INFERRED_SCORE
from foldproof.links.videos.compare import picture_difference
from foldproof.links.videos.search import SEARCH_VERSION, Clip, SharedMoment
from foldproof.links.videos.ticks import TICKS_PER_SECOND, spectra, to_unit
from foldproof.utils.store import StoreTable

_MIN_LOOK = 0.85
_N_NEIGHBOURS = 8
# The step from one clip to the next is set against the steps among this many ticks at each end.
_EDGE_TICKS = 4
_MAX_TICK_RATIO = 4
# Two encodings of one picture lie this far apart, as unit vectors.
_NOISE = 0.01
_CANDIDATES_PER_CLIP = 2
# The two frames at the join may differ this many times as much as any two neighbours do.
_MAX_FRAME_RATIO = 1.25
# That allowance is kept above the noise of encoding, and below a cut to another shot.
_ALLOWANCE_RANGE = (0.2, 1.25)
# The times, from a clip's start or to its end, at which its frames are read.
_EDGE_SECONDS = np.arange(16) / 60


def continued_videos(clips: Sequence[Clip], store: Path) -> Iterator[SharedMoment]:
    """Yield the pairs in which the first frame of `b` follows from the last frame of `a`."""
    pairs = {f"{clips[a].key} {clips[b].key}": (a, b) for a, b in _candidates(clips)}
    jobs = {key: (clips[a], clips[b]) for key, (a, b) in pairs.items()}
    table = StoreTable(store, "video-joins", [SEARCH_VERSION])
    jumps = stored_results(table, _measure_jump, jobs, "Comparing the ends of videos")
    has_sequel, has_prequel = set(), set()
    for jump, a, b in sorted((float(jumps[key]), a, b) for key, (a, b) in pairs.items()):
        if jump <= 1 and a not in has_sequel and b not in has_prequel:
            has_sequel.add(a)
            has_prequel.add(b)
            seconds = len(clips[a].ticks) / TICKS_PER_SECOND
            yield SharedMoment(a, b, MAX_INFERRED_SCORE * (1 - jump / 2), "sequence", seconds, 0)


def _candidates(clips: Sequence[Clip]) -> list[list[int]]:
    """Return pairs whose last and first ticks are about as alike as neighbouring ticks are."""
    usable = np.flatnonzero([len(clip.ticks) >= _EDGE_TICKS for clip in clips])
    if len(usable) < 2:
        return []
    ends = np.array([to_unit(spectra(clips[number].ticks[-_EDGE_TICKS:])) for number in usable])
    starts = np.array([to_unit(spectra(clips[number].ticks[:_EDGE_TICKS])) for number in usable])
    last, first = ends[:, -1].copy(), starts[:, 0].copy()
    a, b, _ = InvertedIndex(first).search(last, _N_NEIGHBOURS, _MIN_LOOK)
    end_steps, start_steps = (
        np.median(np.linalg.norm(np.diff(edge, axis=1), axis=2), axis=1) for edge in (ends, starts)
    )
    usual_steps = (end_steps[a] + start_steps[b]) / 2 + _NOISE
    ratios = np.linalg.norm(last[a] - first[b], axis=1) / usual_steps
    pairs = pd.DataFrame({"a": usable[a], "b": usable[b]})[(a != b) & (ratios <= _MAX_TICK_RATIO)]
    return pairs.groupby("a").head(_CANDIDATES_PER_CLIP).to_numpy().tolist()


def _measure_jump(job: tuple[Clip, Clip]) -> np.ndarray:
    """Return how much the frames at the join differ, as a share of what is allowed."""
    a, b = job
    # A clip may last a little longer than its ticks.
    end = (len(a.ticks) + 1) / TICKS_PER_SECOND
    last_frames = list(a.read((end - _EDGE_SECONDS[::-1]).tolist()).values())
    first_frames = list(b.read(_EDGE_SECONDS.tolist()).values())
    neighbours = [*pairwise(last_frames), *pairwise(first_frames)]
    # Not the median, since a recording at a low rate repeats most of its frames.
    largest = max((picture_difference(*pair) for pair in neighbours), default=0)
    allowed = np.clip(_MAX_FRAME_RATIO * largest, *_ALLOWANCE_RANGE)
    return np.array(picture_difference(last_frames[-1], first_frames[0]) / allowed)
