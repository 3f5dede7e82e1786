"""Marking a stream of answers, each of them exactly once."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from foldproof.tasks.base import Task
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import CheckError, InputError
from foldproof.utils.text import format_count, format_list


def score_subset(
    task: Task, subset: FoldSubset, answers: Iterable[tuple[str, Any]], seed: int
) -> pd.DataFrame:
    """A row for each unit of the exam, in its order, whatever the order of the answers."""
    rows = _rows(task, subset, pair_with_units(subset, answers))
    return subset.units.assign(seed=seed).join(rows, how="inner")


def _rows(task: Task, subset: FoldSubset, answers: Iterable[tuple[Any, Any]]) -> pd.DataFrame:
    rows = task.rows(
        subset, ((unit, task.parse_prediction(subset, unit, given)) for unit, given in answers)
    )
    return pd.DataFrame(list(rows.values()), list(rows))


def pair_with_units(
    subset: FoldSubset, answers: Iterable[tuple[str, Any]]
) -> Iterator[tuple[Any, Any]]:
    """Each unit with its answer. It stops at the end unless they match one to one."""
    units = {unit.Index: unit for unit in subset.units.itertuples()}
    answered: set[str] = set()
    extra, repeated = [], []
    for key, answer in answers:
        if key not in units:
            extra.append(key)
        elif key in answered:
            repeated.append(key)
        else:
            answered.add(key)
            yield units[key], answer
    problems = {
        "missing": [key for key in units if key not in answered],
        "extra": extra,
        "repeated": repeated,
    }
    if found := [
        f"{len(keys):,} {kind} [{kind}-prediction]: {format_list(keys, 3)}"
        for kind, keys in problems.items()
        if keys
    ]:
        raise InputError(
            f"Fold {subset.fold_name}: expected {format_count(len(units), 'prediction')}, one for each id "
            f"of its {subset.part} part, found {'; '.join(found)}. Predict for exactly those ids."
        )


def require_perfect_truth_score(task: Task, subset: FoldSubset) -> None:
    """The truth, handed in as a prediction, must score exactly 1."""
    questions = subset.units.drop_duplicates(
        subset.units.columns.intersection(["sample_id", "class_names"])
    )
    rows = _rows(
        task, subset, ((unit, task.truth(subset, unit)) for unit in questions.itertuples())
    )
    if (found := task.score(questions.join(rows, how="inner"))) != 1:
        raise CheckError(
            f"Fold {subset.fold_name}: expected the ground truth to score 1 [truth-not-perfect], "
            f"found {found}. No score can be trusted here; please report this as a fault."
        )
