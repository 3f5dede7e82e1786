"""Sample a volume on other grids. Positions count voxels, from the centre of the first."""

from collections.abc import Sequence

import numpy as np
lazy from scipy import ndimage


def normalise(voxels: np.ndarray) -> np.ndarray:
    """Return float32 voxels from 0 to 1, without outliers, whatever their unit and offset."""
    finite = np.nan_to_num(voxels.astype(np.float32), posinf=0, neginf=0)
    stride = 1 + int(finite.size ** (1 / 3)) // 64
    low, high = np.percentile(finite[::stride, ::stride, ::stride], [0.2, 99.8])
    if low == high:
        low, high = finite.min(), finite.max()
    return ((finite.clip(low, high) - low) / (high - low or 1)).astype(np.float32)


def sample(voxels: np.ndarray, positions: Sequence[np.ndarray], blur: np.ndarray) -> np.ndarray:
    """Return the volume at each axis's `positions`, under a Gaussian of `blur` voxels."""
    weights = []
    for length, axis_positions, sigma in zip(voxels.shape, positions, blur, strict=True):
        offsets = np.arange(length) - axis_positions.clip(0, length - 1)[:, None]
        # A narrower Gaussian would not interpolate smoothly.
        gaussian = np.exp(-0.5 * np.square(offsets / max(sigma, 0.5)))
        gaussian[gaussian < 1e-4] = 0
        weights.append((gaussian / gaussian.sum(axis=1, keepdims=True)).astype(np.float32))
    for axis_weights in weights:
        # Each product moves the first axis to the end, so three restore their order.
        voxels = np.tensordot(voxels, axis_weights, (0, 1))
    return voxels


def detail(voxels: np.ndarray, sigma: float) -> np.ndarray:
    """Return what is finer than `sigma` voxels."""
    return voxels - ndimage.gaussian_filter(voxels, sigma)
