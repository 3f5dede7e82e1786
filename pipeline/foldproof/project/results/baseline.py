"""Running a baseline's weights on the folds' test parts."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from torch import nn

from foldproof.baselines.base import Baseline
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.training import predict_part
from foldproof.baselines.weights import restore_network
from foldproof.data.inputs import Inputs
from foldproof.project.benchmark import Benchmark
from foldproof.project.results.kept_weights import require_unseen
from foldproof.tasks.scoring import score_subset
from foldproof.tasks.subset import FoldSubset


def baseline_rows(benchmark: Benchmark, baseline: Baseline) -> tuple[pd.DataFrame, set[str]]:
    """The rows of every fold and seed, and the fingerprints of what the weights were trained on."""
    task, inputs = benchmark.task, baseline.inputs(benchmark.project.store)
    tests = [benchmark.subset(name, "test") for name in benchmark.split.folds]
    inputs.prepare([file for test in tests for file in benchmark.raw_files(test.ids)])
    tables, trained_on = [], set()
    for test in tests:
        val = benchmark.subset(test.fold_name, "val")
        for seed in baseline.settings.seeds:
            path = benchmark.project.weights(benchmark.name, test.fold_name, seed)
            network, stamp = restore_network(path, baseline)
            require_unseen(benchmark, test, stamp, path)
            trained_on.add(stamp.train_fingerprint)
            run = partial(_outputs, benchmark, baseline, inputs, network)
            tuned = task.tuned(partial(run, val), val)
            known = {"classes": stamp.classes, **tuned}
            answers = ((u.Index, task.answer(test, u, output, known)) for u, output in run(test))
            tables.append(score_subset(task, test, answers, seed).assign(**tuned))
    return pd.concat(tables, ignore_index=True), trained_on


def _outputs(
    benchmark: Benchmark, baseline: Baseline, inputs: Inputs, network: nn.Module, subset: FoldSubset
) -> Iterator[tuple[Any, np.ndarray]]:
    # Episodes with one query can share much of their work.
    units = subset.units.sort_values("sample_id", kind="stable")
    files = benchmark.raw_files(subset.ids if subset.fold.episodes else units.sample_id.tolist())
    if subset.part != "test":
        inputs.prepare(files)
    part = CachedPart(inputs.arrays([file.sha for file in files]), np.empty(0), np.empty(0))
    if subset.fold.episodes:
        targets = benchmark.task.training_targets(subset, baseline.target_side)
        part = part._replace(targets=targets, episodes=units.episode.tolist())
    return zip(units.itertuples(), predict_part(baseline, network, part), strict=True)
