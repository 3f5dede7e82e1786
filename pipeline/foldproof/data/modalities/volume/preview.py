"""Draw slices of a volume for a report."""

import numpy as np
from PIL import Image


def draw_slice(plane: np.ndarray, side: int) -> Image.Image:
    """Draw a slice as a square, stretched over its own range of values."""
    plane = np.nan_to_num(np.rot90(plane))
    low, high = np.percentile(plane, [1, 99])
    grey = ((plane - low) / (high - low or 1)).clip(0, 1) * 255
    return Image.fromarray(grey.astype(np.uint8)).convert("RGB").resize((side, side))


def draw_middle_slices(voxels: np.ndarray, side: int) -> Image.Image:
    """Draw the middle slice across each axis. A reoriented copy shows the same three."""
    image = Image.new("RGB", (side, side), "white")
    half = side // 2
    for axis, corner in enumerate([(0, 0), (half, 0), (0, half)]):
        length = voxels.shape[axis]
        # An even length has two middle slices, which a flip would swap.
        plane = voxels.take([(length - 1) // 2, length // 2], axis).mean(axis)
        image.paste(draw_slice(plane, half - 1), corner)
    return image
