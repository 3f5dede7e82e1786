"""Fingerprint sounds by the peaks of their spectrograms, and compare two by their phases.

Peaks survive a change of volume, rate or codec. A second take of a word may have the same peaks,
but its waveform differs, and so its phases are unrelated.
"""

from fractions import Fraction
from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
lazy from scipy import fft, ndimage
lazy from scipy.signal import resample_poly

from foldproof.links.signals import make_fingerprint, overlap

# Every sound is analysed at the telephone's rate and in its band, which all codecs keep.
_RATE = 8000
_FRAME = 256
_BINS = slice(3, 109)
_WINDOW = np.hanning(_FRAME).astype(np.float32)
_HOP = 32
_FRAMES_PER_BLOCK = 4096
# A peak is the highest point of this many frames and bins, and this near the loudest one around.
_PEAK_AREA = (17, 7)
_PEAK_RANGE_DB = 55
_LOUDNESS_FRAMES = 250
# Each peak is hashed with the strongest of those that follow it within this many frames and bins.
_ZONE_FRAMES = 48
_ZONE_BINS = 20
_PEAKS_IN_ZONE = 48
_N_PARTNERS = 3
_FRAMES_PER_TIME_STEP = 4
# The peaks of a copy may lie this many frames off.
LAG_TOLERANCE = 1
# Above each of these lengths in seconds, half as many hashes are kept.
_THINNING_SECONDS = (3, 10, 30, 100)

# A long overlap is compared in a few excerpts of this many values.
_EXCERPT = 2 * _RATE
_MAX_EXCERPTS = 5
_MAX_LAG_ERROR = 6 * _HOP
_LAG_STEPS_PER_VALUE = 8
# A cell of the spectrogram counts fully down to the first level, and not at all below the second.
_FULL_WEIGHT_DB = -30
_NO_WEIGHT_DB = -60
# Two hums or two clicks can agree by chance, so the agreement must span this much.
_MIN_BINS = 10
_MIN_FRAMES = 4
# This is 76 dB below a tone at full scale. The silence that pads two clips always agrees.
_SILENCE = 0.01
MIN_SCORE = 0.7


def prepare(values: np.ndarray, rate: float) -> np.ndarray:
    """Turn [time, channels] into one channel at the rate of analysis. Gaps become silence."""
    mono = np.nan_to_num(values).mean(axis=1)
    # At full scale, no product of two spectra overflows.
    mono /= np.abs(mono).max() or 1
    ratio = Fraction(_RATE / rate).limit_denominator(1000)
    return resample_poly(mono - mono.mean(), ratio.numerator, ratio.denominator)


def seconds_per_step(rate: float) -> float:
    """Return the unit of a fingerprint's times."""
    return _HOP / _RATE


