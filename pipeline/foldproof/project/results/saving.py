"""`fold.save_predictions`."""

from pathlib import Path

from foldproof.project.benchmark import Benchmark
from foldproof.tasks.predictions.model import STAMP, Predictions
from foldproof.tasks.scoring import pair_with_units
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError
from foldproof.utils.files import ignore_in_git, read_json, replacing_folder, write_json


def save_predictions(
    benchmark: Benchmark, subset: FoldSubset, given: Predictions, root: Path
) -> Path:
    """Nothing is kept unless the predictions are complete, so `score` will not refuse them."""
    folder = (
        root / f"seed{given.seed}" / subset.fold_name if given.seed else root / subset.fold_name
    )
    benchmark.project.require_outside_raw(folder)
    form = benchmark.task.prediction_format(benchmark.manifest)
    _require_ours_or_empty(folder, benchmark.name, subset.part, form.saved_as)
    answers = (
        (unit, benchmark.task.parse_prediction(subset, unit, answer))
        for unit, answer in pair_with_units(subset, given.answers)
    )
    if not root.exists():
        # They show the samples' shapes and name their ids.
        ignore_in_git(root)
    with replacing_folder(folder) as fresh:
        if benchmark.project.is_private:
            ignore_in_git(fresh)
        form.save(subset, answers, fresh)
        write_stamp(fresh, benchmark, subset.fold_name, part=subset.part, seed=given.seed)
    return folder


def _require_ours_or_empty(folder: Path, benchmark: str, part: str, ending: str) -> None:
    if not folder.exists() or not any(folder.iterdir()):
        return
    stamp = read_json(folder / STAMP) if (folder / STAMP).is_file() else {}
    others = [p for p in folder.rglob("*") if p.is_file() and not p.name.endswith(ending)]
    is_ours = (stamp.get("benchmark"), stamp.get("part")) == (benchmark, part)
    if not is_ours or any(path.name not in (STAMP, ".gitignore") for path in others):
        raise InputError(
            f"{folder}: expected nothing there, or only earlier {part} predictions for "
            f"{benchmark}, found other files. Choose another folder."
        )


def write_stamp(folder: Path, benchmark: Benchmark, fold: str, **more: object) -> None:
    stamp = {
        "benchmark": benchmark.name,
        "version": benchmark.split.version,
        "fold": fold,
        "train_fingerprint": benchmark.split.train_fingerprint(fold),
    }
    write_json(folder / STAMP, stamp | more)
