"""The `segmentation` task: separate one structure from the background in each image."""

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
from foldproof.tasks.base import ROW_KEYS, ScoreRow, Statistic, TaskResult
from foldproof.tasks.binary_masks import BinaryMaskTask, ThresholdScoring, baseline_threshold
from foldproof.tasks.reporting import (
    MASK_METRICS,
    best_median_worst_cases,
    mask_confusion,
    mean_mask_metrics,
    mean_mask_metrics_per_group,
)
from foldproof.tasks.subset import FoldSubset, Unit
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list


class SegmentationScoring(ThresholdScoring):
    """How binary masks are scored."""

    surface_tolerance: NonNegativeFloat = 2.0
    """For surface Dice: how far apart, in pixels, two outlines may lie and still agree."""


class Segmentation(BinaryMaskTask):
    """Separate one structure from the background in each image.

    A prediction is a binary mask, or probabilities, at the image's original size. The headline is
    Dice, averaged over each domain's images and then over domains.
    """

    metric = "dice"
    scoring_settings = SegmentationScoring
    models = (MaskDecoderSettings, MaskFineTuneSettings)

    def require_usable(self, manifest: Manifest) -> None:
        assert manifest.areas is not None
        names = manifest.classes.canonical_name
        if len(names) != 2:
            raise InputError(
                "segmentation: expected a background and one class, found "
                f"{format_list(names, 8)}. Set `task: semantic-segmentation`, or map the masks' "
                "values to two classes with the source's `mask_values`."
            )
        n_masks_with_object = (manifest.areas.class_id == 1).sum()
        if name_key(names[1]) == "background" or not n_masks_with_object:
            raise InputError(
                "segmentation: expected masks that mark an object as class 1, found "
                f"{n_masks_with_object:,} that mark '{names[1]}'. List the background first in "
                "`classes`, and check the source's `mask_values`."
            )

    def truth_mask(self, subset: FoldSubset, unit: Unit) -> np.ndarray:
        return subset.mask(unit.sample_id)

    def extra_columns(self, unit: Unit, truth: np.ndarray, prediction: np.ndarray) -> ScoreRow:
        """Add HD95 and surface Dice, which compare the masks' outlines."""
        counted_prediction = prediction & (truth != IGNORE_ID)
        surface_metrics = surface(truth == 1, counted_prediction, self.scoring.surface_tolerance)
        return surface_metrics | super().extra_columns(unit, truth, prediction)

    def statistic(self, rows: pd.DataFrame) -> Statistic:
        dice = overlap(rows.tp, rows.fp, rows.fn)["dice"]
        domains, _ = pd.factorize(rows.domain, sort=True)
        return lambda weights: mean_over_domains(dice, domains, weights)

    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        rows = rows.assign(**overlap(rows.tp, rows.fp, rows.fn))
        metrics = {
            "headline": self.headline(rows),
            "pooled": {
                **mean_mask_metrics(rows),
                "empty_truths": rows[rows.tp + rows.fn == 0].sample_id.nunique(),
                "empty_predictions": rows[rows.tp + rows.fp == 0].sample_id.nunique(),
            },
            "per_group": mean_mask_metrics_per_group(rows),
            "folds": {
                name: {
                    **mean_mask_metrics(fold),
                    **baseline_threshold(fold),
                    **standard_error_over_seeds(fold.groupby("seed").dice.mean().tolist()),
                }
                for name, fold in rows.groupby("fold", sort=False)
            },
            "domains": {
                name: mean_mask_metrics(domain) | self.confidence_interval(domain)
                for name, domain in rows.groupby("domain")
            },
        }
        by_group = rows.groupby(["domain", "group"])
        groups = by_group[MASK_METRICS].mean().assign(samples=by_group.sample_id.nunique())
        return TaskResult(
            metrics,
            rows[[*ROW_KEYS, *MASK_METRICS, *PIXEL_COUNTS]].round(DIGITS),
            tables={"groups": groups.round(DIGITS).reset_index()},
            plots={"found": mask_confusion(rows, "object")},
            cases=best_median_worst_cases(rows, rows.dice, rows.dice.map("Dice {:.3f}".format)),
        )

    def training_targets(self, subset: FoldSubset, side: int) -> np.ndarray:
        return subset.resized_masks(side)
