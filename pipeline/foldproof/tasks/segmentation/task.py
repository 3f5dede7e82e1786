"""`segmentation`: one structure against the background, in each image."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat

from foldproof.baselines.settings import MaskDecoderSettings, MaskFineTuneSettings
from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.manifest.tables import Manifest
from foldproof.data.names import name_key
from foldproof.metrics.overlap import PIXEL_COUNTS, overlap
from foldproof.metrics.summary import DIGITS, mean_over_domains, standard_error_over_seeds
from foldproof.metrics.surface import surface
from foldproof.tasks.base import ROW_KEYS, Statistic, TaskResult
from foldproof.tasks.segmentation.binary_masks import (
    BinaryMaskTask,
    ThresholdScoring,
    best_to_worst,
    found_or_missed,
    thresholds,
)
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list

FIGURES = ["dice", "iou", "precision", "recall", "hd95", "surface_dice"]


class SegmentationScoring(ThresholdScoring):
    surface_tolerance: NonNegativeFloat = 2.0


class Segmentation(BinaryMaskTask):
    metric = "dice"
    models = (MaskDecoderSettings, MaskFineTuneSettings)
    scoring_settings = SegmentationScoring

    def require_usable(self, manifest: Manifest) -> None:
        assert manifest.areas is not None
        if len(names := manifest.classes.canonical_name) != 2:
            raise InputError(
                f"segmentation: expected a background and one class, found {format_list(names, 8)}. "
                "Set `task: semantic-segmentation`, or map the masks' values to two classes with "
                "the source's `mask_values`."
            )
        if name_key(names[1]) == "background" or not (manifest.areas.class_id == 1).any():
            raise InputError(
                f"segmentation: expected masks that mark an object as class 1, found "
                f"{(manifest.areas.class_id == 1).sum():,} that mark '{names[1]}'. List the "
                "background first in `classes`, and check the source's `mask_values`."
            )

    def training_targets(self, subset: FoldSubset, side: int) -> np.ndarray:
        return subset.masks_at(side)

    def marked(self, subset: FoldSubset, unit: Any) -> np.ndarray:
        return subset.mask(unit.sample_id)

    def details(self, unit: Any, truth: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
        distances = surface(
            truth == 1, predicted & (truth != IGNORE_ID), self.scoring.surface_tolerance
        )
        return distances | super().details(unit, truth, predicted)

    def statistic(self, rows: pd.DataFrame) -> Statistic:
        dice = overlap(rows.tp, rows.fp, rows.fn)["dice"]
        domains = pd.factorize(rows.domain, sort=True)[0]
        return lambda weights: mean_over_domains(dice, domains, weights)

    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        rows = rows.assign(**overlap(rows.tp, rows.fp, rows.fn))
        per_group = rows.groupby("group")[FIGURES].mean()
        empty = rows[(rows.tp + rows.fn == 0)].sample_id.nunique()
        missed = rows[(rows.tp + rows.fp == 0)].sample_id.nunique()
        metrics = {
            "headline": self.headline(rows),
            "pooled": mask_figures(rows) | {"empty_truths": empty, "empty_predictions": missed},
            "per_group": {**per_group.mean(), "groups": len(per_group)},
            "folds": {
                name: mask_figures(fold)
                | thresholds(fold)
                | standard_error_over_seeds(fold.groupby("seed").dice.mean().tolist())
                for name, fold in rows.groupby("fold", sort=False)
            },
            "domains": {
                name: mask_figures(each) | self.limits(each)
                for name, each in rows.groupby("domain")
            },
        }
        groups = rows.groupby(["domain", "group"])
        by_group = groups[FIGURES].mean().assign(samples=groups.sample_id.nunique())
        return TaskResult(
            metrics,
            rows[[*ROW_KEYS, *FIGURES, *PIXEL_COUNTS]].round(DIGITS),
            {"groups": by_group.round(DIGITS).reset_index()},
            found_or_missed(rows, "object"),
            best_to_worst(rows, rows.dice, rows.dice.map("Dice {:.3f}".format)),
        )


def mask_figures(rows: pd.DataFrame) -> dict[str, Any]:
    return {**rows[FIGURES].mean(), "samples": rows.sample_id.nunique()}
