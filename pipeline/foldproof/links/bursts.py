"""Link the few photographs that were taken of one object in a row, such as a leaf's four sides.

Such pictures differ too much to be aligned, but they have consecutive numbers and share their
colours and texture. Files that are merely sorted by kind do so too, so bursts are accepted only if
keypoints also match far more often inside them than between them.
"""

import cv2
import numpy as np
import pandas as pd
from scipy.linalg import eigh

from foldproof.links.appearance import colour_histograms, lagged_distances, principal_components
from foldproof.links.cuts import find_change_points
from foldproof.links.fit import fit_keypoints
from foldproof.links.frame_order import infer_frame_order
from foldproof.links.table import MAX_INFERRED_SCORE
from foldproof.links.thumbnails import COLOUR_SIDE, SIDE, Thumbnails

_MIN_IMAGES = 24
# A picture this many places later is taken to be of another object.
_FAR_LAG = 6
# The next picture must be closer than that one this often, after discounting chance.
_MIN_CLOSER_SHARE = 0.55
_CHANCE_SHARE = 1.0
_MAX_BURST_LENGTH = 12
# In units of the median squared distance between neighbours.
_CUT_PENALTY = 1.5
# Fewer images support fewer components.
_IMAGES_PER_COMPONENT = 8
_RIDGE = 0.1

_N_PROBES = 100
_MIN_SPOTS = 12
_MIN_MATCHING_SHARE = 0.15
_MIN_MATCHING_RATIO = 2.5

_TEXTURE_SIGMAS = (1, 2, 4)
_TEXTURE_QUANTILES = np.array([0.03, 0.2, 0.8, 0.97])


def burst_links(images: pd.DataFrame, thumbnails: Thumbnails) -> pd.DataFrame:
    """Link each picture to the next of its burst, as a `view`.

    The column `joined` names the sets of `images` that are already known to belong together.
    """
    if len(images) < _MIN_IMAGES:
        return pd.DataFrame()
    colour = thumbnails.get_colour(images.sha)
    middle = slice(COLOUR_SIDE // 4, -COLOUR_SIDE // 4)
    blocks = [colour_histograms(colour[:, middle, middle]), colour_histograms(colour)]
    features = principal_components(*blocks)
    order = infer_frame_order(images.rel_path.tolist(), features)
    images, features = images.iloc[order.positions], features[order.positions]
    series = pd.Series(order.series)
    in_bursts = _find_bursty_series(features, series, images.joined.to_numpy())
    if in_bursts.sum() < _MIN_IMAGES:
        return pd.DataFrame()

    images, series = images[in_bursts], order.series[in_bursts]
    textures = np.array([_describe_texture(each.grey) for each in thumbnails.get(images.sha)])
    blocks = [block[order.positions[in_bursts]] for block in blocks]
    features = principal_components(*blocks, textures / (textures.std(axis=0) + 1e-3))
    features = _keep_what_lasts(features[:, -(len(images) // _IMAGES_PER_COMPONENT) :])
    steps = lagged_distances(features, 1)[:-1]
    penalty = _CUT_PENALTY * np.median(steps)
    joins_next = ~find_change_points(features, series, penalty, _MAX_BURST_LENGTH)[1:]
    if not _keypoints_confirm(images.sha.to_numpy(), np.flatnonzero(joins_next), thumbnails):
        return pd.DataFrame()

    similarity = 1 - steps / np.nanmean(lagged_distances(features, _FAR_LAG))
    scores = (MAX_INFERRED_SCORE * similarity.clip(0)).round(2)
    ids = images.sample_id.to_numpy()
    return pd.DataFrame({"a": ids[:-1], "b": ids[1:], "kind": "view", "score": scores})[joins_next]


def _find_bursty_series(features: np.ndarray, series: pd.Series, joined: np.ndarray) -> np.ndarray:
    """Return whether each image is in a series whose neighbours are more alike than chance.

    Neighbours that are already joined do not count, since they say nothing about the others.
    """
    is_closer = pd.Series(lagged_distances(features, 1) < lagged_distances(features, _FAR_LAG))
    counts = (series == series.shift(-_FAR_LAG)) & (joined != np.roll(joined, -1))
    by_series = is_closer.astype(float).where(counts).groupby(series)
    share = by_series.transform("mean") - _CHANCE_SHARE / np.sqrt(by_series.transform("count"))
    return (share >= _MIN_CLOSER_SHARE).to_numpy()


def _describe_texture(grey: np.ndarray) -> np.ndarray:
    """Return how strong the light and dark spots are in a picture's middle, at several scales."""
    middle = grey[SIDE // 4 : -SIDE // 4, SIDE // 4 : -SIDE // 4].astype(np.float32)
    blurred = [middle, *(cv2.GaussianBlur(middle, (0, 0), sigma) for sigma in _TEXTURE_SIGMAS)]
    bands = np.sort(np.diff(blurred, axis=0).reshape(len(_TEXTURE_SIGMAS), -1))
    return np.log1p(np.abs(bands[:, (_TEXTURE_QUANTILES * middle.size).astype(int)])).ravel()


def _keep_what_lasts(features: np.ndarray) -> np.ndarray:
    """Weight each direction by how much less neighbours differ in it than pictures far apart."""
    near, far = (
        np.cov((features[lag:] - features[:-lag]).T, dtype=np.float64) for lag in (1, _FAR_LAG)
    )
    ridge = (_RIDGE * near.diagonal().mean() + 1e-9) * np.eye(len(near))
    ratios, directions = eigh(far, near + ridge)
    return features @ directions * np.sqrt(1 - 1 / np.maximum(ratios, 1))


def _keypoints_confirm(shas: np.ndarray, joining: np.ndarray, thumbnails: Thumbnails) -> bool:
    """Return whether the pictures at `joining` match the next one clearly more than a far one."""
    joining = joining[joining < len(shas) - _FAR_LAG]
    probes = joining[:: len(joining) // _N_PROBES + 1]

    def count_matching(lag: int) -> int:
        firsts, seconds = (list(thumbnails.get(shas[probes + step])) for step in (0, lag))
        fits = (
            fit_keypoints(a.keypoints, b.keypoints) for a, b in zip(firsts, seconds, strict=True)
        )
        return sum(fit is not None and fit.n_spots >= _MIN_SPOTS for fit in fits)

    n_matching = count_matching(1)
    return n_matching >= max(
        _MIN_MATCHING_SHARE * len(probes), _MIN_MATCHING_RATIO * (count_matching(_FAR_LAG) + 1)
    )
