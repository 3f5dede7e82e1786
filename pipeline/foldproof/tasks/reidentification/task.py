"""`re-identification`: find each query's person in a gallery from other cameras."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from foldproof.baselines.settings import RetrievalSettings
from foldproof.metrics.retrieval import RANKS, retrieve
from foldproof.metrics.summary import DIGITS, mean_over_domains, standard_error_over_seeds
from foldproof.tasks.base import ROW_KEYS, ReportCase, Statistic, Task, TaskResult, as_array
from foldproof.tasks.reidentification.predictions import VectorFiles
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Settings

_SHOWN = 8


class RetrievalScoring(Settings):
    distance: Literal["cosine", "euclidean"] = "cosine"


class Reidentification(Task):
    """Every sample's answer is a vector. Only the queries get a row."""

    metric = "map"
    models = (RetrievalSettings,)
    scoring_settings = RetrievalScoring
    annotation_names = ("identities",)
    modality = "image"
    unit = "query"
    prediction_format = VectorFiles

    def classes(self, subset: FoldSubset) -> list[str]:
        return subset.training_classes

    def training_targets(self, subset: FoldSubset, side: int) -> np.ndarray:
        """Person, camera and whether it is a query. The numbers mean nothing outside the part."""
        samples = subset.manifest.by_id.loc[subset.ids]
        people, cameras = (pd.factorize(each)[0] for each in (samples.class_id, samples.domain_id))
        return np.column_stack([people, cameras, samples.index.isin(subset.queries)])

    def item_targets(self, subset: FoldSubset, sample_id: str) -> dict[str, Any]:
        """In training, people are numbered without gaps, as a classifier's head needs."""
        sample = subset.samples[sample_id]
        role = "query" if sample_id in subset.queries else "gallery"
        if subset.part == "train":
            return {"target": subset.training_numbers[sample.class_name], "role": "train"}
        return {"target": sample.class_id, "role": role}

    def answer(
        self, subset: FoldSubset, unit: Any, output: np.ndarray, known: dict[str, Any]
    ) -> Any:
        return output

    def truth(self, subset: FoldSubset, unit: Any) -> np.ndarray:
        """The bits of the person's number, as signs."""
        return (subset.samples[unit.sample_id].class_id >> np.arange(32) & 1) * 2.0 - 1

    def parse_prediction(self, subset: FoldSubset, unit: Any, given: Any) -> np.ndarray:
        vector = as_array(given).squeeze()
        if vector.ndim != 1 or vector.dtype.kind not in "iuf" or not np.isfinite(vector).all():
            raise InputError(
                f"{subset.name_of(unit)}: expected a vector of finite numbers, found "
                f"{str(given)[:80]}. Give each image's embedding."
            )
        return vector

    def rows(
        self, subset: FoldSubset, answers: Iterable[tuple[Any, Any]]
    ) -> dict[str, dict[str, Any]]:
        vectors, ids = {unit.sample_id: vector for unit, vector in answers}, subset.ids
        if len(lengths := {len(vector): id_ for id_, vector in vectors.items()}) > 1:
            found = " and ".join(f"{n} for {id_}" for n, id_ in list(lengths.items())[:2])
            raise InputError(
                f"Fold {subset.fold_name}: expected vectors of one length, found {found}."
            )
        people, cameras, is_query = self.training_targets(subset, 0).T
        stacked = np.array([vectors[id_] for id_ in ids])
        retrieved = retrieve(stacked, people, cameras, is_query > 0, self.scoring.distance)
        return {
            ids[query]: {"average_precision": precision, "first_hit": rank, "best": ids[best]}
            for query, precision, rank, best in zip(*retrieved, strict=True)
        }

    def statistic(self, rows: pd.DataFrame) -> Statistic:
        precision, folds = rows.average_precision.to_numpy(), pd.factorize(rows.fold)[0]
        return lambda weights: mean_over_domains(precision, folds, weights)

    def strata(self, rows: pd.DataFrame) -> pd.Series:
        """People move between cameras, so no camera is their home."""
        return pd.Series("", rows.index)

    def describe(self, metrics: Mapping[str, Any]) -> list[str]:
        return ["  ".join(f"rank-{k} {metrics['headline'][f'rank_{k}']:.4f}" for k in RANKS)]

    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        folds = {name: _figures(each) for name, each in rows.groupby("fold", sort=False)}
        ranks = {
            f"rank_{k}": np.mean([each[f"rank_{k}"] for each in folds.values()]) for k in RANKS
        }
        metrics = {
            "headline": self.headline(rows) | ranks,
            "folds": folds,
            "domains": {name: _figures(each) for name, each in rows.groupby("domain")},
        }
        bins = pd.cut(rows.first_hit, [0, *RANKS, np.inf], labels=["1", "2-5", "6-10", "later"])
        worst = rows[rows.first_hit > 1].nlargest(len(rows), "first_hit").drop_duplicates("group")
        cases = [
            case
            for row in worst[:_SHOWN].itertuples()
            for case in (
                ReportCase(row.sample_id, f"query, found at rank {row.first_hit:,}"),
                ReportCase(row.best, "taken for"),
            )
        ]
        return TaskResult(
            metrics,
            rows[[*ROW_KEYS, "average_precision", "first_hit"]].round(DIGITS),
            plots={
                "first-hit": pd.DataFrame({"actual": rows.domain, "predicted": bins.astype(str)})
            },
            cases={"The hardest queries": cases},
        )


def _figures(rows: pd.DataFrame) -> dict[str, Any]:
    return {
        "map": rows.average_precision.mean(),
        **{f"rank_{k}": (rows.first_hit <= k).mean() for k in RANKS},
        "queries": rows.sample_id.nunique(),
        **standard_error_over_seeds(rows.groupby("seed").average_precision.mean().tolist()),
    }
