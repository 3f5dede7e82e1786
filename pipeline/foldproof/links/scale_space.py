"""Find the blobs of a picture at every scale, as extrema of its differences of Gaussians.

This is the detector of SIFT (Lowe, 2004) at a fraction of OpenCV's cost. The picture is not
doubled first, and all octaves lie side by side on one canvas, so that each filter runs once.
"""

from typing import NamedTuple

import cv2
import numpy as np

_BASE_SIGMA = 0.8
# The blur that a picture has from being sampled.
_PIXEL_SIGMA = 0.5
_LEVELS_PER_OCTAVE = 3
_LEVEL_RATIO = 2 ** (1 / _LEVELS_PER_OCTAVE)
_N_OCTAVES = 4
# Octaves are padded by this much, so that blurring does not mix them.
_PADDING = 3
# In grey levels. Skin and tissue are faint, so only the noise of rounding is left out.
_MIN_CONTRAST = 0.1
# A blob that is this much more curved in one direction than in the other is an edge.
_MAX_CURVATURE_RATIO = 10
# Large blobs survive shrinking and blur, so contrast is weighted by size to this power.
_SIZE_EXPONENT = 0.3


class Blobs(NamedTuple):
    """Blobs as parallel arrays. `centres` (x, y) and `sigmas` are in pixels of the canvas."""

    centres: np.ndarray
    sigmas: np.ndarray
    levels: np.ndarray
    octaves: np.ndarray

    def take(self, chosen: np.ndarray) -> Blobs:
        return Blobs(*(field[chosen] for field in self))


class ScaleSpace:
    """A grey picture at several sizes (octaves), each blurred by several amounts (levels)."""

    def __init__(self, grey: np.ndarray) -> None:
        canvas, self._first_pixels, self._last_pixels = _lay_out_octaves(grey)
        self._levels = np.empty((_LEVELS_PER_OCTAVE + 3, *canvas.shape), np.float32)
        sigmas = _BASE_SIGMA * _LEVEL_RATIO ** np.arange(len(self._levels))
        added_blurs = np.sqrt(np.diff(sigmas**2, prepend=_PIXEL_SIGMA**2))
        previous = canvas
        for level, blur in zip(self._levels, added_blurs, strict=True):
            width = 2 * round(2.7 * blur) + 1
            previous = cv2.GaussianBlur(previous, (width, width), blur, level)

    def find_blobs(self, limit: int) -> Blobs:
        """Return at most `limit` blobs, the strongest first."""
        differences = self._levels[1:] - self._levels[:-1]
        _, height, width = differences.shape
        peaks = _find_peaks(np.abs(differences))
        levels, y, x = np.unravel_index(peaks, differences.shape)
        points = np.column_stack([x, y])[:, None]
        is_inside = ((points > self._first_pixels + 1) & (points < self._last_pixels - 1)).all(2)
        kept, octaves = np.nonzero(is_inside)

        def value_at(steps: np.ndarray | int) -> np.ndarray:
            return differences.take(peaks[kept, None] + steps)

        # A parabola along x, y and the level places each peak between the samples.
        axes = np.array([1, width, width * height])
        peak, before, after = value_at(0), value_at(-axes), value_at(axes)
        curvatures = before + after - 2 * peak
        offsets = ((before - after) / (2 * curvatures + 1e-9)).clip(-0.5, 0.5)
        sigmas = _BASE_SIGMA * _LEVEL_RATIO ** (levels[kept] + offsets[:, 2] + 0.5)

        diagonals = value_at(np.array([width + 1, -width - 1, width - 1, 1 - width]))
        twist = diagonals @ [0.25, 0.25, -0.25, -0.25]
        determinant = curvatures[:, 0] * curvatures[:, 1] - twist**2
        trace = curvatures[:, 0] + curvatures[:, 1]
        is_round = determinant * (_MAX_CURVATURE_RATIO + 1) ** 2 > _MAX_CURVATURE_RATIO * trace**2

        strengths = np.abs(peak[:, 0]) * (sigmas * 2**octaves) ** _SIZE_EXPONENT
        order = np.argsort(-strengths, kind="stable")
        blobs = Blobs(points[kept, 0] + offsets[:, :2], sigmas, levels[kept], octaves)
        return blobs.take(order[is_round[order]][:limit])

    def sample(self, blobs: Blobs, angles: np.ndarray, grid: np.ndarray) -> np.ndarray:
        """Return [blobs, points]: the brightness at `grid` [2, points] around each turned blob.

        The grid is in units of the blob's sigma.
        """
        cos, sin = blobs.sigmas * np.cos(angles), blobs.sigmas * np.sin(angles)
        rotations = np.array([[cos, -sin], [sin, cos]], np.float32).mT
        points = rotations @ grid + blobs.centres.T[..., None].astype(np.float32)
        np.maximum(points, self._first_pixels[blobs.octaves].T[..., None], out=points)
        np.minimum(points, self._last_pixels[blobs.octaves].T[..., None], out=points)
        # With the levels below each other as one tall image, a single call samples them all.
        _, height, width = self._levels.shape
        x, y = points
        y += (height * (blobs.levels[:, None] - 1)).astype(np.float32)
        return cv2.remap(self._levels.reshape(-1, width), x, y, cv2.INTER_LINEAR)

    def locate(self, blobs: Blobs) -> tuple[np.ndarray, np.ndarray]:
        """Return the centres and the sigmas of `blobs` in pixels of the picture."""
        zoom = 2**blobs.octaves
        centres = (blobs.centres - self._first_pixels[blobs.octaves]) * zoom[:, None]
        return centres, blobs.sigmas * zoom


def _lay_out_octaves(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a canvas, and the first and last pixel (x, y) that each octave has on it.

    The picture is on the left, and its smaller octaves are below each other on the right.
    """
    octaves = [grey.astype(np.float32)]
    while len(octaves) < _N_OCTAVES:
        octaves.append(cv2.pyrDown(octaves[-1]))
    sizes = np.array([octave.shape[::-1] for octave in octaves]) + 2 * _PADDING
    corners = np.zeros_like(sizes)
    corners[1:, 0] = sizes[0, 0]
    corners[2:, 1] = sizes[1:-1, 1].cumsum()
    ends = corners + sizes
    canvas = np.zeros(ends.max(axis=0)[::-1], np.float32)
    for octave, (left, top), (right, bottom) in zip(octaves, corners, ends, strict=True):
        margins = _PADDING, _PADDING, _PADDING, _PADDING
        padded = cv2.copyMakeBorder(octave, *margins, cv2.BORDER_REPLICATE)
        canvas[top:bottom, left:right] = padded
    return canvas, np.float32(corners + _PADDING), np.float32(ends - _PADDING - 1)


def _find_peaks(contrast: np.ndarray) -> np.ndarray:
    """Return the flat positions in [levels, height, width] that no neighbour exceeds."""
    across_levels = np.maximum(contrast[:-2], contrast[2:])
    np.maximum(across_levels, contrast[1:-1], out=across_levels)
    highest = cv2.dilate(across_levels.reshape(-1, contrast.shape[-1]), None).ravel()
    inner = contrast[1:-1].ravel()
    return np.flatnonzero((inner >= highest) & (inner > _MIN_CONTRAST)) + contrast[0].size
