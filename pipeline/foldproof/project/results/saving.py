"""Save one fold's predictions, with a stamp that names the data that the model was trained on."""

from pathlib import Path

from foldproof.project.benchmark import Benchmark
from foldproof.tasks.predictions.stamped import STAMP_FILE, Predictions
from foldproof.tasks.scoring import pair_with_units, parse_predictions
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError
from foldproof.utils.files import ignore_in_git, read_json, replacing_folder, write_json


def save_predictions(
    benchmark: Benchmark, subset: FoldSubset, predictions: Predictions, root: Path
) -> Path:
    """Write into `root/<fold>`, or `root/seed<N>/<fold>`, and return that folder.

    Nothing is kept unless the predictions are valid and complete, so `score` will accept them.
    """
    seed_folder = root / f"seed{predictions.seed}" if predictions.seed else root
    folder = seed_folder / subset.fold_name
    benchmark.project.require_outside_raw(folder)
    prediction_format = benchmark.task.prediction_format(benchmark.manifest)
    _require_replaceable(folder, benchmark.name, subset.part, prediction_format.saved_suffix)
    parsed = parse_predictions(benchmark.task, subset, pair_with_units(subset, predictions.pairs))
    if not root.exists():
        # Predictions show the samples' shapes and name their ids.
        ignore_in_git(root)
    with replacing_folder(folder) as new_folder:
        if benchmark.project.is_private:
            ignore_in_git(new_folder)
        prediction_format.save(subset, parsed, new_folder)
        write_stamp(
            new_folder, benchmark, subset.fold_name, part=subset.part, seed=predictions.seed
        )
    return folder


def write_stamp(folder: Path, benchmark: Benchmark, fold: str, **extra_fields: object) -> None:
    """Write the file that says which benchmark, split and fold the files in `folder` are for."""
    stamp = {
        "benchmark": benchmark.name,
        "version": benchmark.split.version,
        "fold": fold,
        "train_fingerprint": benchmark.split.train_fingerprint(fold),
    }
    write_json(folder / STAMP_FILE, stamp | extra_fields)


def _require_replaceable(folder: Path, benchmark_name: str, part: str, saved_suffix: str) -> None:
    """Raise unless `folder` is empty, or holds only saved predictions for the same part."""
    if not folder.exists() or not any(folder.iterdir()):
        return
    stamp = read_json(folder / STAMP_FILE) if (folder / STAMP_FILE).is_file() else {}
    has_same_stamp = stamp.get("benchmark") == benchmark_name and stamp.get("part") == part
    has_only_our_files = all(
        path.name.endswith(saved_suffix) or path.name in (STAMP_FILE, ".gitignore")
        for path in folder.rglob("*")
        if path.is_file()
    )
    if not (has_same_stamp and has_only_our_files):
        raise InputError(
            f"{folder}: expected nothing there, or only earlier {part} predictions for "
            f"{benchmark_name}, found other files. Choose another folder."
        )
