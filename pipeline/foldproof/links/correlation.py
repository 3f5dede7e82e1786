"""Measure how well two aligned, band-pass filtered images agree."""

import numpy as np

# The share of an image's height that a caption may cover.
_CAPTION_SHARE = 0.22


def full_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Return the correlation of two images over all their pixels."""
    return _normalise(np.array([np.vdot(*factors) for factors in _factors(first, second)]))


def correlation_without_caption(first: np.ndarray, second: np.ndarray, side: int) -> np.ndarray:
    """Return the best correlation when any one band of rows, a possible caption, is left out.

    It takes two images, or two stacks of them. `side` is their size before margins were cut off.
    """
    row_sums = np.array([np.einsum("...j,...j->...", *pair) for pair in _factors(first, second)])
    cumulative = np.zeros((*row_sums.shape[:-1], row_sums.shape[-1] + 1))
    row_sums.cumsum(axis=-1, dtype=np.float64, out=cumulative[..., 1:])
    band_height = round(_CAPTION_SHARE * side)
    band_sums = cumulative[..., band_height:] - cumulative[..., :-band_height]
    return _normalise(cumulative[..., -1:] - band_sums).max(axis=-1)


def _factors(first: np.ndarray, second: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the operands of the three inner products that make up a correlation."""
    return [(first, second), (first, first), (second, second)]


def _normalise(inner_products: np.ndarray) -> np.ndarray:
    """Turn the three inner products into a correlation. The added 1 lets blank images score 0."""
    cross, first_energy, second_energy = inner_products
    return cross / np.sqrt(first_energy * second_energy + 1)
