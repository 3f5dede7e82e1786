"""Checked split -> each fold's training and validation inputs, targets and statistics."""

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
    benchmark.allowed_leaks()
    with stage_output(project, "cache", name) as folder:
        _write_caches(benchmark, folder)


def _write_caches(benchmark: Benchmark, folder: Path) -> None:
    project, split, baseline = benchmark.project, benchmark.split, benchmark.baseline
    trains = baseline is not None and benchmark.kept_weights() is None
    write_json(folder / "folds.json", {"folds": list(split.folds) if trains else []})
    if baseline is None or not trains:
        print("Nothing is to be trained: nothing to cache.")
        return
    inputs, needed = baseline.inputs(project.store), benchmark.training_files()
    computed = inputs.prepare(needed)
    for fold in split.folds:
        subsets = [benchmark.subset(fold, part) for part in ("train", "val")]
        parts = {
            str(subset.part): _source(benchmark, subset, baseline.target_side) for subset in subsets
        }
        description = {
            "train_fingerprint": split.train_fingerprint(fold),
            "classes": benchmark.task.classes(subsets[0]),
        }
        write_fold_cache(folder / fold, parts, inputs, description)
    print(
        f"Cached the inputs of {format_count(len(needed), benchmark.manifest.modality.noun)}; "
        f"{computed:,} were not yet in the store."
    )


def _source(benchmark: Benchmark, subset: FoldSubset, side: int) -> PartListing:
    source = PartListing(
        subset.ids,
        [file.sha for file in benchmark.raw_files(subset.ids)],
        subset.domains[subset.ids].tolist(),
        benchmark.task.training_targets(subset, side),
    )
    if subset.fold.episodes is None:
        return source
    if subset.part == "train":
        return source._replace(candidates=vars(subset.candidates))
    return source._replace(
        episodes=subset.units.sort_values("sample_id", kind="stable").episode.tolist()
    )
