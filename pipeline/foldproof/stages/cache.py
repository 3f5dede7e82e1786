"""Checked split -> each fold's training and validation inputs, targets and statistics."""

from pathlib import Path

from foldproof.benchmark import Benchmark
from foldproof.cache.folds import PartSource, write_fold_cache
from foldproof.files import write_json
from foldproof.outputs import stage_output
from foldproof.project import Project
from foldproof.tasks.exam import Exam
from foldproof.text import counted


def run(project: Project, name: str) -> None:
    benchmark = Benchmark(project, name)
    benchmark.announce(benchmark.split)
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
        exams = [benchmark.exam(fold, part) for part in ("train", "val")]
        parts = {str(exam.part): _source(benchmark, exam, baseline.target_side) for exam in exams}
        description = {
            "train_fingerprint": split.train_fingerprint(fold),
            "classes": benchmark.task.classes(exams[0]),
        }
        write_fold_cache(folder / fold, parts, inputs, description)
    print(
        f"Cached the inputs of {counted(len(needed), benchmark.manifest.medium.noun)}; "
        f"{computed:,} were not yet in the store."
    )


def _source(benchmark: Benchmark, exam: Exam, side: int) -> PartSource:
    source = PartSource(
        exam.ids,
        [file.sha for file in benchmark.raw_files(exam.ids)],
        exam.domains[exam.ids].tolist(),
        benchmark.task.targets(exam, side),
    )
    if exam.fold.episodes is None:
        return source
    if exam.part == "train":
        return source._replace(candidates=vars(exam.candidates))
    return source._replace(
        episodes=exam.units.sort_values("sample_id", kind="stable").episode.tolist()
    )
