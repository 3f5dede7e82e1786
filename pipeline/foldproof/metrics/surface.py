"""Metrics of how far apart the outlines of two binary masks lie, in pixels or millimetres."""

import numpy as np
lazy from scipy import ndimage
lazy from scipy.spatial import KDTree


def surface(
    truth: np.ndarray, predicted: np.ndarray, tolerance: float, spacing: np.ndarray | float = 1
) -> dict[str, float]:
    """HD95 is the larger of the two directed 95th percentiles.

    Two empty masks are 0 apart. With one empty they are the image's diagonal apart, the worst
    that any prediction can be: leaving such images out would reward predicting nothing.
    """
    first, second = (np.multiply(_outline(mask), spacing) for mask in (truth, predicted))
    if not len(first) or not len(second):
        agree, diagonal = (
            len(first) == len(second),
            np.linalg.norm(np.multiply(truth.shape, spacing)),
        )
        return {"hd95": 0.0 if agree else float(diagonal), "surface_dice": float(agree)}
    directed = [KDTree(to).query(start)[0] for start, to in ((first, second), (second, first))]
    return {
        "hd95": float(max(np.percentile(distances, 95) for distances in directed)),
        "surface_dice": float((np.concatenate(directed) <= tolerance).mean()),
    }


def _outline(mask: np.ndarray) -> np.ndarray:
    """The places that have a side on the background or on the frame."""
    for box in ndimage.find_objects(mask.astype(np.uint8)):
        rim = mask[box] & ~ndimage.binary_erosion(mask[box])
        return np.argwhere(rim) + [each.start for each in box]
    return np.empty((0, mask.ndim))
