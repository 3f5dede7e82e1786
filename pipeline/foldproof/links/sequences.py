"""Runs of consecutive frames or slices.

Files sorted by class or source also come in stretches that look alike, but within such a stretch
the order means nothing. In a video the next frame is closer than the one after the next few.
"""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.ndimage import binary_closing

from foldproof.links.cuts import change_points, video_cuts
from foldproof.links.framing import framing_changes, surround
from foldproof.links.looks import distances, overall_looks, steadied
from foldproof.links.order import filming_order
from foldproof.links.thumbnails import COLOUR_SIDE, Thumbnails
from foldproof.utils.cores import native_threads

_FEWEST_FRAMES = 12
_ODD_FRAMES = 4
_LATER_LAGS = (3, 4, 5)
# A short stretch proves little alone, so it is judged with this many frames around it.
_CONTEXT = 200
# A series with this many files is judged without its neighbours, which may be of another kind.
_SPEAKS_FOR_ITSELF = 40
# The least `_Evidence.decay` and `continuity`: with that context, and for a stretch by itself.
_WITH_CONTEXT, _ALONE = (0.08, 0.8), (0.17, 0.9)
_LEAST_OWN_CONTINUITY = 0.5


def sequence_links(images: pd.DataFrame, thumbnails: Thumbnails) -> pd.DataFrame:
    """Links from each frame of a run to the next, scoring 1 for equal looks, 0 for unrelated."""
    if len(images) < _FEWEST_FRAMES:
        return pd.DataFrame()
    # Sums split over threads would round differently for each number of cores.
    with native_threads(1):
        return _links(images, thumbnails)


def _links(images: pd.DataFrame, thumbnails: Thumbnails) -> pd.DataFrame:
    colours = (each.colour for each in thumbnails.get(images.sha.tolist()))
    colour = np.fromiter(colours, (np.uint8, (COLOUR_SIDE, COLOUR_SIDE, 3)))
    looks = overall_looks(colour)
    positions, series = filming_order(images.rel_path.tolist(), looks)
    images, looks = images.iloc[positions], looks[positions]
    in_run = _in_runs(looks, series)
    if not in_run.any():
        return pd.DataFrame()

    # Still pictures would blur the scale on which videos differ, so cuts are sought without them.
    images, series = images[in_run], (series + (~in_run).cumsum())[in_run]
    steady = steadied(overall_looks(colour[positions[in_run]]))
    sizes = images[["width", "height"]].to_numpy()
    surrounds = (surround(each.grey) for each in thumbnails.get(images.sha.tolist()))
    sides, outlines = map(np.array, zip(*surrounds, strict=True))
    reframed = framing_changes(sides, outlines, sizes)
    continues = series[1:] == series[:-1]
    cut = video_cuts(steady, series, reframed)[1:] & continues
    if not _names_are_videos(series, images.class_id.to_numpy(), int(cut.sum())):
        continues &= ~cut
    likeness = 1 - distances(steady, 1)[:-1] / (2 * steady.var(axis=0).sum() + 1e-9)
    ids = images.sample_id.to_numpy()
    links = {"a": ids[:-1], "b": ids[1:], "kind": "sequence", "score": likeness.clip(0).round(2)}
    return pd.DataFrame(links)[continues]


def _names_are_videos(series: np.ndarray, classes: np.ndarray, cuts: int) -> bool:
    """Several named series with few cuts inside are one video each, unless they are the classes."""
    count = len(set(series))
    return count >= 3 and cuts <= 2 * count and count > len(set(classes))


def _in_runs(looks: np.ndarray, series: np.ndarray) -> np.ndarray:
    starts = change_points(steadied(looks), series)
    evidence, in_run = _Evidence(looks, starts), np.zeros(len(looks), dtype=bool)
    for start, end in pairwise([*np.flatnonzero(starts), len(looks)]):
        low, high = np.searchsorted(series, [series[start], series[start] + 1])
        if high - low < _SPEAKS_FOR_ITSELF:
            low, high = 0, len(looks)
        slack, last = max(0, _CONTEXT - (end - start)), max(low, high - _CONTEXT)
        firsts = {min(max(low, start - shift), last) for shift in (0, slack // 2, slack)}
        in_run[start:end] = evidence.reaches(start, end, *_ALONE) or (
            any(evidence.reaches(at, min(high, at + _CONTEXT), *_WITH_CONTEXT) for at in firsts)
            and evidence.continuity(start, end) >= _LEAST_OWN_CONTINUITY
        )
    # A flash or a black frame must not break its video in two.
    return binary_closing(np.pad(in_run, _ODD_FRAMES, "edge"), np.ones(_ODD_FRAMES + 1))[
        _ODD_FRAMES:-_ODD_FRAMES
    ]


class _Evidence:
    def __init__(self, looks: np.ndarray, starts: np.ndarray) -> None:
        stretch = pd.Series(starts.cumsum())
        self._next, *later = (
            np.where(stretch == stretch.shift(-lag), distances(looks, lag), np.nan)
            for lag in (1, *_LATER_LAGS)
        )
        # As a share of their sum, so that each frame has one vote, whatever its scale.
        self._gain = (np.array(later) - self._next) / (np.array(later) + self._next + 1e-9)
        far_lags = np.geomspace(min(30, len(looks) // 3), min(200, len(looks) // 2), 8).astype(int)
        far = [distances(looks, lag) for lag in far_lags]
        both_ways = np.array(far + [np.roll(d, lag) for d, lag in zip(far, far_lags, strict=True)])
        self._is_close = (self._next < both_ways).sum(axis=0) >= 0.75 * np.isfinite(both_ways).sum(
            0
        )

    def continuity(self, start: int, end: int) -> float:
        """The share of frames closer to the next than to most distant ones. Pairs give half."""
        has_next = np.isfinite(self._next[start:end])
        return float(self._is_close[start:end][has_next].mean()) if has_next.any() else 0.0

    def reaches(self, start: int, end: int, decay: float, continuity: float) -> bool:
        """`decay` is how much closer the next frame is than later ones; chance is discounted."""
        gains = self._gain[:, start:end]
        if (frames := np.isfinite(gains[0]).sum()) < _FEWEST_FRAMES // 2:
            return False
        enough = np.nanmean(gains) - 0.4 / np.sqrt(frames) >= decay
        return bool(enough) and self.continuity(start, end) >= continuity
