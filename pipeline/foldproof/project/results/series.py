"""Scores of folds that belong together: the draws of one target, or the steps of one model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foldproof.metrics.summary import DIGITS
from foldproof.reports.lines import line_chart
from foldproof.splits.model import Split
from foldproof.tasks.base import Task, TaskResult


def aggregate(task: Task, split: Split, rows: pd.DataFrame) -> TaskResult:
    scores, roles = task.aggregate(rows), {name: fold.role for name, fold in split.folds.items()}
    if all("draw" in role for role in roles.values()):
        return _over_draws(
            task, scores, rows.assign(draw=rows.fold.map(lambda f: roles[f]["draw"]))
        )
    if all("step" in role for role in roles.values()):
        final = task.aggregate(rows[rows.fold.isin(split.final_folds)])
        metrics = final.metrics | {"folds": scores.metrics["folds"]}
        order = {name: role["domain"] for name, role in roles.items()}
        return _over_steps(task, replace(final, metrics=metrics, rows=scores.rows), rows, order)
    return scores


def _table(task: Task, rows: pd.DataFrame, by: str) -> pd.DataFrame:
    """A score for each value of `by`, and each domain."""
    cells = task.headline_rows(rows).groupby([by, "domain"])
    return pd.Series({key: task.score(each) for key, each in cells}).unstack()


def _over_draws(task: Task, scores: TaskResult, rows: pd.DataFrame) -> TaskResult:
    table, metrics = _table(task, rows, "draw"), scores.metrics

    def spread(values: pd.Series) -> dict[str, Any]:
        deviation = values.std() if len(values) > 1 else None
        return {"draw_deviation": deviation, "draw_low": values.min(), "draw_high": values.max()}

    metrics["headline"] |= spread(means := table.mean(axis=1)) | {"draws": len(table)}
    for domain, values in table.items():
        metrics["domains"][domain] |= spread(values)
    metrics["draws"] = {str(draw): {task.metric: value} for draw, value in means.items()}
    return scores


def _over_steps(
    task: Task, scores: TaskResult, rows: pd.DataFrame, order: dict[str, str]
) -> TaskResult:
    """Forgetting is a domain's best score since it was learnt, less its score now."""
    table = _table(task, rows, "fold").loc[list(order), list(order.values())]
    grid, steps = table.to_numpy(), {}
    for at, name in enumerate(order):
        lost = [grid[old:at, old].max() - grid[at, old] for old in range(at)]
        scores.metrics["folds"][name][task.metric] = grid[at].mean()
        steps[name] = {
            "seen": grid[at, : at + 1].mean(),
            "unseen": grid[at, at + 1 :].mean() if at + 1 < len(grid) else None,
            "forgetting": np.mean(lost) if lost else None,
            **{f"on_{domain}": value for domain, value in table.loc[name].items()},
        }
    scores.metrics["headline"]["forgetting"] = steps[name]["forgetting"]
    scores.metrics["steps"] = steps
    return replace(
        scores,
        tables=scores.tables | {"steps": table.round(DIGITS).reset_index(names="fold")},
        plots={**scores.plots, "steps": line_chart(table, task.metric)},
    )
