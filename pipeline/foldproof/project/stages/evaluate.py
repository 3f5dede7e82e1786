"""Weights and each fold's test part -> metrics, and the hashes that they trace to."""

from typing import Any

import pandas as pd

from foldproof.baselines.settings import BackboneSettings
from foldproof.project.benchmark import Benchmark
from foldproof.project.outputs import remove_result
from foldproof.project.paths import Project
from foldproof.project.results.series import aggregate
from foldproof.project.results.writing import describe_protocol, summary, write_result
from foldproof.tasks.base import ROW_KEYS, TaskResult
from foldproof.tasks.scoring import require_perfect_truth_score
from foldproof.utils.hashing import hash_folder
lazy from foldproof.project.results.baseline import baseline_rows


def run(project: Project, name: str) -> None:
    benchmark = Benchmark(project, name)
    split, baseline, folder = benchmark.split, benchmark.baseline, project.details(name)
    benchmark.print_split(split)
    remove_result(folder)
    # `dvc plots` fails on a folder without a plot.
    blank = {"none": pd.DataFrame({"actual": ["no baseline"], "predicted": ["no baseline"]})}
    head, scores = (
        describe_protocol(benchmark),
        TaskResult({}, pd.DataFrame(columns=ROW_KEYS), {}, blank),
    )
    if baseline is not None or not benchmark.task.models:
        for fold in split.folds:
            require_perfect_truth_score(benchmark.task, benchmark.subset(fold, "test"))
        print("The ground truth, as a prediction, scores exactly 1.")
    if baseline is not None:
        rows, trained_on = baseline_rows(benchmark, baseline)
        scores = aggregate(benchmark.task, split, rows)
        if baseline.settings.weights:
            head["kept_weights"] = {"train_fingerprints": ";".join(sorted(trained_on))}
    print(
        summary(benchmark.task, write_result(benchmark, folder, head, scores, _origin(benchmark)))
    )
    print(f"Wrote {project.metrics(name)} and {folder / 'report.html'}.")


def _origin(benchmark: Benchmark) -> dict[str, Any]:
    project, name, baseline = benchmark.project, benchmark.name, benchmark.baseline
    folds = {
        fold: {
            "train_fingerprint": benchmark.split.train_fingerprint(fold),
            "cache": hash_folder(project.caches(name) / fold),
            "weights": hash_folder(project.models(name) / fold),
        }
        for fold in benchmark.split.folds
        if baseline
    }
    return {
        "baseline": benchmark.settings.baseline.model_dump(),
        "backbone": baseline.backbone.origin
        if baseline and isinstance(baseline.settings, BackboneSettings)
        else None,
        "folds": folds,
    }
