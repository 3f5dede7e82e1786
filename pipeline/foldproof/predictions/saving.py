"""`fold.save_predictions`."""

from pathlib import Path

from foldproof.benchmark import Benchmark
from foldproof.errors import InputError
from foldproof.evaluation.marking import each_once
from foldproof.files import read_json, replacing_folder
from foldproof.predictions.forms import FORMS
from foldproof.predictions.model import STAMP, Predictions, write_stamp
from foldproof.privacy import ignore_in_git
from foldproof.tasks.exam import Exam


def save_predictions(benchmark: Benchmark, exam: Exam, given: Predictions, root: Path) -> Path:
    """Nothing is kept unless the predictions are complete, so `score` will not refuse them."""
    folder = root / f"seed{given.seed}" / exam.fold_name if given.seed else root / exam.fold_name
    benchmark.project.require_outside_raw(folder)
    form = FORMS[benchmark.task.form](benchmark.manifest)
    _require_ours_or_empty(folder, benchmark.name, exam.part, form.saved_as)
    answers = (
        (unit, benchmark.task.accepted(exam, unit, answer))
        for unit, answer in each_once(exam, given.answers)
    )
    if not root.exists():
        # They show the samples' shapes and name their ids.
        ignore_in_git(root)
    with replacing_folder(folder) as fresh:
        if benchmark.project.is_private:
            ignore_in_git(fresh)
        form.save(exam, answers, fresh)
        write_stamp(fresh, benchmark, exam.fold_name, part=exam.part, seed=given.seed)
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
