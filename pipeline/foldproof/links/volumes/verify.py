"""Refine the alignment of two volumes, and measure how well their finest detail agrees."""

import numpy as np
lazy from scipy import ndimage

from foldproof.links.volumes.candidates import Alignment
from foldproof.links.volumes.grids import detail, sample

# Each comparison samples at most this many cells along an axis.
_MAX_CELLS = 48
_MIN_CELLS = 6
_BLUR_IN_CELLS = 0.7
_DETAIL_SIGMA = 1.2
_N_REFINEMENTS = 4
# Below this first correlation, refining the alignment would not help.
_HOPELESS = 0.2
MIN_SCORE = 0.85
# Two scans of one shape agree along its edges. Only a copy also agrees in the quietest cells, which
# are this share of all.
_QUIET_SHARE = 0.5
_MIN_QUIET_CORRELATION = 0.5
# Less detail than this, in a volume that runs from 0 to 1, means padding or a clipped region.
_MIN_DETAIL = 1e-5


def detail_agreement(a: np.ndarray, b: np.ndarray, alignment: Alignment) -> float:
    """Return the correlation of two normalised volumes' detail, where they overlap.

    A large volume is compared coarsely as a whole, and then voxel by voxel around the anchor.
    """
    b = b.transpose(alignment.axes)
    scale, offset = alignment.scale.astype(float), alignment.offset.astype(float)
    # Everything is measured in the voxels of a. The coarser volume sets the finest useful cell.
    finest = np.maximum(1, 1 / np.abs(scale))
    ends_of_b = np.sort([-offset / scale, (np.array(b.shape) - 1 - offset) / scale], axis=0)
    low = np.maximum(0, ends_of_b[0]) + finest
    high = np.minimum(np.array(a.shape) - 1, ends_of_b[1]) - finest
    if ((high - low) / finest < _MIN_CELLS).any():
        return 0
    cell = np.maximum(finest, (high - low) / _MAX_CELLS)
    score, scale, offset = _align_region(a, b, (low, high), cell, scale, offset)
    if score < MIN_SCORE or (cell <= 1.5 * finest).all():
        return score
    size = np.minimum(high - low, _MAX_CELLS * finest)
    start = (alignment.anchor - size / 2).clip(low, high - size)
    return min(score, _align_region(a, b, (start, start + size), finest, scale, offset)[0])


def _align_region(
    a: np.ndarray,
    b: np.ndarray,
    region: tuple[np.ndarray, np.ndarray],
    cell: np.ndarray,
    scale: np.ndarray,
    offset: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray]:
    """Refine each axis's scale and offset by Gauss–Newton, and return them after the score."""
    low, high = region
    centre = (low + high) / 2
    positions = [np.arange(low[axis], high[axis], cell[axis]) for axis in range(3)]
    blur = _BLUR_IN_CELLS * cell
    fixed = detail(sample(a, positions, blur), _DETAIL_SIGMA)
    # How the detail changes with a shift, and with a stretch, along each axis.
    shifts = np.gradient(fixed, *cell)
    distances = np.ix_(*(positions[axis] - centre[axis] for axis in range(3)))
    stretches = [shift * distance for shift, distance in zip(shifts, distances, strict=True)]
    basis = np.stack([fixed, *shifts, *stretches]).reshape(7, -1)
    solver = np.linalg.pinv(basis @ basis.T) @ basis

    score, best = 0.0, fixed
    for _ in range(_N_REFINEMENTS):
        positions_in_b = [scale[axis] * positions[axis] + offset[axis] for axis in range(3)]
        moving = detail(sample(b, positions_in_b, blur * np.abs(scale)), _DETAIL_SIGMA)
        if (correlation := _correlation(fixed, moving)) > score:
            score, best = correlation, moving
        gain, *changes = solver @ moving.ravel()
        if score < _HOPELESS or gain <= 0:
            break
        # Central differences understate a slope of fine detail, so a full step would overshoot.
        shift, stretch = -0.75 * np.reshape(changes, (2, 3)) / gain
        offset = offset + scale * (shift - stretch * centre)
        scale = scale * (1 + stretch)
    if score >= MIN_SCORE and (quiet := _quiet_correlation(fixed, best)) < _MIN_QUIET_CORRELATION:
        score = quiet
    return score, scale, offset


def _quiet_correlation(fixed: np.ndarray, moving: np.ndarray) -> float:
    """Correlate the cells that lie furthest from any edge, where little but noise is left."""
    # Mixed differences along all three axes keep the noise, and cancel a straight edge.
    fixed, moving = (np.diff(np.diff(np.diff(each, axis=0), axis=1)) for each in (fixed, moving))
    activity = [ndimage.uniform_filter(np.abs(each), 3) for each in (fixed, moving)]
    is_measured = np.minimum(*activity) > _MIN_DETAIL
    if not is_measured.any():
        return 0
    total = np.add(*activity)
    is_quiet = is_measured & (total <= np.quantile(total[is_measured], _QUIET_SHARE))
    return _correlation(fixed[is_quiet], moving[is_quiet])


def _correlation(fixed: np.ndarray, moving: np.ndarray) -> float:
    """Correlate with strong edges flattened: all heads have a skull, but each has its own grain."""
    x, y = (np.tanh(each.ravel() / (np.abs(each).mean() + 1e-12)) for each in (fixed, moving))
    return float(x @ y / (np.linalg.norm(x) * np.linalg.norm(y) + 1e-12))
