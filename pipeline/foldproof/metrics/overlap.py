"""Metrics of how two binary masks overlap."""

from typing import Any

import numpy as np

from foldproof.data.annotations.masks import IGNORE_ID

# The pixels that are true positives, false positives, false negatives and true negatives.
PIXEL_COUNTS = ["tp", "fp", "fn", "tn"]


def count_pixels(truth: np.ndarray, predicted: np.ndarray) -> dict[str, int]:
    """Return the `PIXEL_COUNTS` of a boolean prediction.

    `truth` holds 0, 1 and `IGNORE_ID`; ignored pixels are in none of the four counts.
    """
    is_positive = truth == 1
    is_ignored = truth == IGNORE_ID
    tp = np.count_nonzero(predicted & is_positive)
    fp = np.count_nonzero(predicted & ~is_ignored) - tp
    fn = np.count_nonzero(is_positive) - tp
    tn = truth.size - np.count_nonzero(is_ignored) - tp - fp - fn
    return {"tp": int(tp), "fp": int(fp), "fn": int(fn), "tn": int(tn)}


def overlap(tp: Any, fp: Any, fn: Any) -> dict[str, np.ndarray]:
    """Return Dice, IoU, precision and recall from pixel counts, which are numbers or arrays.

    Two empty masks agree, and score 1. With one empty, every figure is 0.

    >>> float(overlap(tp=2, fp=1, fn=1)["iou"])
    0.5
    """

    def ratio(numerator: Any, denominator: Any) -> np.ndarray:
        return np.where(tp + fp + fn == 0, 1.0, numerator / np.maximum(denominator, 1))

    return {
        "dice": ratio(2 * tp, 2 * tp + fp + fn),
        "iou": ratio(tp, tp + fp + fn),
        "precision": ratio(tp, tp + fp),
        "recall": ratio(tp, tp + fn),
    }
