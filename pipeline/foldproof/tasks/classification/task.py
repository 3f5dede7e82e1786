"""The `classification` task: predict one class for each sample."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from foldproof.baselines.settings import (
    FineTuneSettings,
    LinearProbeSettings,
    LinearSettings,
    SpectralSettings,
    TfIdfSettings,
)
from foldproof.data.manifest.tables import Manifest
from foldproof.metrics.classification import auroc, per_class_metrics
from foldproof.metrics.summary import DIGITS, mean_over_domains, standard_error_over_seeds
from foldproof.tasks.base import ROW_KEYS, ReportCase, ScoreRow, Statistic, Task, TaskResult
from foldproof.tasks.labels import Label, as_probabilities, most_likely_class, parse_label
from foldproof.tasks.predictions.label_tables import LabelTables
from foldproof.tasks.reporting import MAX_MISTAKES, mistake_cases
from foldproof.tasks.subset import FoldSubset, Unit, UnitPredictions
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_count

# A row has a column for each class's probability, named by this and the class.
_PROBABILITY_PREFIX = "p:"


class Classification(Task):
    """Predict one class for each sample, of any modality.

    A prediction is a class name, a class id, a score for each class, or scores by class name. The
    headline is accuracy, averaged over domains. Classes that training lacks are reported apart.
    """

    metric = "accuracy"
    prediction_format = LabelTables
    text_columns = ("actual", "predicted")
    models = (
        LinearProbeSettings,
        FineTuneSettings,
        TfIdfSettings,
        SpectralSettings,
        LinearSettings,
    )

    def require_usable(self, manifest: Manifest) -> None:
        if len(manifest.classes) < 2:
            raise InputError(
                "classification: expected at least 2 classes, found "
                f"{format_count(len(manifest.classes), 'class', 'classes')}. Put {{class}} in the "
                "source's pattern, or a `class` column in its table."
            )

    def classes(self, subset: FoldSubset) -> list[str]:
        return subset.training_classes

    def truth(self, subset: FoldSubset, unit: Unit) -> str:
        return subset.samples[unit.sample_id].class_name

    def parse_prediction(self, subset: FoldSubset, unit: Unit, prediction: Any) -> Label:
        classes = list(subset.manifest.class_ids)
        return parse_label(prediction, classes, subset.name_of(unit), subset.training_classes)

    def score_units(self, subset: FoldSubset, predictions: UnitPredictions) -> dict[str, ScoreRow]:
        """Turn class scores into probabilities, and then score each sample.

        Whether the scores are logits is decided once, from all of one model's predictions.
        """
        predictions = list(predictions)
        class_scores = [label for _, label in predictions if not isinstance(label, str)]
        if class_scores:
            _convert_to_probabilities(class_scores)
        return super().score_units(subset, predictions)

    def score_unit(self, subset: FoldSubset, unit: Unit, prediction: Label) -> ScoreRow:
        actual = self.truth(subset, unit)
        predicted = most_likely_class(prediction)
        probabilities = {} if isinstance(prediction, str) else prediction
        return {
            "actual": actual,
            "predicted": predicted,
            "correct": int(actual == predicted),
            "confidence": round(probabilities.get(predicted, 1.0), 4),
            "class_in_training": int(actual in subset.training_classes),
            "patient": subset.patients[unit.sample_id],
            **{_PROBABILITY_PREFIX + name: value for name, value in probabilities.items()},
        }

    def statistic(self, rows: pd.DataFrame) -> Statistic:
        correct = rows.correct.to_numpy()
        domains, _ = pd.factorize(rows.domain, sort=True)
        return lambda weights: mean_over_domains(correct, domains, weights)

    def headline_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the rows whose true class the fold trained on."""
        return rows[rows.class_in_training == 1]

    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        seen = self.headline_rows(rows)
        if seen.empty:
            raise InputError("Expected test samples of a class that training has, found none.")
        folds = dict(list(rows.groupby("fold", sort=False)))
        domain_accuracy = seen.groupby("domain").correct.mean()
        metrics = {
            "headline": self.headline(seen),
            "pooled": _pooled_metrics(seen),
            "worst_domain": {"name": domain_accuracy.idxmin(), "accuracy": domain_accuracy.min()},
            "folds": {name: self._fold_metrics(fold) for name, fold in folds.items()},
            "domains": {name: {"accuracy": value} for name, value in domain_accuracy.items()},
            "classes": _class_table(seen).query("samples > 0")[["recall", "f1"]].to_dict("index"),
        }
        with_patient = seen[seen.patient != ""]
        if len(with_patient):
            metrics["per_patient"] = self._patient_metrics(with_patient)
        unseen = rows[rows.class_in_training == 0]
        if len(unseen):
            metrics["unseen_classes"] = {
                "names": ";".join(sorted(set(unseen.actual))),
                "samples": unseen.sample_id.nunique(),
                "accuracy_including_them": self.score(rows),
            }
        classes = pd.concat({name: _class_table(fold) for name, fold in folds.items()})
        return TaskResult(
            metrics,
            rows[[*ROW_KEYS, "actual", "predicted", "correct", "confidence", "class_in_training"]],
            tables={"classes": classes.rename_axis(["fold", "class"]).round(DIGITS).reset_index()},
            plots={
                f"confusion-{name}": fold[["actual", "predicted"]] for name, fold in folds.items()
            },
            cases={"The most confident mistakes": _most_confident_mistakes(seen)},
        )

    def describe(self, metrics: Mapping[str, Any]) -> list[str]:
        lines = []
        if per_patient := metrics.get("per_patient"):
            line = f"per patient {per_patient['accuracy']:.4f}"
            if "voted_accuracy" in per_patient:
                line += f", by vote {per_patient['voted_accuracy']:.4f}"
            lines.append(line)
        if unseen := metrics.get("unseen_classes"):
            lines.append(f"reported apart, since training lacks them: {unseen['names']}")
        return lines

    def training_targets(self, subset: FoldSubset, side: int) -> np.ndarray:
        """Return each sample's position in `classes`, or -1 for a class that training lacks."""
        names = subset.manifest.by_id.class_name[subset.ids]
        return pd.Index(subset.training_classes).get_indexer(names).astype(np.int64)

    def prediction_from_output(
        self, subset: FoldSubset, unit: Unit, output: np.ndarray, fitted: dict[str, Any]
    ) -> dict[str, float]:
        learnt = fitted["classes"]
        # Kept weights may never have met a class that this fold trains on.
        not_learnt = {name: 0.0 for name in subset.training_classes if name not in learnt}
        return dict(zip(learnt, output.tolist(), strict=True)) | not_learnt

    def _fold_metrics(self, rows: pd.DataFrame) -> dict[str, Any]:
        seen = self.headline_rows(rows)
        if seen.empty:
            return {"samples": 0}
        seed_accuracies = seen.groupby("seed").correct.mean().tolist()
        return _pooled_metrics(seen) | standard_error_over_seeds(seed_accuracies)

    def _patient_metrics(self, rows: pd.DataFrame) -> dict[str, Any]:
        """Return the accuracy with each patient counting once.

        If every patient has a single class, also return the accuracy of their samples' vote.
        """
        by_patient = rows.groupby(["seed", "fold", "patient"], as_index=False)
        patients = by_patient[["domain", "group", "actual"]].first()
        averaged = patients.assign(correct=by_patient.correct.mean().correct)
        metrics = {"accuracy": self.score(averaged), **self.confidence_interval(averaged)}
        if (by_patient.actual.nunique().actual == 1).all():
            is_correct = _winning_columns(rows) == _PROBABILITY_PREFIX + patients.actual
            voted = patients.assign(correct=is_correct.astype(int))
            metrics["voted_accuracy"] = self.score(voted)
            for name, limit in self.confidence_interval(voted).items():
                metrics[f"voted_{name}"] = limit
        return metrics | {"patients": rows.patient.nunique()}


