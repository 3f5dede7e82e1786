"""What the baselines of few-shot segmentation share."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.models.segmenter import Segmenter
from foldproof.data.annotations.masks.files import one_class
from foldproof.metrics.few_shot import mean_iou


def target_of(part: CachedPart, sample: int, number: int) -> np.ndarray:
    """A sample's mask for one of the part's classes: 0, 1 and `IGNORE_ID`."""
    return one_class(part.targets[sample], number)


def coverage(target: np.ndarray, side: int, on: torch.device) -> Tensor:
    """[2, side * side]: how much of each patch is the class, and how much is background."""
    planes = torch.from_numpy(np.stack([target == 1, target == 0])).to(on, torch.float32)
    return functional.interpolate(planes[None], side, mode="area")[0].flatten(1)


class EpisodeSegmenter(Segmenter):
    def validate(self, outputs: Iterator[np.ndarray], part: CachedPart) -> tuple[float, float]:
        targets = (target_of(part, each.query, each.classes[0]) for each in part.episodes)
        classes = [each.classes[0] for each in part.episodes]
        rows = self.compared(outputs, targets).assign(fold=0, class_name=classes)
        return mean_iou(rows)(np.ones(len(rows))), float(rows.loss.mean(skipna=False))
