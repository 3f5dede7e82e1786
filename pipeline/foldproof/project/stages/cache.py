"""The `cache` stage: write the inputs, targets and statistics that each fold may train on."""

from pathlib import Path

from foldproof.baselines.cache.folds import PartListing, write_fold_cache
from foldproof.project.benchmark import Benchmark
from foldproof.project.outputs import stage_output
from foldproof.project.paths import Project
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.files import write_json
from foldproof.utils.text import format_count


def run(project: Project, name: str) -> None:
    benchmark = Benchmark(project, name)
    benchmark.print_split(benchmark.split)
    benchmark.require_passed_check()  # raises unless the split has passed its check
    with stage_output(project, "cache", name) as folder:
        _write_caches(benchmark, folder)


def _write_caches(benchmark: Benchmark, folder: Path) -> None:
    split = benchmark.split
    baseline = benchmark.baseline
    if baseline is None or benchmark.kept_weights() is not None:
        write_json(folder / "folds.json", {"folds": []})
        print("Nothing is to be trained: nothing to cache.")
        return
    write_json(folder / "folds.json", {"folds": list(split.folds)})
    inputs = baseline.inputs(benchmark.project.store)
    files = benchmark.training_files()
    n_computed = inputs.prepare(files)
    for fold in split.folds:
        train = benchmark.subset(fold, "train")
        val = benchmark.subset(fold, "val")
        listings = {
            "train": _list_part(benchmark, train, baseline.target_side),
            "val": _list_part(benchmark, val, baseline.target_side),
        }
        description = {
            "train_fingerprint": split.train_fingerprint(fold),
            "classes": benchmark.task.classes(train),
        }
        write_fold_cache(folder / fold, listings, inputs, description)
    print(
        f"Cached the inputs of {format_count(len(files), benchmark.manifest.modality.noun)}; "
        f"{n_computed:,} were not yet in the store."
    )


def _list_part(benchmark: Benchmark, subset: FoldSubset, target_side: int) -> PartListing:
    """Return what the cache holds of one part. Masks are resized to `target_side` pixels."""
    listing = PartListing(
        ids=subset.ids,
        shas=[file.sha for file in benchmark.raw_files(subset.ids)],
        domains=subset.domains[subset.ids].tolist(),
        targets=benchmark.task.training_targets(subset, target_side),
    )
    if subset.fold.episodes is None:
        return listing
    # In a few-shot benchmark, training draws its own episodes and validation uses frozen ones.
    if subset.part == "train":
        return listing._replace(candidates=vars(subset.candidates))
    episodes = subset.units.sort_values("sample_id", kind="stable").episode.tolist()
    return listing._replace(episodes=episodes)
