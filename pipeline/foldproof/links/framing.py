"""Detect a new recording from a change of resolution, or of the black border around the picture."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# Grey levels up to this one count as black.
_BLACK = 24
# The lines this close to a corner do not count towards a side's depth.
_CORNER_LINES = 16
# A framing must hold for this many frames on both sides of a change.
_STEADY_FRAMES = 4
# In pixels of the thumbnail: how far a side seems to wander within one recording.
_JITTER = 0.15
# An outline changes when this share of its lines move, and this many times more than nearby.
_MIN_MOVED_SHARE = 0.12
_MIN_MOVED_RATIO = 4


class Border(NamedTuple):
    """How far black reaches into an image from its edges, in pixels.

    `depths` has one value for each of the four sides, to a fraction of a pixel. `outline` has a
    whole number for each line (a row or a column), as seen from each side.
    """

    depths: np.ndarray
    outline: np.ndarray


def measure_border(grey: np.ndarray) -> Border:
    """Measure the black border of a square grey thumbnail."""
    lines = np.stack([grey, grey[:, ::-1], grey.T, grey.T[:, ::-1]])
    outline = (lines > _BLACK).argmax(axis=-1)
    middle = slice(_CORNER_LINES, -_CORNER_LINES)
    first_lit = outline[:, middle]
    # The brightness of the pixels around the border's edge places it between two pixels.
    edge_positions = (first_lit[..., None] + np.arange(-2, 3)).clip(0, len(grey) - 1)
    edge = np.take_along_axis(lines[:, middle], edge_positions, axis=-1)
    lit_shares = np.minimum(1, edge[..., :-1] / np.maximum(edge[..., -1:], _BLACK))
    line_depths = (first_lit + 2 - lit_shares.sum(axis=-1)) * (first_lit > 0)
    # Dark scenery can only deepen the black, so the shallow lines are the true ones.
    depths = np.sort(line_depths)[:, line_depths.shape[1] // 3]
    return Border(depths, outline.ravel().astype(np.uint8))


def find_framing_changes(depths: np.ndarray, outlines: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return whether the framing changes at each frame, and is steady before and after.

    Each argument has a row for each frame: the fields of its `Border`, and its width and height.
    """
    return _find_steps(np.hstack([depths, sizes])) | _find_outline_changes(outlines)


def _find_steps(measures: np.ndarray) -> np.ndarray:
    """Return whether any measure steps by more than it wanders just before and after each frame."""
    is_step = np.zeros(len(measures), dtype=bool)
    if len(measures) >= 2 * _STEADY_FRAMES:
        windows = sliding_window_view(measures, _STEADY_FRAMES, axis=0)
        low, high = windows.min(axis=-1), windows.max(axis=-1)
        before, after = slice(None, -_STEADY_FRAMES), slice(_STEADY_FRAMES, None)
        step = np.maximum(low[after] - high[before], low[before] - high[after])
        wander = np.maximum((high - low)[before], (high - low)[after])
        is_step[_STEADY_FRAMES : 1 - _STEADY_FRAMES] = (step > wander + _JITTER).any(axis=1)
    return is_step


def _find_outline_changes(outlines: np.ndarray) -> np.ndarray:
    """Return whether many otherwise steady lines of the outline move at each frame.

    An outline that grows, as in the slices of a scan, moves at every frame and does not count.
    """
    moves = np.pad(outlines[1:] != outlines[:-1], ((_STEADY_FRAMES, _STEADY_FRAMES - 1), (0, 0)))
    windows = sliding_window_view(moves, 2 * _STEADY_FRAMES - 1, axis=0)
    is_lone_move = windows[..., _STEADY_FRAMES - 1] & (windows.sum(axis=-1, dtype=np.uint8) == 1)
    share = is_lone_move.mean(axis=1)
    highest_nearby = sorted_neighbours(share)[:, -1]
    return (share >= _MIN_MOVED_SHARE) & (share >= _MIN_MOVED_RATIO * highest_nearby)


def sorted_neighbours(values: np.ndarray) -> np.ndarray:
    """Return [frames, 6]: the values of the three frames before and after each, ascending."""
    windows = sliding_window_view(np.pad(values, 3, "reflect"), 7)
    return np.sort(np.delete(windows, 3, axis=1))
