"""Each fold's cache -> weights, selected on validation."""

import shutil
from dataclasses import asdict
from pathlib import Path

from foldproof.baselines.base import Baseline
from foldproof.baselines.cache.folds import read_fold_cache
from foldproof.baselines.weights_metadata import WeightsMetadata, hash_samples
from foldproof.data.inputs import Inputs
from foldproof.project.benchmark import Benchmark
from foldproof.project.outputs import stage_output
from foldproof.project.paths import Project, weights_file
from foldproof.utils.files import write_json
lazy from foldproof.baselines.training import train
lazy from foldproof.baselines.weights import load_weights, save_weights


def run(project: Project, name: str) -> None:
    benchmark = Benchmark(project, name)
    split, baseline = benchmark.split, benchmark.baseline
    benchmark.print_split(split)
    kept = benchmark.kept_weights()
    with stage_output(project, "train", name) as folder:
        index = {"baseline": benchmark.settings.baseline.model_dump(), "folds": list(split.folds)}
        write_json(folder / "baseline.json", index)
        if baseline is None:
            print("No baseline is set: nothing to train.")
        elif kept:
            for source, place in kept.items():
                (folder / place).parent.mkdir(exist_ok=True)
                shutil.copyfile(source, folder / place)
            print(f"Took the weights from {baseline.settings.weights}: nothing was trained.")
        else:
            (inputs := baseline.inputs(project.store)).prepare(benchmark.training_files())
            for fold in split.folds:
                _train_fold(benchmark, baseline, inputs, fold, folder)


def _train_fold(
    benchmark: Benchmark, baseline: Baseline, inputs: Inputs, fold: str, folder: Path
) -> None:
    project, name = benchmark.project, benchmark.name
    earlier = benchmark.split.folds[fold].role.get("after")
    fingerprint = benchmark.split.train_fingerprint(fold)
    cache = read_fold_cache(project.caches(name) / fold, inputs, fingerprint)
    marks = hash_samples(
        benchmark.manifest.by_id.loc[benchmark.split.seen_by(fold)], benchmark.settings.dataset
    )
    stamp = WeightsMetadata(
        fingerprint,
        cache.classes,
        len(cache.statistics.mean),
        baseline.backbone.sha,
        sorted(set(marks.to_numpy().ravel()) - {""}),
    )
    runs = {}
    for seed in baseline.settings.seeds:
        start = load_weights(folder / weights_file(earlier, seed))[0] if earlier else None
        trained = train(baseline, cache, seed, start)
        save_weights(folder / weights_file(fold, seed), trained.weights, stamp)
        best = trained.selected
        runs[seed] = {
            "selected": best and asdict(best),
            "history": [asdict(c) for c in trained.history],
        }
        outcome = "no validation part, so the last step is kept"
        if best:
            outcome = f"validation {benchmark.task.metric} {best.val_score:.4f} at step {best.step}"
        print(f"Trained {fold}, seed {seed}: {outcome}", flush=True)
    write_json(folder / fold / "training.json", {"seeds": runs})
