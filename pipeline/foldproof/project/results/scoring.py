"""`foldproof score`: a user's predictions, through the code that scores the baselines."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from foldproof.data.readers.tables import Row, column_key
from foldproof.metrics.summary import rounded
from foldproof.project.benchmark import Benchmark
from foldproof.project.gate import require_checked_inputs
from foldproof.project.params import require_plain_name
from foldproof.project.paths import BASELINE
from foldproof.project.results.listing import list_result
from foldproof.project.results.series import aggregate
from foldproof.project.results.writing import describe_protocol, write_result
from foldproof.tasks.predictions.base import PredictionFormat
from foldproof.tasks.predictions.columns import KEY_COLUMNS
from foldproof.tasks.predictions.folders import read_path
from foldproof.tasks.predictions.keys import PredictionKeys, UnmatchedPrediction
from foldproof.tasks.predictions.model import Predictions
from foldproof.tasks.scoring import require_perfect_truth_score, score_subset
from foldproof.utils.errors import CheckError, InputError
from foldproof.utils.files import ignore_in_git
from foldproof.utils.hashing import hash_path
from foldproof.utils.parts import Part
from foldproof.utils.text import format_list


def score_predictions(
    benchmark: Benchmark,
    given: Any,
    name: str | None,
    part: Part = "test",
    column: str | None = None,
) -> dict[str, Any]:
    if part not in ("val", "test"):
        raise InputError(f"Expected the part val or test, found '{part}'.")
    if name is not None:
        require_plain_name(name)
    if name == BASELINE:
        raise InputError(f"Expected a name of your own, found '{BASELINE}'. Choose another.")
    require_checked_inputs(benchmark)
    head, task = describe_protocol(benchmark), benchmark.task
    keys = PredictionKeys({fold: benchmark.subset(fold, part) for fold in benchmark.split.folds})
    form = task.prediction_format(benchmark.manifest, column, partial(keys.truths_of, task))
    tables, verified = {}, True
    for each in _as_predictions(given, keys, form):
        subset = keys.subsets[keys.fold_named(each.fold)]
        _require_right_stamp(each, subset.train_fingerprint, benchmark)
        if (each.fold, each.seed) in tables:
            raise InputError(
                f"Fold {each.fold}: expected one set of predictions for seed {each.seed}, found "
                "two [repeated-prediction]. Give each training run its own `seed`."
            )
        verified &= each.train_fingerprint is not None
        answers: Any = ((keys.id_of(k), a() if callable(a) else a) for k, a in each.answers)
        if isinstance(given, str | PathLike | pd.DataFrame):
            answers = form.completed(subset, answers)
        tables[each.fold, each.seed] = score_subset(task, subset, answers, each.seed)
    seeds = sorted({seed for _, seed in tables}) or [0]
    models = [(fold, seed) for fold in keys.subsets for seed in seeds]
    if absent := [
        f"{f}{f' (seed {s})' * (len(seeds) > 1)}" for f, s in models if (f, s) not in tables
    ]:
        raise InputError(
            f"Expected predictions for every fold, found none for {format_list(absent)} "
            "[missing-prediction]. A score over some folds does not compare with one over all."
        )
    for subset in keys.subsets.values():
        require_perfect_truth_score(task, subset)
    rows = pd.concat([tables[model] for model in models], ignore_index=True)
    scores = aggregate(task, benchmark.split, rows)
    status = "verified" if verified else "unverified"
    head["result"] = {"name": name or "", "part": part, "status": status, "seeds": len(seeds)}
    if name is None:
        return rounded({**head, **scores.metrics})
    folder = benchmark.project.result(benchmark.name, name if part == "test" else f"{name}.{part}")
    if benchmark.project.is_private:
        ignore_in_git(folder, ["scores.csv", "tables/"])
    metrics = write_result(benchmark, folder, head, scores, _origin(benchmark, given, verified))
    list_result(benchmark.project, folder)
    return metrics


def _as_predictions(
    given: Any, keys: PredictionKeys, form: PredictionFormat
) -> Iterable[Predictions]:
    if isinstance(given, str | PathLike):
        if not Path(given).exists():
            raise InputError(f"Expected predictions at {given}, found nothing. Check the path.")
        return keys.group_by_model(read_path(Path(given), keys, form))
    if isinstance(given, pd.DataFrame):
        return keys.group_by_model(_from_frame(given, form))
    if isinstance(given, Mapping | pd.Series):
        pairs = list(given.items())
        if all(key in keys.subsets and isinstance(inner, Mapping) for key, inner in pairs):
            return keys.group_by_model(
                UnmatchedPrediction(k, v, fold) for fold, inner in pairs for k, v in inner.items()
            )
        return keys.group_by_model(UnmatchedPrediction(*pair) for pair in pairs)
    return map(_stamped, [given] if isinstance(given, Predictions) else given)


def _stamped(each: object) -> Predictions:
    if not isinstance(each, Predictions):
        raise InputError(
            f"Expected what `fold.predictions(...)` gives, found {type(each).__name__}. Wrap each "
            "fold's ids and predictions in that, or give a mapping, a DataFrame or a path."
        )
    return each


def _from_frame(frame: pd.DataFrame, form: PredictionFormat) -> Iterator[UnmatchedPrediction]:
    frame = frame.reset_index(drop=frame.index.name in (None, *frame)).rename(
        columns=lambda c: column_key(str(c))
    )
    if len(repeated := frame.columns[frame.columns.duplicated()]):
        raise InputError(f"Expected each column once, found '{repeated[0]}' twice. Remove one.")
    if (key := next((name for name in KEY_COLUMNS if name in frame), None)) is None:
        raise InputError(
            f"Expected a `sample_id` or `episode_id` column, found {format_list(frame)}."
        )
    cells = frame.assign(id=frame[key]).astype(str).where(frame.assign(id=frame[key]).notna(), "")
    rows = [Row(number, row) for number, row in enumerate(cells.to_dict("records"))]
    return form.from_rows(rows, "The table")


def _require_right_stamp(each: Predictions, expected: str, benchmark: Benchmark) -> None:
    if each.train_fingerprint not in (None, expected):
        raise CheckError(
            f"Fold {each.fold}: expected predictions of a model trained on {expected}, as in "
            f"{benchmark.split.version}, found the train_fingerprint {each.train_fingerprint} "
            "[wrong-fingerprint]. That model may have seen these samples: train it again on this "
            "fold, or go back to the split version that it was trained on."
        )


def _origin(benchmark: Benchmark, given: Any, verified: bool) -> dict[str, Any]:
    origin: dict[str, Any] = {"path": None, "hash": None}
    if isinstance(given, str | PathLike):
        path, root = Path(given).resolve(), benchmark.project.root.resolve()
        inside = path.relative_to(root).as_posix() if root in path.parents else None
        origin = {"path": inside, "hash": hash_path(path)}
    folds = {
        fold: {"train_fingerprint": benchmark.split.train_fingerprint(fold) if verified else None}
        for fold in benchmark.split.folds
    }
    return {"predictions": origin, "folds": folds}
