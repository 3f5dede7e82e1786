"""Link the frames of videos by their pixels alone, where their names give no order.

A frame lies far closer to a few others than to the rest of the dataset, which a still picture
seldom does. Such neighbours form clusters. Colours can deceive, so a cluster counts as a video only
if keypoints align many of its pictures too, and only if much of the dataset is in such clusters.
"""

import numpy as np
import pandas as pd

from foldproof.links.appearance import describe_appearance
from foldproof.links.candidates import pair_keys
from foldproof.links.groups import components
from foldproof.links.index import InvertedIndex
from foldproof.links.judge import MIN_SCORE, is_detailed
from foldproof.links.table import MAX_INFERRED_SCORE
from foldproof.links.thumbnails import Thumbnails

_MIN_IMAGES = 24
_N_NEIGHBOURS = 10
_N_CLOSE_NEIGHBOURS = 3
# The neighbour of this rank is taken to be from another video. Squared distances are measured
# against its own: the first share forms clusters, and the second attaches fragments.
_BACKGROUND_RANK = 40
_MAX_CLOSE_DISTANCE = 0.3
_MAX_FRAGMENT_DISTANCE = 0.7
_MAX_FRAGMENT_LENGTH = 6
_MIN_VIDEO_LENGTH = 5
_MIN_ALIGNED_SHARE = 0.4
_MIN_VIDEO_SHARE = 0.3
# Where this share is video, the other clusters are too. Elsewhere they may be still pictures.
_ALL_VIDEO_SHARE = 0.55
_CHUNK_SIZE = 8192


def loose_frame_links(
    images: pd.DataFrame, thumbnails: Thumbnails, alignments: pd.DataFrame
) -> pd.DataFrame:
    """Link each frame to the few that look most like it, as a `view`.

    `images` holds no copies. `alignments` are rows of `find_alignments` that are no copies either,
    where `a` and `b` are labels in the index of `images`.
    """
    is_good = (alignments.score >= MIN_SCORE) & is_detailed(alignments)
    ends = np.array([images.index.get_indexer(alignments[end][is_good]) for end in "ab"])
    ends = ends[:, (ends >= 0).all(axis=0)]
    min_aligned = _MIN_VIDEO_SHARE * _MIN_ALIGNED_SHARE * len(images)
    if len(images) < _MIN_IMAGES or len(np.unique(ends)) < min_aligned:
        return pd.DataFrame()

    pairs = _find_neighbours(describe_appearance(thumbnails.get_colour(images.sha)))
    is_close = (pairs["rank"] < _N_CLOSE_NEIGHBOURS) & (pairs.distance < _MAX_CLOSE_DISTANCE)
    links = pairs[is_close]
    in_video = _find_videos(components(len(images), links.a, links.b), *ends)
    if in_video.mean() < _MIN_VIDEO_SHARE:
        return pd.DataFrame()

    links = pairs[is_close | np.isin(pair_keys(pairs.a, pairs.b), pair_keys(*ends))]
    if in_video.mean() >= _ALL_VIDEO_SHARE:
        links = _attach_fragments(links, pairs, len(images))
    else:
        links = links[in_video[links.a] & in_video[links.b]]
    ids = images.sample_id.to_numpy()
    first, second = np.sort(links[["a", "b"]]).T
    scores = (MAX_INFERRED_SCORE * (1 - links.distance.to_numpy()).clip(0)).round(2)
    table = pd.DataFrame({"a": ids[first], "b": ids[second], "kind": "view", "score": scores})
    return table.drop_duplicates(["a", "b"])


def _find_videos(clusters: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return whether each image is in a cluster that the aligned pairs (a, b) confirm."""
    is_inside = clusters[a] == clusters[b]
    is_aligned = np.isin(np.arange(len(clusters)), [a[is_inside], b[is_inside]])
    sizes = np.bincount(clusters)[clusters]
    aligned_shares = np.bincount(clusters, is_aligned)[clusters] / sizes
    return (sizes >= _MIN_VIDEO_LENGTH) & (aligned_shares >= _MIN_ALIGNED_SHARE)


def _attach_fragments(links: pd.DataFrame, pairs: pd.DataFrame, n_images: int) -> pd.DataFrame:
    """Join each small cluster to its nearest: a few frames cut off from their video would leak."""
    pairs = pairs[pairs.distance < _MAX_FRAGMENT_DISTANCE].sort_values("distance", kind="stable")
    while True:
        clusters = components(n_images, links.a, links.b)
        is_fragment = np.bincount(clusters)[clusters] <= _MAX_FRAGMENT_LENGTH
        leaving = pairs[is_fragment[pairs.a] & (clusters[pairs.a] != clusters[pairs.b])]
        if leaving.empty:
            return links
        links = pd.concat([links, leaving[~pd.Index(clusters[leaving.a]).duplicated()]])


def _find_neighbours(features: np.ndarray) -> pd.DataFrame:
    """Return the closest few `b` of each `a` in order, with `distance` against the background."""
    # On a large sphere, the order of inner products is nearly that of the distances.
    squared_lengths = np.square(features).sum(axis=1, keepdims=True)
    radius = 3 * np.sqrt(squared_lengths.max()) + 1e-6
    points = np.float32(np.hstack([features, np.sqrt(radius**2 - squared_lengths)]) / radius)
    index = InvertedIndex(points)
    n_neighbours = min(_BACKGROUND_RANK, len(points) // 2) + 1
    tables = []
    background = np.zeros(len(points))
    for start in range(0, len(points), _CHUNK_SIZE):
        hits = index.search(points[start : start + _CHUNK_SIZE], n_neighbours, 0)
        a, b = hits.query + start, hits.entry
        distances = np.square(features[a] - features[b]).sum(axis=1)
        np.maximum.at(background, a, distances)
        table = pd.DataFrame({"a": a, "b": b, "distance": distances})[a != b]
        tables.append(table.groupby("a").head(_N_NEIGHBOURS))
    pairs = pd.concat(tables, ignore_index=True)
    scale = np.minimum(background[pairs.a], background[pairs.b])
    ranks = pairs.groupby("a").cumcount()
    return pairs.assign(distance=pairs.distance / (scale + 1e-9), rank=ranks)
