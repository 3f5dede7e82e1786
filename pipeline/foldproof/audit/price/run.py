"""Score a user's predictions on their own test part, and compare its leaked and clean samples."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from foldproof.audit.price.inflation import (
    Estimate,
    estimate_adjusted_inflation,
    estimate_inflation,
    estimate_score,
)
from foldproof.audit.price.keys import OwnKeys
from foldproof.audit.price.matching import Matching, match_samples
from foldproof.audit.price.reader import OwnPredictions
from foldproof.audit.price.result import LeakPrice
from foldproof.data.layouts.base import ONE_DOMAIN
from foldproof.data.manifest.tables import Manifest
from foldproof.metrics.bootstrap import RESAMPLES
from foldproof.splits.model import Fold
from foldproof.tasks import TASKS, tasks_for
from foldproof.tasks.base import Task
from foldproof.tasks.scoring import score_subset
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list

# What error messages call the one fold that the user's split makes.
_FOLD_NAME = "given"


def price_leak(
    manifest: Manifest,
    raw: Path,
    converted: Path,
    test_ids: Sequence[str],
    leaked_ids: Collection[str],
    predictions: Any,
    own_rows: pd.DataFrame | None = None,
    label_column: str | None = None,
    *,
    column: str | None = None,
    resamples: int = RESAMPLES,
) -> LeakPrice:
    """Return the score on all, the leaked and the clean test samples, and the inflation.

    `raw` and `converted` are the folders of the manifest's files and of its converted masks.
    `predictions` is a path, a DataFrame, a mapping or an array, and `column` names its predicted
    column as in `score`. `own_rows` is the user's own table of the test part: text cells, columns
    named by `column_key`, indexed by sample id. `label_column` is its column of true labels.
    """
    task_name, task = _choose_task(manifest)
    scorable_ids, unscored = _scorable_ids(manifest, test_ids)
    subset = _test_subset(manifest, converted, scorable_ids, leaked_ids)
    reader = OwnPredictions(task, OwnKeys(subset, own_rows), raw, label_column, column)
    tables = [
        score_subset(task, subset, pairs, seed) for seed, pairs in reader.by_seed(predictions)
    ]
    rows = task.headline_rows(pd.concat(tables, ignore_index=True))
    if rows.empty:
        raise InputError("Expected test samples of a class that training has, found none.")
    if n_unseen := len(scorable_ids) - rows.sample_id.nunique():
        unscored["of a class that training lacks"] = n_unseen

    rows = rows.assign(is_leaked=rows.sample_id.isin(set(leaked_ids)))
    sides = {"all": rows, "leaked": rows[rows.is_leaked], "clean": rows[~rows.is_leaked]}
    scores = {name: estimate_score(task, side, resamples) for name, side in sides.items()}
    matching = match_samples(manifest, rows.groupby("sample_id").is_leaked.first())
    return LeakPrice(
        task=task_name,
        metric=task.metric,
        scores=scores,
        inflation=estimate_inflation(task, rows, scores["leaked"], scores["clean"], resamples),
        adjusted_inflation=_adjust(task, rows, matching, resamples),
        adjusted_for=matching.factors,
        classes_without_clean_samples=matching.unmatched_classes,
        scored_columns=reader.scored_columns,
        unscored=unscored,
        notes=reader.notes,
        rows=rows.drop(columns=["fold", "domain", "overlay"], errors="ignore"),
    )


def _choose_task(manifest: Manifest) -> tuple[str, Task]:
    """Return the first task that scores single samples of this data, with its default settings."""
    if manifest.annotation.classes_are_groups:
        raise InputError(
            "Expected a task that scores each sample on its own, found re-identification. There a "
            "query's score depends on the whole gallery, so the clean samples have no score of "
            "their own. Fix the split, train again and compare the two scores."
        )
    if manifest.classes.empty:
        raise InputError(
            "Expected labels to score the predictions against, found none in the data. Give it "
            "class folders, a column of labels, masks or boxes."
        )
    annotation, modality = manifest.info.annotation, manifest.info.modality
    refusal = InputError(f"Expected data that a task can score, found {modality} {annotation}.")
    for name in tasks_for(annotation, modality):
        task_class = TASKS.require(name)
        if task_class.scored_unit != "sample":
            continue
        task = task_class(task_class.scoring_settings())
        try:
            task.require_usable(manifest)
        except InputError as error:
            # Masks of many classes do not suit binary segmentation, but do suit the next task.
            refusal = error
        else:
            return name, task
    raise refusal


def _scorable_ids(manifest: Manifest, test_ids: Sequence[str]) -> tuple[list[str], dict[str, int]]:
    """Return the test samples that have a ground truth, and how many lack one for each reason."""
    reasons = manifest.by_id.unusable.reindex(sorted(set(test_ids)), fill_value="no such file")
    # Why a file is broken is for the findings to say.
    reasons = reasons.str.removeprefix("excluded: ").str.replace(
        r"^broken:.*", "broken", regex=True
    )
    unscored = dict(sorted(Counter(reasons[reasons != ""]).items()))
    ids = reasons.index[reasons == ""].tolist()
    if not ids:
        found = format_list(f"{count:,} with '{reason}'" for reason, count in unscored.items())
        raise InputError(
            f"Expected labelled test samples to score the predictions on, found {found or 'none'}. "
            "If only the validation part has labels, give that as the test part."
        )
    return ids, unscored


def _test_subset(
    manifest: Manifest, converted: Path, test_ids: list[str], leaked_ids: Collection[str]
) -> FoldSubset:
    """Return the test part. Its domains are pooled, as they are in the user's own score."""
    members = manifest.members.index
    # Training decides only which classes the model has met, and a leaked sample's is one of them.
    seen_ids = members[~members.isin(test_ids) | members.isin(set(leaked_ids))]
    return FoldSubset(
        fold_name=_FOLD_NAME,
        fold=Fold(train=seen_ids.tolist(), val=[], test=test_ids),
        train_fingerprint="",
        part="test",
        manifest=manifest,
        domains=pd.Series(ONE_DOMAIN, members),
        masks=converted,
    )


def _adjust(task: Task, rows: pd.DataFrame, matching: Matching, resamples: int) -> Estimate:
    """Return the adjusted inflation of the samples that have a clean match."""
    matched = rows[rows.sample_id.isin(matching.cells.index)]
    if rows.is_leaked.any() and not matched.is_leaked.any():
        return Estimate(None, None, None, 0)
    cells = matched.sample_id.map(matching.cells).to_numpy()
    return estimate_adjusted_inflation(task, matched, cells, resamples)
