"""Marking a stream of answers, each of them exactly once."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from foldproof.errors import CheckError, InputError
from foldproof.tasks.base import Task
from foldproof.tasks.exam import Exam
from foldproof.text import counted, some_of


def mark(task: Task, exam: Exam, answers: Iterable[tuple[str, Any]], seed: int) -> pd.DataFrame:
    """A row for each unit of the exam, in its order, whatever the order of the answers."""
    rows = _rows(task, exam, each_once(exam, answers))
    return exam.units.assign(seed=seed).join(rows, how="inner")


def _rows(task: Task, exam: Exam, answers: Iterable[tuple[Any, Any]]) -> pd.DataFrame:
    rows = task.rows(exam, ((unit, task.accepted(exam, unit, given)) for unit, given in answers))
    return pd.DataFrame(list(rows.values()), list(rows))


def each_once(exam: Exam, answers: Iterable[tuple[str, Any]]) -> Iterator[tuple[Any, Any]]:
    """Each unit with its answer. It stops at the end unless they match one to one."""
    units = {unit.Index: unit for unit in exam.units.itertuples()}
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
        f"{len(keys):,} {kind} [{kind}-prediction]: {some_of(keys, 3)}"
        for kind, keys in problems.items()
        if keys
    ]:
        raise InputError(
            f"Fold {exam.fold_name}: expected {counted(len(units), 'prediction')}, one for each id "
            f"of its {exam.part} part, found {'; '.join(found)}. Predict for exactly those ids."
        )


def check_truth(task: Task, exam: Exam) -> None:
    """The truth, handed in as a prediction, must score exactly 1."""
    questions = exam.units.drop_duplicates(
        exam.units.columns.intersection(["sample_id", "class_names"])
    )
    rows = _rows(task, exam, ((unit, task.truth(exam, unit)) for unit in questions.itertuples()))
    if (found := task.score(questions.join(rows, how="inner"))) != 1:
        raise CheckError(
            f"Fold {exam.fold_name}: expected the ground truth to score 1 [truth-not-perfect], "
            f"found {found}. No score can be trusted here; please report this as a fault."
        )
