"""Reduce a video to ten tiny pictures a second, whatever its frame rate, and describe those."""

from collections.abc import Iterable

import numpy as np
from scipy.fft import dctn

from foldproof.links.thumbnails import resize_square

# Raise this whenever equal frames would give other ticks: it is part of the store's keys.
TICKS_VERSION = 1
TICKS_PER_SECOND = 10
TICK_SIDE = 16
_N_FREQUENCIES = 8
# A picture's low frequencies are the strongest, and the least its own.
_WEIGHTS = np.sqrt(np.hypot(*np.indices((_N_FREQUENCIES,) * 2))).astype(np.float32).ravel()
# A tick whose grey levels deviate less than this is blank.
BLANK_DEVIATION = 2


def average_into_ticks(frames: Iterable[tuple[float, np.ndarray]]) -> tuple[np.ndarray, float]:
    """Return [ticks, side, side] and the length in seconds, from each frame's end and its grey.

    A tick is the mean of what is shown during it, so two frame rates give nearly the same ticks.
    """
    ticks = bytearray()
    total, now, number = np.zeros((TICK_SIDE, TICK_SIDE)), 0.0, 1
    for end_seconds, grey in frames:
        small, end = (
            resize_square(grey.astype(np.float32), TICK_SIDE),
            end_seconds * TICKS_PER_SECOND,
        )
        while end >= number:
            ticks += (total + (number - now) * small).round().astype(np.uint8).tobytes()
            total, now, number = np.zeros_like(total), number, number + 1
        total, now = total + (end - now) * small, end
    filled = now - (number - 1)
    if filled >= 0.5 or not ticks:
        ticks += (total / filled if filled else small).round().astype(np.uint8).tobytes()
    return np.frombuffer(ticks, np.uint8).reshape(-1, TICK_SIDE, TICK_SIDE), now / TICKS_PER_SECOND


def spectra(ticks: np.ndarray) -> np.ndarray:
    """Return [ticks, 64]: each tick's low frequencies, without its mean. Blank ticks give zeros."""
    result = np.empty((len(ticks), _N_FREQUENCIES**2), np.float32)
    for start in range(0, len(ticks), 4096):
        block = ticks[start : start + 4096].astype(np.float32)
        low = dctn(block, axes=(1, 2), norm="ortho")[:, :_N_FREQUENCIES, :_N_FREQUENCIES]
        is_shown = block.std(axis=(1, 2)) >= BLANK_DEVIATION
        result[start : start + 4096] = low.reshape(len(block), -1) * _WEIGHTS * is_shown[:, None]
    return result


def to_unit(vectors: np.ndarray, floor: float = 1e-6) -> np.ndarray:
    """Scale each row to length 1, except that one much shorter than `floor` stays short."""
    return vectors / np.hypot(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(floor))
