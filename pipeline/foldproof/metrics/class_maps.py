"""Metrics of semantic segmentation, where a map gives each pixel one of many classes."""

import numpy as np

from foldproof.data.annotations.masks import IGNORE_ID


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Count the pixels of two 8-bit class maps, by actual class (rows) and predicted class.

    An extra last column counts the pixels that were given no class.
    """
    pair_codes = truth.astype(np.uint16) << 8 | predicted
    counts = np.bincount(pair_codes.ravel(), minlength=256 * 256).reshape(256, 256)
    return counts[:classes, [*range(classes), IGNORE_ID]]


def class_counts(matrix: np.ndarray) -> np.ndarray:
    """Return [2, classes]: each class's intersection and union in a matrix from `confusion`."""
    intersection = matrix.diagonal()
    union = matrix.sum(axis=1) + matrix.sum(axis=0)[:-1] - intersection
    return np.array([intersection, union])


def class_iou(counts: np.ndarray) -> np.ndarray:
    """Return each class's IoU from `class_counts`: NaN if it is neither present nor predicted."""
    intersection, union = counts
    return intersection / np.where(union > 0, union, np.nan)


def mean_class_iou(counts: np.ndarray, cells: np.ndarray, weights: np.ndarray) -> float:
    """Return the mIoU of rows with `weights`, whose `counts` are [rows, 2, classes].

    `cells` numbers the sets of rows that are scored together, such as one domain. The counts are
    summed within each cell; then its classes are averaged, and then the cells.
    """
    cell_means = []
    for cell in set(cells):
        in_cell = cells == cell
        totals = np.tensordot(weights[in_cell], counts[in_cell], 1)
        unions = totals[1]
        if unions.any():
            cell_means.append(np.nanmean(class_iou(totals)))
    return float(np.mean(cell_means)) if cell_means else 1.0
