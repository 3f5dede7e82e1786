"""`classification`: one class for each sample."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from foldproof.baselines import settings as models
from foldproof.data.manifest.tables import Manifest
from foldproof.metrics.classification import auroc, per_class_metrics
from foldproof.metrics.summary import DIGITS, mean_over_domains, standard_error_over_seeds
from foldproof.tasks.base import ROW_KEYS, ReportCase, Statistic, Task, TaskResult
from foldproof.tasks.classification.labels import (
    Label,
    as_probabilities,
    most_likely_class,
    parse_label,
)
from foldproof.tasks.classification.predictions import LabelTables
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_count

_PROBABILITY = "p:"


class Classification(Task):
    metric = "accuracy"
    text_columns = ("actual", "predicted")
    prediction_format = LabelTables
    models = (
        *(models.LinearProbeSettings, models.FineTuneSettings),
        *(models.TfIdfSettings, models.SpectralSettings, models.LinearSettings),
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

    def training_targets(self, subset: FoldSubset, side: int) -> np.ndarray:
        """Positions in `classes`, and -1 for a class that training lacks."""
        names = subset.manifest.by_id.class_name[subset.ids]
        return pd.Index(subset.training_classes).get_indexer(names).astype(np.int64)

    def answer(
        self, subset: FoldSubset, unit: Any, output: np.ndarray, known: dict[str, Any]
    ) -> Any:
        # Kept weights may never have met a class that this fold trains on.
        unknown = {name: 0.0 for name in subset.training_classes if name not in known["classes"]}
        return dict(zip(known["classes"], output.tolist(), strict=True)) | unknown

    def truth(self, subset: FoldSubset, unit: Any) -> str:
        return subset.samples[unit.sample_id].class_name

    def parse_prediction(self, subset: FoldSubset, unit: Any, given: Any) -> Label:
        return parse_label(
            given, list(subset.manifest.class_ids), subset.name_of(unit), subset.training_classes
        )

    def rows(
        self, subset: FoldSubset, answers: Iterable[tuple[Any, Any]]
    ) -> dict[str, dict[str, Any]]:
        """Whether scores are logits is decided once, from all that one model gave."""
        pairs = list(answers)
        scored = [answer for _, answer in pairs if not isinstance(answer, str)]
        if scored:
            table = pd.DataFrame(scored)
            for answer, values in zip(scored, as_probabilities(table.to_numpy(float)), strict=True):
                named = zip(table.columns, values.tolist(), strict=True)
                answer.update({name: value for name, value in named if name in answer})
        return super().rows(subset, pairs)

    def row(self, subset: FoldSubset, unit: Any, answer: Label) -> dict[str, Any]:
        actual, chances = self.truth(subset, unit), {} if isinstance(answer, str) else answer
        predicted = most_likely_class(answer)
        return {
            "actual": actual,
            "predicted": predicted,
            "correct": int(actual == predicted),
            "confidence": round(chances.get(predicted, 1.0), 4),
            "class_in_training": int(actual in subset.training_classes),
            "patient": subset.patients[unit.sample_id],
            **{_PROBABILITY + name: chance for name, chance in chances.items()},
        }

    def statistic(self, rows: pd.DataFrame) -> Statistic:
        correct, domains = rows.correct.to_numpy(), pd.factorize(rows.domain, sort=True)[0]
        return lambda weights: mean_over_domains(correct, domains, weights)

    def headline_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows[rows.class_in_training == 1]

    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        seen = self.headline_rows(rows)
        if seen.empty:
            raise InputError("Expected test samples of a class that training has, found none.")
        domains = seen.groupby("domain").correct.mean()
        metrics = {
            "headline": self.headline(seen),
            "pooled": _figures(seen),
            "worst_domain": {"name": domains.idxmin(), "accuracy": domains.min()},
            "folds": {name: _fold(fold) for name, fold in rows.groupby("fold", sort=False)},
            "domains": {name: {"accuracy": value} for name, value in domains.items()},
            "classes": _classes(seen).query("samples > 0")[["recall", "f1"]].to_dict("index"),
        }
        if len(known := seen[seen.patient != ""]):
            metrics["per_patient"] = self._per_patient(known)
        if len(unseen := rows[rows.class_in_training == 0]):
            metrics["unseen_classes"] = {
                "names": ";".join(sorted(set(unseen.actual))),
                "samples": unseen.sample_id.nunique(),
                "accuracy_including_them": self.score(rows),
            }
        folds = dict(list(rows.groupby("fold", sort=False)))
        classes = pd.concat({name: _classes(fold) for name, fold in folds.items()})
        return TaskResult(
            metrics,
            rows[[*ROW_KEYS, "actual", "predicted", "correct", "confidence", "class_in_training"]],
            {"classes": classes.rename_axis(["fold", "class"]).round(DIGITS).reset_index()},
            {f"confusion-{name}": fold[["actual", "predicted"]] for name, fold in folds.items()},
            {"The most confident mistakes": _worst_cases(seen)},
        )

    def describe(self, metrics: Mapping[str, Any]) -> list[str]:
        lines = []
        if patients := metrics.get("per_patient"):
            voted = (
                f", by vote {patients['voted_accuracy']:.4f}"
                if "voted_accuracy" in patients
                else ""
            )
            lines.append(f"per patient {patients['accuracy']:.4f}{voted}")
        if unseen := metrics.get("unseen_classes"):
            lines.append(f"reported apart, since training lacks them: {unseen['names']}")
        return lines

    def _per_patient(self, rows: pd.DataFrame) -> dict[str, Any]:
        """Each patient counts once. If each has one class, its samples vote on that too."""
        patients = rows.groupby(["seed", "fold", "patient"], as_index=False)
        firsts = patients[["domain", "group", "actual"]].first()
        means = firsts.assign(correct=patients.correct.mean().correct)
        figures = {"accuracy": self.score(means), **self.limits(means)}
        if (patients.actual.nunique().actual == 1).all():
            chances = rows.filter(regex=f"^{_PROBABILITY}")
            votes = pd.get_dummies(_PROBABILITY + rows.predicted, dtype=float)
            votes = votes if chances.isna().all(axis=1).any() else chances
            totals = votes.groupby([rows.seed, rows.fold, rows.patient]).sum()
            winners = totals.sort_index(axis=1).idxmax(axis=1).to_numpy()
            voted = firsts.assign(correct=(winners == _PROBABILITY + firsts.actual).astype(int))
            limits = {f"voted_{name}": value for name, value in self.limits(voted).items()}
            figures |= {"voted_accuracy": self.score(voted), **limits}
        return figures | {"patients": rows.patient.nunique()}


def _worst_cases(rows: pd.DataFrame) -> list[ReportCase]:
    wrong = rows[rows.correct == 0].sort_values("confidence", ascending=False, kind="stable")
    # Each domain's worst come before any domain's second worst.
    wrong = wrong.drop_duplicates("sample_id")
    worst = wrong.iloc[wrong.groupby("domain").cumcount().argsort(kind="stable")[:16]]
    return [
        ReportCase(r.sample_id, f"{r.actual}, taken for {r.predicted}") for r in worst.itertuples()
    ]


def _classes(rows: pd.DataFrame) -> pd.DataFrame:
    """Each seed's table, averaged."""
    tables = [per_class_metrics(run.actual, run.predicted) for _, run in rows.groupby("seed")]
    return pd.concat(tables).groupby(level=0).sum() / len(tables)


def _figures(rows: pd.DataFrame) -> dict[str, Any]:
    """Each seed's figures, averaged. AUROC is taken for each model, since their scales differ."""
    tables = [per_class_metrics(run.actual, run.predicted) for _, run in rows.groupby("seed")]
    areas = []
    for _, run in rows.groupby(["seed", "fold"]):
        scores = run.filter(regex=f"^{_PROBABILITY}").dropna(axis=1)
        areas.append(auroc(_PROBABILITY + run.actual, scores))
    defined = [area for area in areas if area is not None]
    return {
        "accuracy": rows.correct.mean(),
        "balanced_accuracy": np.mean([table.recall[table.samples > 0].mean() for table in tables]),
        "f1": np.mean([table.f1.mean() for table in tables]),
        "auroc": np.mean(defined) if defined else None,
        "samples": rows.sample_id.nunique(),
    }


def _fold(rows: pd.DataFrame) -> dict[str, Any]:
    seen = rows[rows.class_in_training == 1]
    if seen.empty:
        return {"samples": 0}
    return _figures(seen) | standard_error_over_seeds(seen.groupby("seed").correct.mean().tolist())
