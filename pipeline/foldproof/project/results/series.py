"""Aggregate a benchmark's rows, with extra metrics if its folds form a series.

In `few-shot-domains`, the folds are *draws*: different random choices of a target domain's few
training samples. In `domain-incremental`, they are *steps*: one model learns one domain in each.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foldproof.metrics.summary import DIGITS
from foldproof.reports.step_chart import render_step_chart
from foldproof.splits.model import Split
from foldproof.tasks.base import Task, TaskResult


def aggregate(task: Task, split: Split, rows: pd.DataFrame) -> TaskResult:
    """Return the task's result, with the spread over draws or the forgetting over steps."""
    result = task.aggregate(rows)
    roles = {name: fold.role for name, fold in split.folds.items()}
    if all("draw" in role for role in roles.values()):
        draws = rows.fold.map(lambda fold: roles[fold]["draw"])
        return _add_draw_metrics(task, result, rows.assign(draw=draws))
    if all("step" in role for role in roles.values()):
        # The result is that of the last step, but it lists the folds and rows of every step.
        final = task.aggregate(rows[rows.fold.isin(split.final_folds)])
        metrics = final.metrics | {"folds": result.metrics["folds"]}
        result = replace(final, metrics=metrics, rows=result.rows)
        domain_of_step = {name: role["domain"] for name, role in roles.items()}
        return _add_step_metrics(task, result, rows, domain_of_step)
    return result


def _scores_by_domain(task: Task, rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return the headline metric, with a row for each value of `column` and a column per domain."""
    cells = task.headline_rows(rows).groupby([column, "domain"])
    return pd.Series({key: task.score(cell) for key, cell in cells}).unstack()


def _add_draw_metrics(task: Task, result: TaskResult, rows: pd.DataFrame) -> TaskResult:
    """Add each draw's score, and how much the headline and each domain vary between draws."""
    table = _scores_by_domain(task, rows, "draw")
    draw_scores = table.mean(axis=1)
    metrics = result.metrics
    metrics["headline"] |= _spread_over_draws(draw_scores) | {"draws": len(table)}
    for domain, scores in table.items():
        metrics["domains"][domain] |= _spread_over_draws(scores)
    metrics["draws"] = {str(draw): {task.metric: score} for draw, score in draw_scores.items()}
    return result


def _spread_over_draws(scores: pd.Series) -> dict[str, Any]:
    deviation = scores.std() if len(scores) > 1 else None
    return {"draw_deviation": deviation, "draw_low": scores.min(), "draw_high": scores.max()}


def _add_step_metrics(
    task: Task, result: TaskResult, rows: pd.DataFrame, domain_of_step: dict[str, str]
) -> TaskResult:
    """Add each step's scores on the domains that it has and has not seen, and its forgetting.

    A domain's forgetting is its best score since it was learnt, less its score at this step.
    """
    folds = list(domain_of_step)
    table = _scores_by_domain(task, rows, "fold").loc[folds, list(domain_of_step.values())]
    # [steps, domains], in the order of learning: step i learns domain i.
    scores = table.to_numpy()
    steps = {}
    for step, fold in enumerate(folds):
        forgetting = [
            scores[earlier:step, earlier].max() - scores[step, earlier] for earlier in range(step)
        ]
        is_last = step + 1 == len(folds)
        result.metrics["folds"][fold][task.metric] = scores[step].mean()
        steps[fold] = {
            "seen": scores[step, : step + 1].mean(),
            "unseen": None if is_last else scores[step, step + 1 :].mean(),
            "forgetting": np.mean(forgetting) if forgetting else None,
            **{f"on_{domain}": score for domain, score in table.loc[fold].items()},
        }
    result.metrics["headline"]["forgetting"] = steps[folds[-1]]["forgetting"]
    result.metrics["steps"] = steps
    return replace(
        result,
        tables=result.tables | {"steps": table.round(DIGITS).reset_index(names="fold")},
        plots={**result.plots, "steps": render_step_chart(table, task.metric)},
    )
