"""Estimate scores on parts of the test samples, and how much the leaked ones raise the whole.

Every function takes the rows that a task scored, with a boolean column `is_leaked`.
"""

from math import hypot, isnan, nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldproof.metrics.bootstrap import RESAMPLES, difference_interval, interval
from foldproof.tasks.base import Task


class Estimate(NamedTuple):
    """A figure from `n` samples, with its 95% interval. What cannot be estimated is None."""

    value: float | None
    ci_low: float | None
    ci_high: float | None
    n: int


def estimate_score(
    task: Task, rows: pd.DataFrame, resamples: int = RESAMPLES, weights: np.ndarray | None = None
) -> Estimate:
    """Return the task's headline metric on `rows`, each of which counts once or by `weights`."""
    n_samples = rows.sample_id.nunique()
    if rows.empty:
        return Estimate(None, None, None, n_samples)
    statistic = task.statistic(rows)
    row_weights = np.ones(len(rows)) if weights is None else weights
    value = statistic(row_weights)
    # Images without any object have no mAP.
    if isnan(value):
        return Estimate(None, None, None, n_samples)
    limits = interval(
        rows.group,
        task.strata(rows),
        lambda draws: statistic(draws * row_weights),
        resamples,
        row_weights,
    )
    low, high = limits or (None, None)
    return Estimate(value, low, high, n_samples)


def estimate_inflation(
    task: Task, rows: pd.DataFrame, leaked: Estimate, clean: Estimate, resamples: int = RESAMPLES
) -> Estimate:
    """Return the score on all rows minus that on the clean ones, given the two sides' scores."""
    return _difference(task, rows, np.zeros(len(rows), int), leaked, clean, resamples)


def estimate_adjusted_inflation(
    task: Task, rows: pd.DataFrame, cells: np.ndarray, resamples: int = RESAMPLES
) -> Estimate:
    """Return the inflation with the clean rows weighted to the mix of all (post-stratification).

    `cells` numbers the kinds of sample from 0, such as the classes. Each must have a clean row.
    """
    is_leaked = rows.is_leaked.to_numpy()
    # Each clean row stands in for its share of its cell's leaked rows.
    stands_in_for = _clean_weights(np.ones(len(rows)), cells, is_leaked) - 1
    is_stand_in = stands_in_for > 0
    leaked = estimate_score(task, rows[is_leaked], resamples)
    clean = estimate_score(task, rows[is_stand_in], resamples, stands_in_for[is_stand_in])
    return _difference(task, rows, cells, leaked, clean, resamples)


def _difference(
    task: Task,
    rows: pd.DataFrame,
    cells: np.ndarray,
    leaked: Estimate,
    clean: Estimate,
    resamples: int,
) -> Estimate:
    """Subtract the score of the reweighted clean rows from that of all, in each resample too."""
    n_samples = rows.sample_id.nunique()
    is_leaked = rows.is_leaked.to_numpy()
    if not is_leaked.any():
        return Estimate(0.0, 0.0, 0.0, n_samples)
    if is_leaked.all():
        return Estimate(None, None, None, n_samples)
    score_of_all = task.statistic(rows)
    score_of_clean = task.statistic(rows[~is_leaked])

    def inflation(draws: np.ndarray) -> float:
        weights = _clean_weights(draws, cells, is_leaked)
        if not weights.any():
            return nan
        # A resample may miss every clean row of a cell, which then counts on neither side.
        has_clean_rows = np.bincount(cells, weights)[cells] > 0
        return score_of_all(draws * has_clean_rows) - score_of_clean(weights[~is_leaked])

    value = inflation(np.ones(len(rows)))
    if isnan(value):
        return Estimate(None, None, None, n_samples)
    limits = difference_interval(rows.group, task.strata(rows), inflation, resamples)
    if limits is None:
        return Estimate(value, None, None, n_samples)

    # If a few leaked samples are all right, so are they in every resample, and luck would look like
    # a leak. Each side's own interval allows for that. For a mean, the inflation is the leaked
    # share times the gap between the sides, whose limits follow by Newcombe's method (1998).
    share = float(is_leaked.mean())
    leaked_below, leaked_above = _margins(leaked)
    clean_below, clean_above = _margins(clean)
    low = min(limits[0], value - share * hypot(leaked_below, clean_above))
    high = max(limits[1], value + share * hypot(leaked_above, clean_below))
    return Estimate(value, low, high, n_samples)


def _clean_weights(draws: np.ndarray, cells: np.ndarray, is_leaked: np.ndarray) -> np.ndarray:
    """Return weights that put each cell's whole weight on its clean rows, and 0 on the others."""
    clean_draws = draws * ~is_leaked
    totals = np.bincount(cells, draws)
    clean_totals = np.bincount(cells, clean_draws)
    return clean_draws * totals[cells] / clean_totals.clip(min=1)[cells]


def _margins(score: Estimate) -> tuple[float, float]:
    """Return how far below and above a score its true value may lie."""
    if score.value is None:
        return 0.0, 0.0
    if score.ci_low is None or score.ci_high is None:
        # With too few groups for an interval, it may be anywhere from 0 to 1.
        return score.value, 1 - score.value
    return score.value - score.ci_low, score.ci_high - score.value
