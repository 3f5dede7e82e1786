"""Describe the strongest blobs of a volume, whatever the order and direction of its axes."""

from collections.abc import Iterator

import numpy as np
lazy from scipy import ndimage

from foldproof.links.volumes.grids import detail, sample

# One grid has this many cells along each axis, and serves a copy whose header is wrong. The others
# have cubic cells of a fixed size in millimetres, and serve a cropped copy.
_CELLS = 28
_MAX_CELLS_ALONG_AXIS = 256
_SIZES_PER_OCTAVE = 2
_N_SIZES = 2
_BLUR_IN_CELLS = 1.0
_BLOB_SIGMA = 1.6
_KEYPOINTS_PER_GRID = 32
_MARGIN = 2
# A mask or a drawn shape has no grain, so a copy of it cannot be told from another of its kind.
_MIN_LEVELS = 16
# A descriptor samples a cube around its keypoint at these offsets, in cells.
_OFFSETS = np.array([-2.25, -0.75, 0.75, 2.25])
_CUBE = np.stack(np.meshgrid(_OFFSETS, _OFFSETS, _OFFSETS, indexing="ij"), -1).reshape(-1, 3)

KEYPOINT = np.dtype(
    [
        ("position", "f4", 3),
        # The size of a cell of its grid, in voxels.
        ("cell", "f4", 3),
        # Axis i of the descriptor runs along the volume's axis `axes[i]`, in direction `signs[i]`.
        ("axes", "i1", 3),
        ("signs", "i1", 3),
        ("descriptor", "f2", len(_CUBE)),
    ]
)


def find_keypoints(voxels: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Return the `KEYPOINT`s of a normalised volume, on all of its grids."""
    if len(np.unique(voxels[::2, ::2, ::2])) < _MIN_LEVELS:
        return np.empty(0, KEYPOINT)
    cells = _cell_sizes(np.array(voxels.shape), spacing)
    return np.concatenate([_keypoints_on_grid(voxels, cell) for cell in cells])


def _cell_sizes(shape: np.ndarray, spacing: np.ndarray) -> Iterator[np.ndarray]:
    yield shape / _CELLS
    extent = shape * spacing
    ideal = max(np.cbrt(extent.prod()) / _CELLS, extent.max() / _MAX_CELLS_ALONG_AXIS)
    # Sizes come from one ladder, so a volume and its crop have one in common.
    rung = np.ceil(np.log2(ideal) * _SIZES_PER_OCTAVE)
    for below in range(_N_SIZES):
        yield 2 ** ((rung - below) / _SIZES_PER_OCTAVE) / spacing


def _keypoints_on_grid(voxels: np.ndarray, cell: np.ndarray) -> np.ndarray:
    counts = np.maximum(1, np.round(voxels.shape / cell).astype(int))
    origin = (np.array(voxels.shape) - 1 - (counts - 1) * cell) / 2
    positions = [origin[axis] + cell[axis] * np.arange(counts[axis]) for axis in range(3)]
    blobs = detail(sample(voxels, positions, _BLUR_IN_CELLS * cell), _BLOB_SIGMA)
    centres = _strongest_extremes(blobs)

    # The side on which a cube is brighter gives each axis its direction, and its rank.
    moments = _sample_cubes(blobs, centres[:, None] + _CUBE) @ _CUBE
    axes = np.argsort(-np.abs(moments), axis=1, kind="stable")
    signs = np.where(np.take_along_axis(moments, axes, axis=1) < 0, -1, 1)
    frames = np.eye(3)[axes] * signs[..., None]
    cubes = _sample_cubes(blobs, centres[:, None] + _CUBE @ frames)
    # The blob itself is in every cube, and would make them all alike.
    radii = np.square(_CUBE).sum(axis=1)
    for radius in np.unique(radii):
        cubes[:, radii == radius] -= 0.7 * cubes[:, radii == radius].mean(axis=1, keepdims=True)

    keypoints = np.empty(len(centres), KEYPOINT)
    keypoints["position"], keypoints["cell"] = origin + centres * cell, cell
    keypoints["axes"], keypoints["signs"] = axes, signs
    keypoints["descriptor"] = cubes / (np.linalg.norm(cubes, axis=1, keepdims=True) + 1e-12)
    return keypoints


def _strongest_extremes(blobs: np.ndarray) -> np.ndarray:
    """Return [extremes, 3]: where the strongest maxima and minima lie, to a fraction of a cell."""
    strength = np.abs(blobs)
    is_extreme = (strength == ndimage.maximum_filter(strength, 3)) & (strength > 1e-4)
    inner = is_extreme[(slice(_MARGIN, -_MARGIN),) * 3]
    cells = np.argwhere(inner) + _MARGIN
    cells = cells[np.argsort(-strength[*cells.T], kind="stable")[:_KEYPOINTS_PER_GRID]]
    # The vertex of a parabola through each extreme and its two neighbours, along each axis.
    steps = np.eye(3, dtype=int)
    before = strength[*(cells[:, None] - steps).T].T
    after = strength[*(cells[:, None] + steps).T].T
    curvature = 2 * strength[*cells.T][:, None] - before - after
    return cells + (after - before) / (2 * curvature + 1e-12)


def _sample_cubes(blobs: np.ndarray, points: np.ndarray) -> np.ndarray:
    return ndimage.map_coordinates(blobs, np.moveaxis(points, -1, 0), order=1, mode="nearest")
