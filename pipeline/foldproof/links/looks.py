"""How a frame looks as a whole, in numbers that change slowly within a video."""

import numpy as np

from foldproof.links.thumbnails import COLOUR_SIDE

_LAYOUT_SIDE = 8
_COMPONENTS = 40
_BINS = 512
_WIDTHS = (3 * _LAYOUT_SIDE**2, _BINS, 10)
_CHUNK = 256


def overall_looks(colour: np.ndarray) -> np.ndarray:
    """Layout, colour histogram and tint of each thumbnail, centred and with an equal say."""
    looks = np.empty((len(colour), sum(_WIDTHS)), dtype=np.float32)
    for start in range(0, len(colour), _CHUNK):
        looks[start : start + _CHUNK] = _measures(colour[start : start + _CHUNK])
    for block in np.split(looks, np.cumsum(_WIDTHS)[:-1], axis=1):
        block -= block.mean(axis=0)
        # The floor keeps the tint of grey images, which is only noise, from being blown up.
        block /= np.sqrt(block.var(axis=0).sum() + 1e-3)
    _, directions = np.linalg.eigh(looks.T @ looks)
    return looks @ directions[:, -_COMPONENTS:]


def _measures(colour: np.ndarray) -> np.ndarray:
    count, cell = len(colour), COLOUR_SIDE // _LAYOUT_SIDE
    rows = colour.reshape(count, _LAYOUT_SIDE, cell, COLOUR_SIDE, 3).sum(axis=2, dtype=np.float32)
    cells = np.sum([rows[:, :, at::cell] for at in range(cell)], axis=0)
    layout = cells.reshape(count, -1) / cell**2 / 255
    red, green, blue = planes = np.moveaxis(colour.reshape(count, -1, 3), -1, 0).astype("i2", "C")
    bins = (red >> 5 << 6) + (green >> 5 << 3) + (blue >> 5)
    histogram = np.array([np.bincount(row, minlength=_BINS) for row in bins], dtype=np.float32)
    lifted = planes + np.float32(8)
    ratios = np.sort(lifted[::2] / lifted[1])
    fifths = ratios[..., (np.arange(1, 10, 2) * COLOUR_SIDE**2) // 10]
    return np.hstack([layout, np.sqrt(histogram / COLOUR_SIDE**2), *np.log(fifths)])


def steadied(looks: np.ndarray) -> np.ndarray:
    """Shrinks what changes between neighbouring frames, which leaves what marks their video."""
    steps = np.diff(looks, axis=0).astype(np.float64)
    lengths = np.square(steps).sum(axis=1)
    ordinary = steps[lengths <= np.quantile(lengths, 0.9)]
    spread, directions = np.linalg.eigh(ordinary.T @ ordinary / len(ordinary))
    return looks @ directions / np.sqrt(spread + spread.mean() + 1e-9)


def distances(looks: np.ndarray, lag: int) -> np.ndarray:
    """The squared distance from each frame to the one `lag` later; NaN where there is none."""
    found = np.full(len(looks), np.nan)
    found[:-lag] = np.square(looks[lag:] - looks[:-lag]).sum(axis=1)
    return found