def fingerprint(sound: np.ndarray) -> np.ndarray:
    """Hash triples of neighbouring peaks by their frequencies and the times between them."""
    thinning = 2 ** int(np.searchsorted(_THINNING_SECONDS, len(sound) / _RATE))
    padded = np.pad(sound, _FRAME // 2)
    parts = []
    for start in range(0, len(sound), _FRAMES_PER_BLOCK * _HOP):
        block = padded[start : start + _FRAMES_PER_BLOCK * _HOP + _FRAME]
        codes, frames = _peak_triples(*_find_peaks(np.abs(_spectrogram(block, _HOP))))
        parts.append(make_fingerprint(codes, frames + start // _HOP, thinning))
    return np.concatenate(parts)


def compare(a: np.ndarray, b: np.ndarray, lag_steps: int) -> float:
    """Return how well the phases agree where the sounds overlap: 1 for equal ones, 0 by chance."""
    lag = lag_steps * _HOP
    start, end = overlap(len(a), len(b), lag)
    if end - start < _MIN_FRAMES * _FRAME // 2:
        return 0
    length = min(_EXCERPT, end - start)
    n_excerpts = min(_MAX_EXCERPTS, -(-(end - start) // length))
    excerpts = [
        _compare_cells(a[first : first + length], b[first - lag : first - lag + length])
        for first in np.linspace(start, end - length, n_excerpts).astype(int)
    ]
    # Each excerpt's levels are its own, so one of near silence must not count like the others.
    agreement, weights, peaks = (np.array(each) for each in zip(*excerpts, strict=True))
    if peaks.max() < _SILENCE:
        return 0
    weights *= _weight(peaks, peaks.max())[:, None, None]
    weighted = np.concatenate(agreement * weights)
    if _spread(weighted.sum(axis=0)) < _MIN_BINS or _spread(weighted.sum(axis=1)) < _MIN_FRAMES:
        return 0
    return float(weighted.sum() / weights.sum())


def _spectrogram(sound: np.ndarray, hop: int) -> np.ndarray:
    """Return complex [frames, bins]."""
    return fft.rfft(sliding_window_view(sound, _FRAME)[::hop] * _WINDOW)[:, _BINS]


def _find_peaks(magnitudes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the frames, bins and heights of the peaks, in the order of time."""
    loudest = ndimage.maximum_filter1d(magnitudes.max(axis=1), _LOUDNESS_FRAMES)
    is_audible = magnitudes > loudest[:, None] * 10 ** (-_PEAK_RANGE_DB / 20)
    is_highest = magnitudes == ndimage.maximum_filter(magnitudes, _PEAK_AREA)
    frames, bins = np.nonzero(is_audible & is_highest)
    return frames, bins, magnitudes[frames, bins]


def _peak_triples(
    frames: np.ndarray, bins: np.ndarray, heights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a code for each triple of peaks, and the frame of its first peak."""
    anchors = np.arange(len(frames))[:, None]
    following = (anchors + 1 + np.arange(_PEAKS_IN_ZONE)).clip(max=len(frames) - 1)
    delays, intervals = frames[following] - frames[anchors], bins[following] - bins[anchors]
    is_in_zone = (delays > 0) & (delays < _ZONE_FRAMES) & (np.abs(intervals) <= _ZONE_BINS)
    is_in_zone[:, 1:] &= np.diff(following) > 0
    strongest = np.argsort(-heights[following] * is_in_zone, kind="stable")[:, :_N_PARTNERS]
    partner_codes = (intervals + _ZONE_BINS) << 8 | delays // _FRAMES_PER_TIME_STEP
    codes, times = [], []
    for two in combinations(range(_N_PARTNERS), 2):
        partners = strongest[:, two]
        has_both = is_in_zone[anchors, partners].all(axis=1)
        first, second = np.sort(partner_codes[anchors, partners]).T
        codes.append((bins << 32 | first << 16 | second)[has_both])
        times.append(frames[has_both])
    return np.concatenate(codes), np.concatenate(times)


def _compare_cells(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Return each cell's cosine of the phase difference and its weight, and the peak level."""
    cells_a = _spectrogram(a, _FRAME // 2)
    cells_b = _spectrogram(_aligned(b, a), _FRAME // 2)
    weight_a, weight_b = (_weight(np.abs(each), np.abs(each).max()) for each in (cells_a, cells_b))
    product = cells_a * cells_b.conj()
    return np.cos(np.angle(product)), np.minimum(weight_a, weight_b), np.abs(product).max() ** 0.5


def _aligned(sound: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Shift `sound` onto `reference` to a fraction of a value, inverted if that fits better."""
    size = fft.next_fast_len(len(sound) + _MAX_LAG_ERROR, real=True)
    spectrum = fft.rfft(sound, size)
    cross = fft.rfft(reference, size) * spectrum.conj()
    # Partly whitened, so that the pitch of a voice does not give peaks as high as the true one.
    cross /= np.abs(cross) ** 0.7 + np.finfo(np.float32).tiny
    correlation = fft.irfft(cross, size * _LAG_STEPS_PER_VALUE)
    reach = _MAX_LAG_ERROR * _LAG_STEPS_PER_VALUE
    shifts = np.arange(-reach, reach + 1)
    best = shifts[np.abs(correlation[shifts]).argmax()]
    delay = np.exp(-2j * np.pi * fft.rfftfreq(size) * best / _LAG_STEPS_PER_VALUE)
    return np.sign(correlation[best]) * fft.irfft(spectrum * delay, size)[: len(sound)]


def _weight(magnitudes: np.ndarray, peak: float) -> np.ndarray:
    tiny = np.finfo(np.float32).tiny
    decibels = 20 * np.log10(magnitudes / (peak + tiny) + tiny)
    return np.interp(decibels, [_NO_WEIGHT_DB, _FULL_WEIGHT_DB], [0, 1])


def _spread(amounts: np.ndarray) -> float:
    """Return over how many entries the positive amounts are spread, in effect."""
    positive = amounts.clip(min=0)
    return positive.sum() ** 2 / np.square(positive).sum() if positive.any() else 0
