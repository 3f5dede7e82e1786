"""Score a user's predictions, for `foldproof score` and `Benchmark.score`.

They go through the same code that scores the baselines.
"""

from collections.abc import Collection
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from foldproof.metrics.summary import rounded
from foldproof.project.benchmark import Benchmark
from foldproof.project.gate import require_checked_inputs
from foldproof.project.params import require_plain_name
from foldproof.project.paths import BASELINE
from foldproof.project.results.dvc_metrics import add_to_dvc_metrics
from foldproof.project.results.series import aggregate
from foldproof.project.results.writing import describe_protocol, write_result
from foldproof.tasks.predictions.keys import PredictionKeys
from foldproof.tasks.predictions.sources import load_lazily, read_predictions
from foldproof.tasks.predictions.stamped import Predictions
from foldproof.tasks.scoring import require_perfect_truth_score, score_subset
from foldproof.utils.errors import CheckError, InputError
from foldproof.utils.files import ignore_in_git
from foldproof.utils.hashing import hash_path
from foldproof.utils.parts import Part
from foldproof.utils.text import format_list


class _ScoredModels(NamedTuple):
    rows: pd.DataFrame
    n_seeds: int
    is_verified: bool
    """Whether every model's predictions carried the `train_fingerprint` of its fold."""


def score_predictions(
    benchmark: Benchmark,
    source: Any,
    name: str | None,
    part: Part = "test",
    column: str | None = None,
) -> dict[str, Any]:
    """Return the metrics of the predictions in `source`. With a `name`, store the result too.

    `Benchmark.score` describes the arguments.
    """
    if part not in ("val", "test"):
        raise InputError(f"Expected the part val or test, found '{part}'.")
    if name is not None:
        require_plain_name(name)
    if name == BASELINE:
        raise InputError(f"Expected a name of your own, found '{BASELINE}'. Choose another.")
    require_checked_inputs(benchmark)

    header = describe_protocol(benchmark)
    scored = _score_models(benchmark, source, part, column)
    result = aggregate(benchmark.task, benchmark.split, scored.rows)
    header["result"] = {
        "name": name or "",
        "part": part,
        "status": "verified" if scored.is_verified else "unverified",
        "seeds": scored.n_seeds,
    }
    if name is None:
        return rounded({**header, **result.metrics})

    folder = benchmark.project.result(benchmark.name, name if part == "test" else f"{name}.{part}")
    if benchmark.project.is_private:
        ignore_in_git(folder, ["scores.csv", "tables/"])
    origin = _describe_origin(benchmark, source, scored.is_verified)
    metrics = write_result(benchmark, folder, header, result, origin)
    add_to_dvc_metrics(benchmark.project, folder)
    return metrics


def _score_models(
    benchmark: Benchmark, source: Any, part: Part, column: str | None
) -> _ScoredModels:
    """Score the predictions of each model, of which there must be one for each fold and seed."""
    task = benchmark.task
    subsets = {fold: benchmark.subset(fold, part) for fold in benchmark.split.folds}
    keys = PredictionKeys(subsets)
    truths_of = partial(keys.truths_of, task)
    prediction_format = task.prediction_format(benchmark.manifest, column, truths_of)

    rows_by_model = {}
    is_verified = True
    for model in read_predictions(source, keys, prediction_format):
        subset = subsets[keys.fold_named(model.fold)]
        _require_fingerprint(model, subset.train_fingerprint, benchmark.split.version)
        if (model.fold, model.seed) in rows_by_model:
            raise InputError(
                f"Fold {model.fold}: expected one set of predictions for seed {model.seed}, found "
                "two [repeated-prediction]. Give each training run its own `seed`."
            )
        is_verified &= model.train_fingerprint is not None
        predictions = load_lazily(model.pairs, keys)
        if isinstance(source, str | PathLike | pd.DataFrame):
            predictions = prediction_format.complete(subset, predictions)
        rows_by_model[model.fold, model.seed] = score_subset(task, subset, predictions, model.seed)

    seeds = sorted({seed for _, seed in rows_by_model}) or [0]
    _require_every_model(rows_by_model, subsets, seeds)
    for subset in subsets.values():
        require_perfect_truth_score(task, subset)
    tables = [rows_by_model[fold, seed] for fold in subsets for seed in seeds]
    return _ScoredModels(pd.concat(tables, ignore_index=True), len(seeds), is_verified)


def _require_fingerprint(model: Predictions, expected: str, version: str) -> None:
    """Raise a `CheckError` if the predictions' stamp names other training data."""
    if model.train_fingerprint not in (None, expected):
        raise CheckError(
            f"Fold {model.fold}: expected predictions of a model trained on {expected}, as in "
            f"{version}, found the train_fingerprint {model.train_fingerprint} "
            "[wrong-fingerprint]. That model may have seen these samples: train it again on this "
            "fold, or go back to the split version that it was trained on."
        )


def _require_every_model(
    models: Collection[tuple[str, int]], folds: Collection[str], seeds: Collection[int]
) -> None:
    """Raise an `InputError` unless `models` has every pair of a fold and a seed."""
    missing = [
        f"{fold} (seed {seed})" if len(seeds) > 1 else fold
        for fold in folds
        for seed in seeds
        if (fold, seed) not in models
    ]
    if missing:
        raise InputError(
            f"Expected predictions for every fold, found none for {format_list(missing)} "
            "[missing-prediction]. A score over some folds does not compare with one over all."
        )


def _describe_origin(benchmark: Benchmark, source: Any, is_verified: bool) -> dict[str, Any]:
    """Return what provenance.json records about the predictions and their training data."""
    predictions: dict[str, str | None] = {"path": None, "hash": None}
    if isinstance(source, str | PathLike):
        path = Path(source).resolve()
        root = benchmark.project.root.resolve()
        if root in path.parents:
            predictions["path"] = path.relative_to(root).as_posix()
        predictions["hash"] = hash_path(path)
    split = benchmark.split
    folds = {
        fold: {"train_fingerprint": split.train_fingerprint(fold) if is_verified else None}
        for fold in split.folds
    }
    return {"predictions": predictions, "folds": folds}
