"""Metrics of few-shot segmentation, from a table of each episode's class and pixel counts."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from foldproof.metrics.summary import mean_over_domains

# A run is the episodes that agree in those of these columns that the table has.
_RUN_COLUMNS = ["seed", "episode_seed", "fold"]


def mean_iou(rows: pd.DataFrame) -> Callable[[np.ndarray], float]:
    """Return a function that computes the mIoU from each row's weight.

    It sums the pixels of each class in each run, divides, and averages over classes and then over
    runs. A class with an empty union has no IoU and is left out; if all are, the score is 1.
    """
    run_columns = [column for column in _RUN_COLUMNS if column in rows]
    # A cell is one class in one run.
    cell_of_row = rows.groupby([*run_columns, "class_name"]).ngroup().to_numpy()
    run_of_cell = rows.groupby(run_columns).ngroup().groupby(cell_of_row).first().to_numpy()
    row_intersections = rows.tp.to_numpy(float)
    row_unions = (rows.tp + rows.fp + rows.fn).to_numpy(float)

    def statistic(weights: np.ndarray) -> float:
        intersections = np.bincount(cell_of_row, row_intersections * weights)
        unions = np.bincount(cell_of_row, row_unions * weights)
        has_iou = unions > 0
        if not has_iou.any():
            return 1.0
        return mean_over_domains(intersections[has_iou] / unions[has_iou], run_of_cell[has_iou])

    return statistic


def foreground_background_iou(rows: pd.DataFrame) -> float:
    """Return the FB-IoU: the mIoU with foreground and background as the only classes."""
    foreground = rows.assign(class_name=1)
    background = rows.assign(class_name=0, tp=rows.tn)
    both = pd.concat([foreground, background], ignore_index=True)
    return mean_iou(both)(np.ones(len(both)))
