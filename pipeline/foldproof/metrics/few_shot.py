"""Metrics of episodes."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from foldproof.metrics.summary import mean_over_domains

_RUN = ["seed", "episode_seed", "fold"]


def mean_iou(rows: pd.DataFrame) -> Callable[[np.ndarray], float]:
    """Given each row's weight: sum by class, divide, then average over classes, then over runs.

    A class with an empty union has no IoU and is left out. If all are so, all agree: 1.
    """
    runs = [column for column in _RUN if column in rows]
    cell = rows.groupby([*runs, "class_name"]).ngroup().to_numpy()
    run_of_cell = rows.groupby(runs).ngroup().groupby(cell).first().to_numpy()
    overlaps, unions = rows.tp.to_numpy(float), (rows.tp + rows.fp + rows.fn).to_numpy(float)

    def statistic(weights: np.ndarray) -> float:
        overlap, union = np.bincount(cell, overlaps * weights), np.bincount(cell, unions * weights)
        if not (defined := union > 0).any():
            return 1.0
        return mean_over_domains(overlap[defined] / union[defined], run_of_cell[defined])

    return statistic


def foreground_background_iou(rows: pd.DataFrame) -> float:
    """FB-IoU: mIoU with foreground and background as the only classes."""
    both = pd.concat(
        [rows.assign(class_name=1), rows.assign(class_name=0, tp=rows.tn)], ignore_index=True
    )
    return mean_iou(both)(np.ones(len(both)))
