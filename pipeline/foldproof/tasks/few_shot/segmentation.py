"""`few-shot-segmentation`: find in a query the class that a few supports show."""

from functools import lru_cache
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from foldproof.baselines.settings import EpisodeDecoderSettings, MaskPrototypeSettings
from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.annotations.masks.files import MaskFile, resized_mask
from foldproof.metrics.few_shot import foreground_background_iou, mean_iou
from foldproof.metrics.overlap import PIXEL_COUNTS, overlap
from foldproof.metrics.summary import DIGITS
from foldproof.tasks.base import Statistic, TaskResult
from foldproof.tasks.few_shot.episodic import EPISODE_KEYS, EpisodicTask
from foldproof.tasks.segmentation.binary_masks import (
    BinaryMaskTask,
    ThresholdScoring,
    best_to_worst,
    found_or_missed,
    thresholds,
)
from foldproof.tasks.subset import FoldSubset


class FewShotScoring(ThresholdScoring):
    resolution: Literal["original"] | Annotated[int, Field(ge=16, le=4096)] = "original"
    void: Literal["ignore", "background"] = "ignore"


class FewShotSegmentation(EpisodicTask, BinaryMaskTask):
    metric = "miou"
    models = (EpisodeDecoderSettings, MaskPrototypeSettings)
    scoring_settings = FewShotScoring
    ways = range(1, 2)

    def training_targets(self, subset: FoldSubset, side: int) -> np.ndarray:
        """1, 2, ... for the part's classes in order. No other class is ever a label."""
        return subset.label_lookup[subset.masks_at(side)]

    def marked(self, subset: FoldSubset, unit: Any) -> np.ndarray:
        number = subset.manifest.class_ids[unit.class_name]
        void = IGNORE_ID if self.scoring.void == "ignore" else 0
        return _marked(subset.mask_file(unit.sample_id), number, void, self.scoring.resolution)

    def details(self, unit: Any, truth: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
        may_be_shown = unit.episode_seed == 0
        return super().details(unit, truth, predicted) if may_be_shown else {}

    def statistic(self, rows: pd.DataFrame) -> Statistic:
        return mean_iou(rows)

    def figures(self, rows: pd.DataFrame) -> dict[str, float]:
        return super().figures(rows) | {"fb_iou": foreground_background_iou(rows)}

    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        first = self.headline_rows(rows)
        classes = pd.DataFrame(
            {
                **dict(zip(("fold", "class", "shots"), key, strict=True)),
                "iou": self.score(each),
                "episodes": len(each) // each.seed.nunique(),
            }
            for key, each in rows.groupby(["fold", "class_name", "shots"])
        )
        metrics = {
            "headline": self.headline(rows),
            "shots": self.by_shots(rows),
            "folds": {
                name: self.side_by_side(fold)
                | thresholds(fold)
                | {"classes": ";".join(sorted(set(fold.class_name)))}
                for name, fold in rows.groupby("fold", sort=False)
            },
            "classes": {
                name: _class_figures(each) for name, each in classes.groupby("class", sort=False)
            },
        }
        iou = pd.Series(overlap(first.tp, first.fp, first.fn)["iou"], first.index)
        return TaskResult(
            metrics,
            rows[[*EPISODE_KEYS, "class_name", *PIXEL_COUNTS]],
            {"classes": classes.round(DIGITS)},
            found_or_missed(first[first.episode_seed == 0], first.class_name),
            best_to_worst(first, iou, first.class_name + iou.map(", IoU {:.2f}".format)),
        )


def _class_figures(rows: pd.DataFrame) -> dict[str, float]:
    (_, iou), *others = rows.groupby("shots").iou.mean().items()
    episodes = rows.episodes[rows.shots == rows.shots.min()].sum()
    return {"iou": iou, **{f"iou_{n}_shot": value for n, value in others}, "episodes": episodes}


# Each query comes back in many episodes.
@lru_cache(1024)
def _marked(file: MaskFile, number: int, void: int, resolution: int | str) -> np.ndarray:
    labels = np.zeros(256, np.uint8)
    labels[[number, IGNORE_ID]] = 1, void
    ids = file.read()
    return labels[resized_mask(ids, resolution, resolution) if isinstance(resolution, int) else ids]
