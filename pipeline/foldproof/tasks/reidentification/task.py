"""The `re-identification` task: find each query's person in a gallery from other cameras."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from foldproof.baselines.settings import RetrievalSettings
from foldproof.metrics.retrieval import RANKS, retrieve
from foldproof.metrics.summary import DIGITS, mean_over_domains, standard_error_over_seeds
from foldproof.tasks.base import ROW_KEYS, ReportCase, ScoreRow, Statistic, Task, TaskResult
from foldproof.tasks.predictions.arrays import as_array
from foldproof.tasks.reidentification.predictions import VectorFiles
from foldproof.tasks.subset import FoldSubset, Unit, UnitPredictions
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Settings

_MAX_QUERIES_IN_REPORT = 8
_PERSON_ID_BITS = 32


class RetrievalScoring(Settings):
    """How the gallery is ranked for each query."""

    distance: Literal["cosine", "euclidean"] = "cosine"
    """The distance between two embeddings: `cosine` compares their directions alone, and
    `euclidean` their lengths too. Re-ranked distances cannot be scored."""


class Reidentification(Task):
    """Find each query's person in a gallery of images from other cameras.

    A prediction is an embedding vector, for queries and gallery alike. Only the queries are
    scored. The headline is their mean average precision, averaged over folds.
    """

    metric = "map"
    annotation_names = ("identities",)
    modality = "image"
    scored_unit = "query"
    scoring_settings = RetrievalScoring
    prediction_format = VectorFiles
    models = (RetrievalSettings,)

    def classes(self, subset: FoldSubset) -> list[str]:
        return subset.training_classes

    def item_targets(self, subset: FoldSubset, sample_id: str) -> dict[str, Any]:
        """Return the person's number as `target`, and the sample's `role`."""
        sample = subset.samples[sample_id]
        if subset.part == "train":
            # A classifier's head needs people to be numbered without gaps.
            return {"target": subset.training_class_indices[sample.class_name], "role": "train"}
        role = "query" if sample_id in subset.queries else "gallery"
        return {"target": sample.class_id, "role": role}

    def truth(self, subset: FoldSubset, unit: Unit) -> np.ndarray:
        """Return an embedding that is unique to the person: the bits of their id, as 1 and -1."""
        bits = (subset.samples[unit.sample_id].class_id >> np.arange(_PERSON_ID_BITS)) & 1
        return bits * 2.0 - 1

    def parse_prediction(self, subset: FoldSubset, unit: Unit, prediction: Any) -> np.ndarray:
        vector = as_array(prediction).squeeze()
        if vector.ndim != 1 or vector.dtype.kind not in "iuf" or not np.isfinite(vector).all():
            raise InputError(
                f"{subset.name_of(unit)}: expected a vector of finite numbers, found "
                f"{str(prediction)[:80]}. Give each image's embedding."
            )
        return vector

    def score_units(self, subset: FoldSubset, predictions: UnitPredictions) -> dict[str, ScoreRow]:
        """Rank the gallery, and return a row for each query whose person is in it."""
        vectors = {unit.sample_id: vector for unit, vector in predictions}
        _require_equal_lengths(subset, vectors)
        ids = subset.ids
        people, cameras, is_query = self.training_targets(subset, side=0).T
        embeddings = np.array([vectors[id_] for id_ in ids])
        results = retrieve(embeddings, people, cameras, is_query > 0, self.scoring.distance)
        return {
            ids[query]: {"average_precision": precision, "first_hit": rank, "nearest_id": ids[best]}
            for query, precision, rank, best in zip(*results, strict=True)
        }

    def statistic(self, rows: pd.DataFrame) -> Statistic:
        average_precision = rows.average_precision.to_numpy()
        folds, _ = pd.factorize(rows.fold)
        return lambda weights: mean_over_domains(average_precision, folds, weights)

    def strata(self, rows: pd.DataFrame) -> pd.Series:
        """Return a single stratum, since people move between cameras and belong to none."""
        return pd.Series("", rows.index)

    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        folds = {name: _query_metrics(fold) for name, fold in rows.groupby("fold", sort=False)}
        rank_accuracies = {
            f"rank_{k}": np.mean([fold[f"rank_{k}"] for fold in folds.values()]) for k in RANKS
        }
        metrics = {
            "headline": self.headline(rows) | rank_accuracies,
            "folds": folds,
            "domains": {name: _query_metrics(domain) for name, domain in rows.groupby("domain")},
        }
        bins = pd.cut(rows.first_hit, [0, *RANKS, np.inf], labels=["1", "2-5", "6-10", "later"])
        first_hits = pd.DataFrame({"actual": rows.domain, "predicted": bins.astype(str)})
        return TaskResult(
            metrics,
            rows[[*ROW_KEYS, "average_precision", "first_hit"]].round(DIGITS),
            plots={"first-hit": first_hits},
            cases={"The hardest queries": _hardest_queries(rows)},
        )

    def describe(self, metrics: Mapping[str, Any]) -> list[str]:
        return ["  ".join(f"rank-{k} {metrics['headline'][f'rank_{k}']:.4f}" for k in RANKS)]

    def training_targets(self, subset: FoldSubset, side: int) -> np.ndarray:
        """Return [samples, 3]: the person, the camera, and whether the sample is a query.

        People and cameras are numbered within the part, and the numbers mean nothing outside it.
        """
        samples = subset.manifest.by_id.loc[subset.ids]
        people, _ = pd.factorize(samples.class_id)
        cameras, _ = pd.factorize(samples.domain_id)
        return np.column_stack([people, cameras, samples.index.isin(subset.queries)])

    def prediction_from_output(
        self, subset: FoldSubset, unit: Unit, output: np.ndarray, fitted: dict[str, Any]
    ) -> np.ndarray:
        return output


def _require_equal_lengths(subset: FoldSubset, vectors: Mapping[str, np.ndarray]) -> None:
    id_with_length = {len(vector): id_ for id_, vector in vectors.items()}
    if len(id_with_length) > 1:
        examples = [f"{length} for {id_}" for length, id_ in id_with_length.items()]
        raise InputError(
            f"Fold {subset.fold_name}: expected vectors of one length, found "
            f"{' and '.join(examples[:2])}."
        )


def _query_metrics(rows: pd.DataFrame) -> dict[str, Any]:
    return {
        "map": rows.average_precision.mean(),
        **{f"rank_{k}": (rows.first_hit <= k).mean() for k in RANKS},
        "queries": rows.sample_id.nunique(),
        **standard_error_over_seeds(rows.groupby("seed").average_precision.mean().tolist()),
    }


def _hardest_queries(rows: pd.DataFrame) -> list[ReportCase]:
    """Return the queries whose person was found last, each followed by its nearest image."""
    hardest = rows[rows.first_hit > 1].nlargest(len(rows), "first_hit").drop_duplicates("group")
    cases = []
    for row in hardest[:_MAX_QUERIES_IN_REPORT].itertuples():
        cases.append(ReportCase(row.sample_id, f"query, found at rank {row.first_hit:,}"))
        cases.append(ReportCase(row.nearest_id, "taken for"))
    return cases
