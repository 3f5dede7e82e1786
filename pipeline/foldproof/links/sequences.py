"""Link the consecutive frames of each video, or slices of each scan, among image files."""

import numpy as np
import pandas as pd

from foldproof.links.appearance import describe_appearance, lagged_distances, suppress_motion
from foldproof.links.cuts import find_video_cuts
from foldproof.links.frame_order import infer_frame_order
from foldproof.links.framing import find_framing_changes, measure_border
from foldproof.links.runs import MIN_FRAMES, find_frames_in_runs
from foldproof.links.thumbnails import Thumbnails
from foldproof.utils.cores import native_threads

# With this many series of names and no more cuts in each, the names are trusted over the cuts.
_MIN_NAMED_VIDEOS = 3
_MAX_CUTS_PER_NAMED_VIDEO = 2


def sequence_links(images: pd.DataFrame, thumbnails: Thumbnails) -> pd.DataFrame:
    """Link each frame to the next of its video, scoring from 0 (unrelated) to 1 (looks equal)."""
    if len(images) < MIN_FRAMES:
        return pd.DataFrame()
    # Sums split over threads would round differently for each number of cores.
    with native_threads(1):
        return _link_frames(images, thumbnails)


def _link_frames(images: pd.DataFrame, thumbnails: Thumbnails) -> pd.DataFrame:
    colour = thumbnails.get_colour(images.sha.tolist())
    features = describe_appearance(colour)
    order = infer_frame_order(images.rel_path.tolist(), features)
    in_run = find_frames_in_runs(features[order.positions], order.series)
    if not in_run.any():
        return pd.DataFrame()

    # Still pictures would blur the scale on which videos differ, so cuts are sought without them.
    positions = order.positions[in_run]
    frames = images.iloc[positions]
    # A still picture between two frames starts a new series.
    series = (order.series + (~in_run).cumsum())[in_run]
    features = suppress_motion(describe_appearance(colour[positions]))

    joins_next = series[1:] == series[:-1]
    is_cut = find_video_cuts(features, series, _is_reframed(frames, thumbnails))[1:] & joins_next
    if not _series_are_videos(series, frames.class_id.to_numpy(), int(is_cut.sum())):
        joins_next &= ~is_cut

    # The mean squared distance between two frames taken at random.
    unrelated_distance = 2 * features.var(axis=0).sum() + 1e-9
    similarity = 1 - lagged_distances(features, 1)[:-1] / unrelated_distance
    ids = frames.sample_id.to_numpy()
    links = {"a": ids[:-1], "b": ids[1:], "kind": "sequence", "score": similarity.clip(0).round(2)}
    return pd.DataFrame(links)[joins_next]


def _is_reframed(frames: pd.DataFrame, thumbnails: Thumbnails) -> np.ndarray:
    """Return whether the resolution or the black border changes at each frame."""
    borders = (measure_border(thumbnail.grey) for thumbnail in thumbnails.get(frames.sha.tolist()))
    depths, outlines = map(np.array, zip(*borders, strict=True))
    return find_framing_changes(depths, outlines, frames[["width", "height"]].to_numpy())


def _series_are_videos(series: np.ndarray, classes: np.ndarray, n_cuts: int) -> bool:
    """Return whether each series of names is one video, so that cuts inside it are ignored.

    That takes several series with few cuts, and more series than classes: else they may be classes.
    """
    n_series = len(set(series))
    return (
        n_series >= _MIN_NAMED_VIDEOS
        and n_cuts <= _MAX_CUTS_PER_NAMED_VIDEO * n_series
        and n_series > len(set(classes))
    )
