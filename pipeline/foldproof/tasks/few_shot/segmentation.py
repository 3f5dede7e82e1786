"""The `few-shot-segmentation` task: outline in a query the class that a few supports show."""

from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from foldproof.baselines.settings import EpisodeDecoderSettings, MaskPrototypeSettings
from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.annotations.masks.files import MaskFile, resize_mask
from foldproof.metrics.few_shot import foreground_background_iou, mean_iou
from foldproof.metrics.overlap import PIXEL_COUNTS, overlap
from foldproof.metrics.summary import DIGITS
from foldproof.tasks.base import ScoreRow, Statistic, TaskResult
from foldproof.tasks.binary_masks import BinaryMaskTask, ThresholdScoring, baseline_threshold
from foldproof.tasks.few_shot.episodic import EPISODE_KEYS, EpisodicTask, count_episodes
from foldproof.tasks.reporting import best_median_worst_cases, mask_confusion
from foldproof.tasks.subset import FoldSubset, Unit

# The report and the plot show only this episode seed, so no other needs to keep overlays.
_REPORTED_EPISODE_SEED = 0


class FewShotScoring(ThresholdScoring):
    """How the masks of few-shot episodes are scored."""

    resolution: Literal["original"] | Annotated[int, Field(ge=16, le=4096)] = "original"
    """The size at which masks are compared: `original` for each query's own size, or the side of a
    square, in pixels, to resize the truth to. Predictions must have that size."""
    void: Literal["ignore", "background"] = "ignore"
    """What to do with void pixels (255 in a mask), such as the borders of objects: `ignore` leaves
    them out of every count, and `background` counts them as background."""


class FewShotSegmentation(EpisodicTask, BinaryMaskTask):
    """Outline in an episode's query the class that a few support images and their masks show.

    A prediction is a binary mask, or probabilities, at `scoring.resolution`. The headline is mIoU
    with the fewest shots. Each class's pixels are summed over its episodes before they are divided.
    """

    metric = "miou"
    allowed_ways = range(1, 2)
    scoring_settings = FewShotScoring
    models = (EpisodeDecoderSettings, MaskPrototypeSettings)

    def truth_mask(self, subset: FoldSubset, unit: Unit) -> np.ndarray:
        file = subset.mask_file(unit.sample_id)
        class_id = subset.manifest.class_ids[unit.class_name]
        void_label = IGNORE_ID if self.scoring.void == "ignore" else 0
        return _read_class_mask(file, class_id, void_label, self.scoring.resolution)

    def extra_columns(self, unit: Unit, truth: np.ndarray, prediction: np.ndarray) -> ScoreRow:
        if unit.episode_seed != _REPORTED_EPISODE_SEED:
            return {}
        return super().extra_columns(unit, truth, prediction)

    def statistic(self, rows: pd.DataFrame) -> Statistic:
        return mean_iou(rows)

    def episode_metrics(self, rows: pd.DataFrame) -> dict[str, float]:
        """Add the FB-IoU, which has foreground and background as its only classes."""
        return super().episode_metrics(rows) | {"fb_iou": foreground_background_iou(rows)}

    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        classes = pd.DataFrame(
            {
                "fold": fold,
                "class": class_name,
                "shots": shots,
                "iou": self.score(episodes),
                "episodes": count_episodes(episodes),
            }
            for (fold, class_name, shots), episodes in rows.groupby(["fold", "class_name", "shots"])
        )
        metrics = {
            "headline": self.headline(rows),
            "shots": self.metrics_by_shots(rows),
            "folds": {
                name: {
                    **self.metrics_of_all_shots(fold),
                    **baseline_threshold(fold),
                    "classes": ";".join(sorted(set(fold.class_name))),
                }
                for name, fold in rows.groupby("fold", sort=False)
            },
            "classes": {
                name: _class_metrics(class_rows)
                for name, class_rows in classes.groupby("class", sort=False)
            },
        }
        fewest_shots = self.headline_rows(rows)
        plotted = fewest_shots[fewest_shots.episode_seed == _REPORTED_EPISODE_SEED]
        ratios = overlap(fewest_shots.tp, fewest_shots.fp, fewest_shots.fn)
        iou = pd.Series(ratios["iou"], fewest_shots.index)
        captions = fewest_shots.class_name + iou.map(", IoU {:.2f}".format)
        return TaskResult(
            metrics,
            rows[[*EPISODE_KEYS, "class_name", *PIXEL_COUNTS]],
            tables={"classes": classes.round(DIGITS)},
            plots={"found": mask_confusion(plotted, plotted.class_name)},
            cases=best_median_worst_cases(fewest_shots, iou, captions),
        )

    def training_targets(self, subset: FoldSubset, side: int) -> np.ndarray:
        """Return masks with 1, 2, ... for the part's classes. No other class is ever a label."""
        return subset.label_lookup[subset.resized_masks(side)]


def _class_metrics(class_rows: pd.DataFrame) -> dict[str, float]:
    """Return one class's IoU at each number of shots, from its rows of the table of classes."""
    (fewest_shots, iou), *more_shots = class_rows.groupby("shots").iou.mean().items()
    return {
        "iou": iou,
        **{f"iou_{shots}_shot": value for shots, value in more_shots},
        "episodes": class_rows.episodes[class_rows.shots == fewest_shots].sum(),
    }


# Each query comes back in many episodes.
@lru_cache(maxsize=1024)
def _read_class_mask(
    file: MaskFile, class_id: int, void_label: int, resolution: int | str
) -> np.ndarray:
    """Return a mask that is 1 for `class_id`, `void_label` for void pixels, and 0 elsewhere."""
    labels = np.zeros(256, np.uint8)
    labels[class_id] = 1
    labels[IGNORE_ID] = void_label
    class_ids = file.read()
    if isinstance(resolution, int):
        class_ids = resize_mask(class_ids, resolution, resolution)
    return labels[class_ids]
