"""The `few-shot-classification` task: predict which of an episode's classes its query shows."""

from typing import Any

import numpy as np
import pandas as pd

from foldproof.baselines.settings import PrototypeSettings
from foldproof.metrics.classification import per_class_metrics
from foldproof.metrics.summary import DIGITS, mean_over_domains
from foldproof.tasks.base import ReportCase, ScoreRow, Statistic, TaskResult
from foldproof.tasks.few_shot.episodic import EPISODE_KEYS, EpisodicTask
from foldproof.tasks.labels import most_likely_class, parse_label
from foldproof.tasks.predictions.label_tables import LabelTables
from foldproof.tasks.reporting import MAX_MISTAKES, mistake_cases
from foldproof.tasks.subset import FoldSubset, Unit


class FewShotClassification(EpisodicTask):
    """Predict which of an episode's classes its query shows, from a few images of each.

    A prediction is a class name, a position among the episode's classes, or a score for each of
    them. The headline is accuracy with the fewest shots, averaged over folds.
    """

    metric = "accuracy"
    annotation_names = ("classes", "masks")
    modality = "image"
    allowed_ways = range(2, 1000)
    prediction_format = LabelTables
    models = (PrototypeSettings,)

    def truth(self, subset: FoldSubset, unit: Unit) -> str:
        [name] = subset.classes_in_sample[unit.sample_id].intersection(unit.class_names)
        return name

    def parse_prediction(self, subset: FoldSubset, unit: Unit, prediction: Any) -> str:
        classes = unit.class_names
        label = parse_label(prediction, classes, subset.name_of(unit), required=classes)
        return most_likely_class(label)

    def score_unit(self, subset: FoldSubset, unit: Unit, prediction: str) -> ScoreRow:
        actual = self.truth(subset, unit)
        return {"actual": actual, "predicted": prediction, "correct": int(actual == prediction)}

    def statistic(self, rows: pd.DataFrame) -> Statistic:
        correct = rows.correct.to_numpy()
        folds, _ = pd.factorize(rows.fold)
        return lambda weights: mean_over_domains(correct, folds, weights)

    def episode_metrics(self, rows: pd.DataFrame) -> dict[str, float]:
        """Add the macro F1, averaged over seeds and folds."""
        f1_scores = [
            per_class_metrics(run.actual, run.predicted).f1.mean()
            for _, run in rows.groupby(["seed", "fold"])
        ]
        return super().episode_metrics(rows) | {"f1": float(np.mean(f1_scores))}

    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        fewest_shots = self.headline_rows(rows)
        classes = pd.concat(
            {key: _one_vs_rest(episodes) for key, episodes in rows.groupby(["fold", "shots"])},
            names=["fold", "shots", "class"],
        )
        metrics = {
            "headline": self.headline(rows),
            "shots": self.metrics_by_shots(rows),
            "folds": {
                name: self.metrics_of_all_shots(fold)
                for name, fold in rows.groupby("fold", sort=False)
            },
            "classes": _one_vs_rest(fewest_shots).to_dict("index"),
        }
        return TaskResult(
            metrics,
            rows[[*EPISODE_KEYS, "actual", "predicted", "correct"]],
            tables={"classes": classes.round(DIGITS).reset_index()},
            plots={
                f"confusion-{name}": fold[["actual", "predicted"]]
                for name, fold in fewest_shots.groupby("fold")
            },
            cases={"The queries that are most often mistaken": _most_mistaken(fewest_shots)},
        )

    def training_targets(self, subset: FoldSubset, side: int) -> np.ndarray:
        """Return [samples, classes]: whether each sample shows each of the part's classes."""
        classes = subset.episode_plan.classes[subset.part]
        return np.array(
            [[name in subset.classes_in_sample[id_] for name in classes] for id_ in subset.ids]
        )

    def prediction_from_output(
        self, subset: FoldSubset, unit: Unit, output: np.ndarray, fitted: dict[str, Any]
    ) -> str:
        return unit.class_names[output.argmax()]


def _one_vs_rest(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each class's F1 and confusion counts, over the episodes that have that class."""
    table = per_class_metrics(rows.actual, rows.predicted)
    n_episodes = rows.class_names.explode().value_counts()[table.index]
    tp = table.correct
    fp = table.predicted - tp
    fn = table.samples - tp
    return table[["f1"]].assign(tp=tp, fp=fp, fn=fn, tn=n_episodes - tp - fp - fn)


def _most_mistaken(rows: pd.DataFrame) -> list[ReportCase]:
    """Return one mistake for each of the queries with the lowest accuracy over their episodes."""
    query_accuracy = rows.groupby("sample_id").correct.transform("mean")
    worst_first = rows.loc[query_accuracy.sort_values(kind="stable").index]
    mistakes = worst_first.query("correct == 0").drop_duplicates("sample_id")
    return mistake_cases(mistakes[:MAX_MISTAKES])
