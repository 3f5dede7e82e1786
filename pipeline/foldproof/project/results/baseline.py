"""Run a baseline's trained weights on each fold's test part, and score what they predict."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from torch import nn

from foldproof.baselines.base import Baseline
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.training import predict_part
from foldproof.baselines.weights import restore_network
from foldproof.data.inputs import Inputs
from foldproof.project.benchmark import Benchmark
from foldproof.project.results.kept_weights import require_unseen_test_part
from foldproof.tasks.scoring import score_subset
from foldproof.tasks.subset import FoldSubset, Unit, iter_units


def score_baseline(benchmark: Benchmark, baseline: Baseline) -> tuple[pd.DataFrame, set[str]]:
    """Return the scored rows of every fold and seed, and the weights' `train_fingerprint`s."""
    task = benchmark.task
    inputs = baseline.inputs(benchmark.project.store)
    test_parts = [benchmark.subset(fold, "test") for fold in benchmark.split.folds]
    inputs.prepare([file for test in test_parts for file in benchmark.raw_files(test.ids)])

    tables = []
    train_fingerprints = set()
    for test in test_parts:
        val = benchmark.subset(test.fold_name, "val")
        for seed in baseline.settings.seeds:
            path = benchmark.project.weights(benchmark.name, test.fold_name, seed)
            network, metadata = restore_network(path, baseline)
            require_unseen_test_part(benchmark, test, metadata, path)
            train_fingerprints.add(metadata.train_fingerprint)

            run_on = partial(_run_network, benchmark, baseline, inputs, network)
            tuned = task.tune_on_validation(partial(run_on, val), val)
            fitted = {"classes": metadata.classes, **tuned}
            predictions = (
                (unit.key, task.prediction_from_output(test, unit, output, fitted))
                for unit, output in run_on(test)
            )
            tables.append(score_subset(task, test, predictions, seed).assign(**tuned))
    return pd.concat(tables, ignore_index=True), train_fingerprints


def _run_network(
    benchmark: Benchmark, baseline: Baseline, inputs: Inputs, network: nn.Module, subset: FoldSubset
) -> Iterator[tuple[Unit, np.ndarray]]:
    """Return each unit of `subset` with the network's output for it."""
    # Episodes with one query can share much of their work, so they are put next to each other.
    units = subset.units.sort_values("sample_id", kind="stable")
    # An episode names its samples by their position in the part.
    sample_ids = subset.ids if subset.fold.episodes else units.sample_id.tolist()
    files = benchmark.raw_files(sample_ids)
    if subset.part != "test":
        # The test parts of all folds are prepared together, beforehand.
        inputs.prepare(files)
    part = CachedPart(inputs.arrays([file.sha for file in files]), np.empty(0), np.empty(0))
    if subset.fold.episodes:
        # The network needs the supports' labels.
        targets = benchmark.task.training_targets(subset, baseline.target_side)
        part = part._replace(targets=targets, episodes=units.episode.tolist())
    return zip(iter_units(units), predict_part(baseline, network, part), strict=True)