def _convert_to_probabilities(class_scores: list[dict[str, float]]) -> None:
    """Replace each sample's scores by probabilities, in place."""
    table = pd.DataFrame(class_scores)
    probabilities = as_probabilities(table.to_numpy(float))
    for scores, values in zip(class_scores, probabilities, strict=True):
        for name, value in zip(table.columns, values.tolist(), strict=True):
            if name in scores:
                scores[name] = value


def _probability_columns(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.filter(regex=f"^{_PROBABILITY_PREFIX}")


def _winning_columns(rows: pd.DataFrame) -> np.ndarray:
    """Return, for each seed, fold and patient, the probability column with the highest total.

    If any sample has no probabilities, each sample has one vote for its predicted class.
    """
    votes = _probability_columns(rows)
    if votes.isna().all(axis=1).any():
        votes = pd.get_dummies(_PROBABILITY_PREFIX + rows.predicted, dtype=float)
    totals = votes.groupby([rows.seed, rows.fold, rows.patient]).sum()
    return totals.sort_index(axis=1).idxmax(axis=1).to_numpy()


def _most_confident_mistakes(rows: pd.DataFrame) -> list[ReportCase]:
    wrong = rows[rows.correct == 0].sort_values("confidence", ascending=False, kind="stable")
    wrong = wrong.drop_duplicates("sample_id")
    # Each domain's worst comes before any domain's second worst.
    rank_in_domain = wrong.groupby("domain").cumcount()
    return mistake_cases(wrong.iloc[rank_in_domain.argsort(kind="stable")[:MAX_MISTAKES]])


def _class_tables_by_seed(rows: pd.DataFrame) -> list[pd.DataFrame]:
    return [per_class_metrics(run.actual, run.predicted) for _, run in rows.groupby("seed")]


def _class_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each class's counts, precision, recall and F1, averaged over seeds."""
    tables = _class_tables_by_seed(rows)
    return pd.concat(tables).groupby(level=0).sum() / len(tables)


def _pooled_metrics(rows: pd.DataFrame) -> dict[str, Any]:
    """Return the metrics of all `rows` together, averaged over seeds."""
    tables = _class_tables_by_seed(rows)
    # AUROC is taken for each model, since the scores of two models are not on one scale.
    aurocs = []
    for _, run in rows.groupby(["seed", "fold"]):
        area = auroc(_PROBABILITY_PREFIX + run.actual, _probability_columns(run).dropna(axis=1))
        if area is not None:
            aurocs.append(area)
    return {
        "accuracy": rows.correct.mean(),
        "balanced_accuracy": np.mean([table.recall[table.samples > 0].mean() for table in tables]),
        "f1": np.mean([table.f1.mean() for table in tables]),
        "auroc": np.mean(aurocs) if aurocs else None,
        "samples": rows.sample_id.nunique(),
    }
