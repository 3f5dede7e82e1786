"""Weights and each fold's test part -> metrics, and the hashes that they trace to."""

from typing import Any

import pandas as pd

from foldproof.benchmark import Benchmark
from foldproof.evaluation.marking import check_truth
from foldproof.evaluation.result import describe_protocol, summary, write_result
from foldproof.evaluation.series import aggregate
from foldproof.hashing import hash_folder
from foldproof.outputs import remove_result
from foldproof.project import Project
from foldproof.tasks.base import ROW_KEYS, Scores
lazy from foldproof.evaluation.baseline import baseline_rows


def run(project: Project, name: str) -> None:
    benchmark = Benchmark(project, name)
    split, baseline, folder = benchmark.split, benchmark.baseline, project.details(name)
    benchmark.announce(split)
    remove_result(folder)
    # `dvc plots` fails on a folder without a plot.
    blank = {"none": pd.DataFrame({"actual": ["no baseline"], "predicted": ["no baseline"]})}
    head, scores = (
        describe_protocol(benchmark),
        Scores({}, pd.DataFrame(columns=ROW_KEYS), {}, blank),
    )
    if baseline is not None or not benchmark.task.models:
        for fold in split.folds:
            check_truth(benchmark.task, benchmark.exam(fold, "test"))
        print("The ground truth, as a prediction, scores exactly 1.")
    if baseline is not None:
        rows, trained_on = baseline_rows(benchmark, baseline)
        scores = aggregate(benchmark.task, split, rows)
        if baseline.settings.weights:
            head["kept_weights"] = {"train_fingerprints": ";".join(sorted(trained_on))}
    print(summary(write_result(benchmark, folder, head, scores, _origin(benchmark))))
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
        if baseline and baseline.settings.medium == "image"
        else None,
        "folds": folds,
    }
