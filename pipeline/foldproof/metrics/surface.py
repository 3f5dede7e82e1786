"""Metrics of how far apart the outlines of two binary masks lie, in pixels or millimetres."""

import numpy as np
lazy from scipy import ndimage
lazy from scipy.spatial import KDTree


def surface(
    truth: np.ndarray, predicted: np.ndarray, tolerance: float, spacing: np.ndarray | float = 1
) -> dict[str, float]:
    """Return the `hd95` and the `surface_dice` of two masks whose pixels are `spacing` apart.

    HD95 is the larger of the two directed 95th percentiles of the distance between the outlines.
    Surface Dice is the share of both outlines that lies within `tolerance` of the other.

    Two empty masks are 0 apart. With one empty they are the image's diagonal apart, the worst
    that any prediction can be: leaving such images out would reward predicting nothing.
    """
    true_outline = np.multiply(_outline(truth), spacing)
    predicted_outline = np.multiply(_outline(predicted), spacing)
    if not len(true_outline) and not len(predicted_outline):
        return {"hd95": 0.0, "surface_dice": 1.0}
    if not len(true_outline) or not len(predicted_outline):
        diagonal = np.linalg.norm(np.multiply(truth.shape, spacing))
        return {"hd95": float(diagonal), "surface_dice": 0.0}
    to_predicted, _ = KDTree(predicted_outline).query(true_outline)
    to_truth, _ = KDTree(true_outline).query(predicted_outline)
    return {
        "hd95": float(max(np.percentile(to_predicted, 95), np.percentile(to_truth, 95))),
        "surface_dice": float((np.concatenate([to_predicted, to_truth]) <= tolerance).mean()),
    }


def _outline(mask: np.ndarray) -> np.ndarray:
    """Return the coordinates of the mask's pixels that touch the background or the image's edge."""
    boxes = ndimage.find_objects(mask.astype(np.uint8))
    if not boxes:
        return np.empty((0, mask.ndim))
    box = boxes[0]
    is_outline = mask[box] & ~ndimage.binary_erosion(mask[box])
    return np.argwhere(is_outline) + [extent.start for extent in box]
