"""`few-shot-classification`: which of an episode's classes its query shows."""

from typing import Any

import numpy as np
import pandas as pd

from foldproof.baselines.settings import PrototypeSettings
from foldproof.metrics.classification import per_class_metrics
from foldproof.metrics.summary import DIGITS, mean_over_domains
from foldproof.tasks.base import ReportCase, Statistic, TaskResult
from foldproof.tasks.classification.labels import most_likely_class, parse_label
from foldproof.tasks.classification.predictions import LabelTables
from foldproof.tasks.few_shot.episodic import EPISODE_KEYS, EpisodicTask
from foldproof.tasks.subset import FoldSubset


class FewShotClassification(EpisodicTask):
    metric = "accuracy"
    prediction_format = LabelTables
    models = (PrototypeSettings,)
    ways = range(2, 1000)
    annotation_names = ("classes", "masks")
    modality = "image"

    def training_targets(self, subset: FoldSubset, side: int) -> np.ndarray:
        """For each sample, whether it shows each of the part's classes."""
        classes = subset.episode_plan.classes[subset.part]
        return np.array([[name in subset.shown[id_] for name in classes] for id_ in subset.ids])

    def answer(
        self, subset: FoldSubset, unit: Any, output: np.ndarray, known: dict[str, Any]
    ) -> Any:
        return unit.class_names[output.argmax()]

    def truth(self, subset: FoldSubset, unit: Any) -> str:
        [name] = subset.shown[unit.sample_id].intersection(unit.class_names)
        return name

    def parse_prediction(self, subset: FoldSubset, unit: Any, given: Any) -> str:
        return most_likely_class(
            parse_label(given, unit.class_names, subset.name_of(unit), unit.class_names)
        )

    def row(self, subset: FoldSubset, unit: Any, answer: str) -> dict[str, Any]:
        actual = self.truth(subset, unit)
        return {"actual": actual, "predicted": answer, "correct": int(actual == answer)}

    def statistic(self, rows: pd.DataFrame) -> Statistic:
        correct, folds = rows.correct.to_numpy(), pd.factorize(rows.fold)[0]
        return lambda weights: mean_over_domains(correct, folds, weights)

    def figures(self, rows: pd.DataFrame) -> dict[str, float]:
        runs = (
            per_class_metrics(run.actual, run.predicted)
            for _, run in rows.groupby(["seed", "fold"])
        )
        return super().figures(rows) | {"f1": float(np.mean([table.f1.mean() for table in runs]))}

    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        first, folds = self.headline_rows(rows), rows.groupby("fold", sort=False)
        classes = pd.concat(
            {key: _one_against_the_rest(each) for key, each in rows.groupby(["fold", "shots"])},
            names=["fold", "shots", "class"],
        )
        metrics = {
            "headline": self.headline(rows),
            "shots": self.by_shots(rows),
            "folds": {name: self.side_by_side(fold) for name, fold in folds},
            "classes": _one_against_the_rest(first).to_dict("index"),
        }
        often = first.groupby("sample_id").correct.transform("mean").sort_values(kind="stable")
        wrong = first.loc[often.index].query("correct == 0").drop_duplicates("sample_id")[:16]
        cases = [
            ReportCase(r.sample_id, f"{r.actual}, taken for {r.predicted}")
            for r in wrong.itertuples()
        ]
        return TaskResult(
            metrics,
            rows[[*EPISODE_KEYS, "actual", "predicted", "correct"]],
            {"classes": classes.round(DIGITS).reset_index()},
            {f"confusion-{n}": fold[["actual", "predicted"]] for n, fold in first.groupby("fold")},
            {"The queries that are most often mistaken": cases},
        )


def _one_against_the_rest(rows: pd.DataFrame) -> pd.DataFrame:
    """A class is counted in the episodes that offer it."""
    table = per_class_metrics(rows.actual, rows.predicted)
    offered = rows.class_names.explode().value_counts()[table.index]
    tp, fp, fn = table.correct, table.predicted - table.correct, table.samples - table.correct
    return table[["f1"]].assign(tp=tp, fp=fp, fn=fn, tn=offered - tp - fp - fn)
