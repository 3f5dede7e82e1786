"""Metrics, plots and report cases that several tasks build from their rows in the same way."""

from typing import Any

import numpy as np
import pandas as pd

from foldproof.metrics.overlap import overlap
from foldproof.tasks.base import ReportCase

# The metrics that each mask gets, in binary and in volume segmentation.
MASK_METRICS = ["dice", "iou", "precision", "recall", "hd95", "surface_dice"]
# How many wrongly classified samples a report shows.
MAX_MISTAKES = 16
_MIN_IOU_TO_BE_FOUND = 0.5


def mean_mask_metrics(rows: pd.DataFrame) -> dict[str, Any]:
    """Return the mean of each of the `MASK_METRICS`, and the number of samples."""
    return {**rows[MASK_METRICS].mean(), "samples": rows.sample_id.nunique()}


def mean_mask_metrics_per_group(rows: pd.DataFrame) -> dict[str, Any]:
    """Return the means with each group counting once, and the number of groups."""
    group_means = rows.groupby("group")[MASK_METRICS].mean()
    return {**group_means.mean(), "groups": len(group_means)}


def mask_confusion(rows: pd.DataFrame, class_names: pd.Series | str) -> pd.DataFrame:
    """Return the `actual` and `predicted` columns of a confusion matrix of whole objects.

    Each row has the pixel counts of one object, which is found at an IoU of a half or more.
    """
    is_found = overlap(rows.tp, rows.fp, rows.fn)["iou"] >= _MIN_IOU_TO_BE_FOUND
    actual = pd.Series(class_names, rows.index).where(rows.tp + rows.fn > 0, "nothing")
    mistaken_for = np.where(rows.tp + rows.fp > 0, "another shape", "nothing")
    return pd.DataFrame({"actual": actual, "predicted": actual.where(is_found, mistaken_for)})


def best_median_worst_cases(
    rows: pd.DataFrame, scores: pd.Series, captions: pd.Series, max_cases: int = 8
) -> dict[str, list[ReportCase]]:
    """Choose up to `max_cases` each of the best, median and worst samples, for the report.

    `scores` and `captions` are indexed like `rows`. Only rows with an `overlay` are chosen.
    """
    ranked = rows.loc[scores.sort_values(ascending=False, kind="stable").index]
    ranked = ranked.dropna(subset="overlay").drop_duplicates("sample_id")
    n_cases = max(1, min(max_cases, len(ranked) // 3))
    median_start = (len(ranked) - n_cases) // 2
    chosen = {
        "best": ranked[:n_cases],
        "median": ranked[median_start:][:n_cases],
        "worst": ranked[-n_cases:],
    }
    return {
        f"The {rank} cases": [
            ReportCase(row.sample_id, captions[row.Index], row.overlay)
            for row in cases.itertuples()
        ]
        for rank, cases in chosen.items()
    }


def mistake_cases(rows: pd.DataFrame) -> list[ReportCase]:
    """Return a case for each wrongly classified row, captioned with both of its classes."""
    return [
        ReportCase(row.sample_id, f"{row.actual}, taken for {row.predicted}")
        for row in rows.itertuples()
    ]
