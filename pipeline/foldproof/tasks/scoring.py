"""Score one model's predictions on one part of a fold, with exactly one for each unit."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from foldproof.tasks.base import Task
from foldproof.tasks.predictions.stamped import KeyedPredictions
from foldproof.tasks.subset import FoldSubset, Unit, UnitPredictions, iter_units
from foldproof.utils.errors import CheckError, InputError
from foldproof.utils.text import format_count, format_list


def score_subset(
    task: Task, subset: FoldSubset, predictions: KeyedPredictions, seed: int
) -> pd.DataFrame:
    """Return a row for each scored unit, in the subset's order whatever the predictions' order."""
    rows = _score_units(task, subset, pair_with_units(subset, predictions))
    return subset.units.assign(seed=seed).join(rows, how="inner")


def parse_predictions(
    task: Task, subset: FoldSubset, predictions: UnitPredictions
) -> Iterator[tuple[Unit, Any]]:
    """Yield each unit with its parsed prediction, so that only one at a time is in memory."""
    for unit, prediction in predictions:
        yield unit, task.parse_prediction(subset, unit, prediction)


def pair_with_units(
    subset: FoldSubset, predictions: KeyedPredictions
) -> Iterator[tuple[Unit, Any]]:
    """Yield each prediction with its unit. Raise at the end unless they matched one to one."""
    units = {unit.key: unit for unit in iter_units(subset.units)}
    predicted: set[str] = set()
    extra = []
    repeated = []
    for key, prediction in predictions:
        if key not in units:
            extra.append(key)
        elif key in predicted:
            repeated.append(key)
        else:
            predicted.add(key)
            yield units[key], prediction

    missing = [key for key in units if key not in predicted]
    problems = [
        f"{len(keys):,} {kind} [{kind}-prediction]: {format_list(keys, 3)}"
        for kind, keys in {"missing": missing, "extra": extra, "repeated": repeated}.items()
        if keys
    ]
    if problems:
        raise InputError(
            f"Fold {subset.fold_name}: expected {format_count(len(units), 'prediction')}, one for "
            f"each id of its {subset.part} part, found {'; '.join(problems)}. Predict for exactly "
            "those ids."
        )


def require_perfect_truth_score(task: Task, subset: FoldSubset) -> None:
    """Raise a `CheckError` unless the ground truth, given as the prediction, scores exactly 1."""
    # Episodes with the same query and classes have the same truth, so one of them is enough.
    truth_columns = subset.units.columns.intersection(["sample_id", "class_names"])
    units = subset.units.drop_duplicates(truth_columns)
    truths = ((unit, task.truth(subset, unit)) for unit in iter_units(units))
    score = task.score(units.join(_score_units(task, subset, truths), how="inner"))
    if score != 1:
        raise CheckError(
            f"Fold {subset.fold_name}: expected the ground truth to score 1 [truth-not-perfect], "
            f"found {score}. No score can be trusted here; please report this as a fault."
        )


def _score_units(task: Task, subset: FoldSubset, predictions: UnitPredictions) -> pd.DataFrame:
    """Parse and score the predictions, and return their rows indexed by `Unit.key`."""
    rows = task.score_units(subset, parse_predictions(task, subset, predictions))
    return pd.DataFrame(list(rows.values()), index=list(rows))
