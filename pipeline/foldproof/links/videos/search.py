"""Search a dataset's videos for copies, for shared stretches and for stills of their frames."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foldproof.links.stored_results import stored_results
from foldproof.links.thumbnails import resize_square
from foldproof.links.videos.candidates import still_candidates, video_candidates
from foldproof.links.videos.compare import agree, picture_difference
from foldproof.links.videos.ticks import TICK_SIDE, TICKS_PER_SECOND, spectra, to_unit
from foldproof.utils.store import StoreTable

# Raise this when a change to this folder makes stored results wrong.
SEARCH_VERSION = 3
_MIN_LOOK = 0.9
# Videos whose motion agrees this well are copies. Below that, two of their frames must be equal,
# and either some motion agrees or there is hardly any.
_SURE_MOTION = 0.8
_SOME_MOTION = 0.4
# Two takes of one gesture can agree for a moment, so an overlap of fewer ticks needs more.
_BRIEF_TICKS = 20
_SURE_BRIEF_MOTION = 0.9
_MOTIONLESS = 12
_MAX_DIFFERENCE = 0.3
# Two videos that share this much of the longer one are near-copies. With less, they overlap.
_MIN_SHARE_OF_A_COPY = 0.7
_MIN_STILL_LOOK = 0.8
_VIDEOS_PER_STILL = 2
_TICKS_PER_STILL = 3
# The frames of a tick and of its two neighbours are tried, at up to 60 a second.
_AROUND_A_TICK = np.arange(-6, 12) / 60


class Clip(NamedTuple):
    """A video that a worker can read."""

    # The hash of its file.
    key: str
    ticks: np.ndarray
    # Returns the grey squares that are shown at rising times, by the time at which each starts.
    read: Callable[[Sequence[float]], Mapping[float, np.ndarray]]


class Still(NamedTuple):
    """A picture, by the hash of its file and as a grey square."""

    key: str
    grey: np.ndarray


class SharedMoment(NamedTuple):
    """The positions of two linked samples, and a time in each at which they show the same."""

    a: int
    b: int
    score: float
    kind: str
    seconds_a: float
    seconds_b: float


def copied_videos(clips: Sequence[Clip], store: Path) -> Iterator[SharedMoment]:
    """Yield the pairs of `clips` that agree wherever they overlap."""
    if len(clips) < 2:
        return
    candidates = video_candidates([clip.ticks for clip in clips]).drop(columns="similarity")
    pairs = {
        f"{clips[a].key} {clips[b].key} {tick_a} {tick_b}": (a, b, tick_a, tick_b)
        for a, b, tick_a, tick_b in candidates.to_numpy().tolist()
    }
    jobs = {key: (clips[a], clips[b], *ticks) for key, (a, b, *ticks) in pairs.items()}
    table = StoreTable(store, "video-pairs", [SEARCH_VERSION])
    results = stored_results(table, _compare_videos, jobs, "Comparing videos")
    for key, (a, b, _, _) in pairs.items():
        score, lag, middle = results[key].tolist()
        if score:
            longest = max(len(clips[a].ticks), len(clips[b].ticks))
            share = _shared_ticks(clips[a], clips[b], lag) / longest
            kind = "near" if share >= _MIN_SHARE_OF_A_COPY else "overlap"
            yield SharedMoment(a, b, score, kind, _seconds(middle), _seconds(middle - lag))


def stills_in_videos(
    stills: Sequence[Still], clips: Sequence[Clip], store: Path
) -> Iterator[SharedMoment]:
    """Yield each still `a` that is a frame of the video `b`."""
    if not stills or not clips:
        return
    small = np.array([resize_square(still.grey, TICK_SIDE) for still in stills])
    looks = to_unit(spectra(small))
    # For each still: how like it the best ticks of a video are, the video, and those ticks.
    nearest: list[list[tuple[float, int, list[int]]]] = [[] for _ in stills]
    candidates = sorted(still_candidates(small, [clip.ticks for clip in clips]), key=itemgetter(1))
    for b, pairs in groupby(candidates, itemgetter(1)):
        video_looks = to_unit(spectra(clips[b].ticks))
        for a, _ in pairs:
            similarity = video_looks @ looks[a]
            ticks = np.argsort(-similarity, kind="stable")[:_TICKS_PER_STILL]
            if similarity[ticks[0]] >= _MIN_STILL_LOOK:
                nearest[a].append((-similarity[ticks[0]], b, sorted(ticks.tolist())))
    chosen = {
        f"{stills[a].key} {clips[b].key}": (a, b, ticks)
        for a, videos in enumerate(nearest)
        for _, b, ticks in sorted(videos)[:_VIDEOS_PER_STILL]
    }
    jobs = {key: (stills[a].grey, clips[b].read, ticks) for key, (a, b, ticks) in chosen.items()}
    table = StoreTable(store, "video-stills", [SEARCH_VERSION])
    results = stored_results(table, _compare_still, jobs, "Comparing stills")
    best: dict[int, SharedMoment] = {}
    for key, (a, b, _) in chosen.items():
        difference, seconds = results[key].tolist()
        # A frame has one video. If that has copies, they are linked to it.
        if difference <= _MAX_DIFFERENCE and (a not in best or 1 - difference > best[a].score):
            best[a] = SharedMoment(a, b, 1 - difference, "overlap", 0, seconds)
    yield from best.values()


def _seconds(tick: float) -> float:
    return max(0, (tick + 0.5) / TICKS_PER_SECOND)


def _shared_ticks(a: Clip, b: Clip, lag: float) -> float:
    return min(len(a.ticks), lag + len(b.ticks)) - max(0, lag)


def _compare_videos(job: tuple[Clip, Clip, int, int]) -> np.ndarray:
    """Return the score, which is 0 unless they match, and the `lag` and `middle` of the match."""
    a, b, tick_a, tick_b = job
    found = agree(a.ticks, b.ticks, tick_a, tick_b)
    score = 0.0
    is_brief = _shared_ticks(a, b, found.lag) < _BRIEF_TICKS
    sure_motion = _SURE_BRIEF_MOTION if is_brief else _SURE_MOTION
    if found.look >= _MIN_LOOK and found.motion >= sure_motion:
        score = found.motion
    elif found.look >= _MIN_LOOK and (found.motion >= _SOME_MOTION or found.movement < _MOTIONLESS):
        [grey] = a.read([_seconds(found.middle)]).values()
        difference, _ = _compare_still((grey, b.read, [round(found.middle - found.lag)]))
        score = _SURE_MOTION * (1 - difference) if difference <= _MAX_DIFFERENCE else 0
    return np.array([score, found.lag, found.middle])


def _compare_still(
    job: tuple[np.ndarray, Callable[[Sequence[float]], Mapping[float, np.ndarray]], list[int]],
) -> np.ndarray:
    """Return the least difference of a picture from the frames near some ticks, and its time."""
    grey, read, ticks = job
    times = np.add.outer(np.divide(ticks, TICKS_PER_SECOND), _AROUND_A_TICK)
    frames = read(np.unique(times.clip(0).round(3)).tolist())
    return np.array(min((picture_difference(grey, frame), time) for time, frame in frames.items()))
