"""The `train` stage: train the baseline on the cache of each fold, once for each seed."""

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
    split = benchmark.split
    baseline = benchmark.baseline
    benchmark.print_split(split)
    kept_weights = benchmark.kept_weights()
    with stage_output(project, "train", name) as folder:
        index = {"baseline": benchmark.settings.baseline.model_dump(), "folds": list(split.folds)}
        write_json(folder / "baseline.json", index)
        if baseline is None:
            print("No baseline is set: nothing to train.")
        elif kept_weights:
            for source, relative_path in kept_weights.items():
                (folder / relative_path).parent.mkdir(exist_ok=True)
                shutil.copyfile(source, folder / relative_path)
            print(f"Took the weights from {baseline.settings.weights}: nothing was trained.")
        else:
            inputs = baseline.inputs(project.store)
            inputs.prepare(benchmark.training_files())
            for fold in split.folds:
                _train_fold(benchmark, baseline, inputs, fold, folder)


def _train_fold(
    benchmark: Benchmark, baseline: Baseline, inputs: Inputs, fold: str, folder: Path
) -> None:
    """Write the fold's weights for each seed, and training.json with their validation scores."""
    fingerprint = benchmark.split.train_fingerprint(fold)
    cache = read_fold_cache(benchmark.project.caches(benchmark.name) / fold, inputs, fingerprint)
    metadata = WeightsMetadata(
        train_fingerprint=fingerprint,
        classes=cache.classes,
        channels=len(cache.statistics.mean),
        backbone_sha=baseline.backbone.sha,
        seen=_hashes_of_seen_samples(benchmark, fold),
    )
    # In an incremental protocol, a fold goes on from the weights of the one before it.
    previous_fold = benchmark.split.folds[fold].previous_fold
    runs = {}
    for seed in baseline.settings.seeds:
        initial_weights = None
        if previous_fold:
            initial_weights, _ = load_weights(folder / weights_file(previous_fold, seed))
        trained = train(baseline, cache, seed, initial_weights)
        save_weights(folder / weights_file(fold, seed), trained.weights, metadata)
        best = trained.selected
        runs[seed] = {
            "selected": asdict(best) if best else None,
            "history": [asdict(checkpoint) for checkpoint in trained.history],
        }
        if best:
            outcome = f"validation {benchmark.task.metric} {best.val_score:.4f} at step {best.step}"
        else:
            outcome = "no validation part, so the last step is kept"
        print(f"Trained {fold}, seed {seed}: {outcome}", flush=True)
    write_json(folder / fold / "training.json", {"seeds": runs})


def _hashes_of_seen_samples(benchmark: Benchmark, fold: str) -> list[str]:
    """Return the hashes by which weights recognise what they were trained or selected on."""
    samples = benchmark.manifest.by_id.loc[benchmark.split.seen_by(fold)]
    hashes = hash_samples(samples, benchmark.settings.dataset)
    return sorted(set(hashes.to_numpy().ravel()) - {""})
