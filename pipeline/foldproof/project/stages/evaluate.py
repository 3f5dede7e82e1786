"""The `evaluate` stage: score the baseline on the test parts, and write the result."""

from typing import Any

import pandas as pd

from foldproof.baselines.settings import BackboneSettings
from foldproof.project.benchmark import Benchmark
from foldproof.project.outputs import remove_result
from foldproof.project.paths import BASELINE, Project, metrics_file
from foldproof.project.results.series import aggregate
from foldproof.project.results.writing import describe_protocol, format_summary, write_result
from foldproof.tasks.base import ROW_KEYS, TaskResult
from foldproof.tasks.scoring import require_perfect_truth_score
from foldproof.utils.hashing import hash_folder
lazy from foldproof.project.results.baseline import score_baseline


def run(project: Project, name: str) -> None:
    benchmark = Benchmark(project, name)
    split = benchmark.split
    baseline = benchmark.baseline
    folder = project.result(name, BASELINE)
    benchmark.print_split(split)
    remove_result(folder)
    protocol = describe_protocol(benchmark)
    # A task that offers no baseline still has its scoring tested.
    if baseline is not None or not benchmark.task.models:
        for fold in split.folds:
            require_perfect_truth_score(benchmark.task, benchmark.subset(fold, "test"))
        print("The ground truth, as a prediction, scores exactly 1.")
    if baseline is None:
        scores = _empty_scores()
    else:
        rows, train_fingerprints = score_baseline(benchmark, baseline)
        scores = aggregate(benchmark.task, split, rows)
        if baseline.settings.weights:
            protocol["kept_weights"] = {"train_fingerprints": ";".join(sorted(train_fingerprints))}
    metrics = write_result(benchmark, folder, protocol, scores, _baseline_provenance(benchmark))
    print(format_summary(benchmark.task, metrics))
    print(f"Wrote {metrics_file(folder)} and {folder / 'report.html'}.")


def _empty_scores() -> TaskResult:
    """Return the result of a benchmark that has no baseline."""
    # `dvc plots` fails on a folder without a plot.
    placeholder = pd.DataFrame({"actual": ["no baseline"], "predicted": ["no baseline"]})
    return TaskResult({}, pd.DataFrame(columns=ROW_KEYS), plots={"none": placeholder})


def _baseline_provenance(benchmark: Benchmark) -> dict[str, Any]:
    """Return the baseline's settings, and the hashes of its backbone, caches and weights."""
    project = benchmark.project
    baseline = benchmark.baseline
    backbone = None
    folds = {}
    if baseline is not None:
        if isinstance(baseline.settings, BackboneSettings):
            backbone = baseline.backbone.origin
        for fold in benchmark.split.folds:
            folds[fold] = {
                "train_fingerprint": benchmark.split.train_fingerprint(fold),
                "cache": hash_folder(project.caches(benchmark.name) / fold),
                "weights": hash_folder(project.models(benchmark.name) / fold),
            }
    settings = benchmark.settings.baseline.model_dump()
    return {"baseline": settings, "backbone": backbone, "folds": folds}
