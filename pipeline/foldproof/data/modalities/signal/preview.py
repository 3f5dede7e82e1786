"""Draw a signal so that a person can tell whether two are the same."""

import numpy as np
from PIL import Image, ImageDraw

# A preview draws as many channels as there are colours.
_CHANNEL_COLOURS = ("#1f5fa8", "#c2571a", "#2e8540")
_FRAME = 256
_MIN_LENGTH_FOR_SPECTROGRAM = 6 * _FRAME
_SPECTROGRAM_RANGE_DB = 70


def draw_signal(channels: np.ndarray, size: tuple[int, int]) -> Image.Image:
    """Plot [channels, time] on one scale. A long signal gets its spectrogram underneath."""
    width, height = size
    image = Image.new("RGB", size, "white")
    if channels.shape[1] >= _MIN_LENGTH_FOR_SPECTROGRAM:
        height //= 2
        spectrogram = _spectrogram(channels.mean(axis=0), width)
        image.paste(spectrogram.resize((width, size[1] - height)), (0, height))
    channels = channels[: len(_CHANNEL_COLOURS)]
    ys_by_channel = (channels.max() - channels) / (np.ptp(channels) or 1) * (height - 1)
    # Each column of pixels shows its extremes, so that the outline does not depend on the rate.
    starts = np.unique(np.linspace(0, channels.shape[1] - 1, width).astype(int))
    xs = np.linspace(0, width - 1, len(starts))
    draw = ImageDraw.Draw(image)
    for colour, ys in zip(_CHANNEL_COLOURS, ys_by_channel, strict=False):
        lows, highs = np.minimum.reduceat(ys, starts), np.maximum.reduceat(ys, starts)
        draw.line(np.column_stack([xs, lows, xs, highs]).ravel().tolist(), colour)
    return image


def _spectrogram(values: np.ndarray, n_frames: int) -> Image.Image:
    """Draw loud as dark, with time to the right and frequency upwards."""
    starts = np.linspace(0, len(values) - _FRAME, n_frames).astype(int)
    frames = values[starts[:, None] + np.arange(_FRAME)] - values.mean()
    decibels = 20 * np.log10(np.abs(np.fft.rfft(frames * np.hanning(_FRAME))) + 1e-30)
    lightness = ((decibels.max() - decibels) / _SPECTROGRAM_RANGE_DB).clip(max=1)
    return Image.fromarray((255 * lightness.T[::-1]).astype(np.uint8))
