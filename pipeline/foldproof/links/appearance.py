"""Describe a frame's overall appearance as a feature vector that changes slowly within a video."""

from collections.abc import Sequence

import numpy as np

from foldproof.links.thumbnails import COLOUR_SIDE

_LAYOUT_SIDE = 8
_N_COMPONENTS = 40
# Three bits for each of red, green and blue.
_N_BINS = 512
_FINE_BITS = 4
_N_COMMON_COLOURS = 256
_N_TINT_QUANTILES = 5
# How many of the raw features describe the layout, the histogram and the tint.
_BLOCK_WIDTHS = (3 * _LAYOUT_SIDE**2, _N_BINS, 2 * _N_TINT_QUANTILES)
_CHUNK_SIZE = 256
# Larger steps between consecutive frames may be cuts.
_ORDINARY_STEP_QUANTILE = 0.9


def describe_appearance(colour: np.ndarray) -> np.ndarray:
    """Return [frames, components] features of colour thumbnails [frames, side, side, 3].

    They are the principal components of layout, colour histogram and tint, weighted equally.
    """
    features = np.empty((len(colour), sum(_BLOCK_WIDTHS)), dtype=np.float32)
    for start in range(0, len(colour), _CHUNK_SIZE):
        chunk = slice(start, start + _CHUNK_SIZE)
        features[chunk] = _raw_features(colour[chunk])
    return _reduce_blocks(features, _BLOCK_WIDTHS)


def principal_components(*blocks: np.ndarray) -> np.ndarray:
    """Return the components, the largest last, of blocks [images, features] weighted equally."""
    widths = [block.shape[1] for block in blocks]
    return _reduce_blocks(np.hstack(blocks, dtype=np.float32), widths)


def colour_histograms(colour: np.ndarray) -> np.ndarray:
    """Return the root of the share of each image's pixels in each of the commonest colours."""
    bins = _colour_bins(colour, _FINE_BITS)
    totals = np.bincount(bins.ravel(), minlength=8**_FINE_BITS)
    common = np.argsort(-totals, kind="stable")[:_N_COMMON_COLOURS]
    counts = (np.bincount(row, minlength=len(totals))[common] for row in bins)
    return np.sqrt(np.fromiter(counts, (np.float32, len(common))) / bins.shape[1])


def _colour_bins(colour: np.ndarray, bits: int) -> np.ndarray:
    """Return [images, pixels]: the number of each pixel's colour, with `bits` for each channel."""
    red, green, blue = np.moveaxis(colour.reshape(len(colour), -1, 3) >> (8 - bits), -1, 0)
    return (red.astype(np.int16) << bits | green) << bits | blue


def _reduce_blocks(features: np.ndarray, widths: Sequence[int]) -> np.ndarray:
    """Do the work of `principal_components` on blocks that lie side by side, overwriting them."""
    for block in np.split(features, np.cumsum(widths)[:-1], axis=1):
        block -= block.mean(axis=0)
        # The floor keeps the tint of grey images, which is only noise, from being blown up.
        block /= np.sqrt(block.var(axis=0).sum() + 1e-3)
    if len(features) < features.shape[1] / 2:
        # Few images span few directions, so turning into those leaves a far smaller problem.
        features = np.linalg.qr(features.T, mode="r").T
        features = np.pad(features, ((0, 0), (max(0, _N_COMPONENTS - len(features)), 0)))
    _, eigenvectors = np.linalg.eigh(features.T @ features)
    return features @ eigenvectors[:, -_N_COMPONENTS:]


def _raw_features(colour: np.ndarray) -> np.ndarray:
    """Return each thumbnail's layout, colour histogram and tint, side by side."""
    n_frames = len(colour)
    # Layout: the mean colour of each cell of a coarse grid.
    cell_side = COLOUR_SIDE // _LAYOUT_SIDE
    strips = colour.reshape(n_frames, _LAYOUT_SIDE, cell_side, COLOUR_SIDE, 3)
    row_sums = strips.sum(axis=2, dtype=np.float32)
    cell_sums = np.sum([row_sums[:, :, offset::cell_side] for offset in range(cell_side)], axis=0)
    layout = cell_sums.reshape(n_frames, -1) / cell_side**2 / 255

    channels = np.moveaxis(colour.reshape(n_frames, -1, 3), -1, 0).astype(np.int16, order="C")
    bins = _colour_bins(colour, bits=3)
    histogram = np.array([np.bincount(row, minlength=_N_BINS) for row in bins], dtype=np.float32)

    # Tint: five quantiles of red / green and of blue / green. The offset steadies dark pixels.
    red, green, blue = channels + np.float32(8)
    ratios = np.sort(np.stack([red / green, blue / green]))
    quantiles = ratios[..., (np.arange(1, 10, 2) * COLOUR_SIDE**2) // 10]
    return np.hstack([layout, np.sqrt(histogram / COLOUR_SIDE**2), *np.log(quantiles)])


def suppress_motion(features: np.ndarray) -> np.ndarray:
    """Shrink the directions in which consecutive frames differ, leaving what marks their video."""
    steps = np.diff(features, axis=0).astype(np.float64)
    squared_lengths = np.square(steps).sum(axis=1)
    ordinary = steps[squared_lengths <= np.quantile(squared_lengths, _ORDINARY_STEP_QUANTILE)]
    variances, directions = np.linalg.eigh(ordinary.T @ ordinary / len(ordinary))
    return features @ directions / np.sqrt(variances + variances.mean() + 1e-9)


def lagged_distances(features: np.ndarray, lag: int) -> np.ndarray:
    """Return the squared distance from each frame to the one `lag` later, or NaN past the end."""
    distances = np.full(len(features), np.nan)
    distances[:-lag] = np.square(features[lag:] - features[:-lag]).sum(axis=1)
    return distances
