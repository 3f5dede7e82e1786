"""Metrics of maps that give each pixel one of many classes."""

import numpy as np

from foldproof.data.annotations.masks import IGNORE_ID


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """[actual, predicted] pixels. The last column counts those that were given no class."""
    codes = truth.astype(np.uint16) << 8 | predicted
    counts = np.bincount(codes.ravel(), minlength=1 << 16).reshape(256, 256)
    return counts[:classes, [*range(classes), IGNORE_ID]]


def class_counts(matrix: np.ndarray) -> np.ndarray:
    """[2, classes]: each class's intersection and union."""
    hits = matrix.diagonal()
    return np.array([hits, matrix.sum(axis=1) + matrix.sum(axis=0)[:-1] - hits])


def class_iou(counts: np.ndarray) -> np.ndarray:
    """NaN for a class that is neither there nor predicted."""
    return counts[0] / np.where(counts[1] > 0, counts[1], np.nan)


def mean_class_iou(counts: np.ndarray, cells: np.ndarray, weights: np.ndarray) -> float:
    """`counts` is [rows, 2, classes]. Sum within each cell, average its classes, then the cells."""
    sums = (np.tensordot(weights[cells == cell], counts[cells == cell], 1) for cell in set(cells))
    means = [np.nanmean(class_iou(each)) for each in sums if each[1].any()]
    return float(np.mean(means)) if means else 1.0
