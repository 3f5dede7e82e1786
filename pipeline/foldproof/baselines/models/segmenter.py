"""What the baselines share that predict a binary mask."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from foldproof.baselines.backbones.files import BackboneFiles
from foldproof.baselines.base import Baseline
from foldproof.baselines.cache.folds import CachedPart
from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.metrics.overlap import count_pixels, overlap
from foldproof.metrics.summary import mean_over_domains


def bce_and_dice(logits: Tensor, targets: Tensor, dice_weight: float) -> Tensor:
    """Both are [N, H, W]. An ignored pixel has no part in either term."""
    counted, positive = (targets != IGNORE_ID).float(), (targets == 1).float()
    entropy = functional.binary_cross_entropy_with_logits(
        logits, positive, counted, reduction="sum"
    )
    chances = logits.sigmoid() * counted
    dice = (2 * (chances * positive).sum((1, 2)) + 1) / ((chances + positive).sum((1, 2)) + 1)
    return entropy / counted.sum().clamp(min=1) + dice_weight * (1 - dice.mean())


def resized(planes: Tensor, side: int) -> Tensor:
    return functional.interpolate(planes[:, None].float(), side, mode="bilinear")[:, 0]


class Segmenter(Baseline):
    checkpoints = 5

    def __init__(self, settings: Any, backbone: BackboneFiles) -> None:
        super().__init__(settings, backbone)
        self.target_side = min(settings.size, 96)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return bce_and_dice(resized(outputs, targets.shape[-1]), targets, self.settings.dice_weight)

    def validate(self, outputs: Iterator[np.ndarray], part: CachedPart) -> tuple[float, float]:
        rows = self.compared(outputs, part.targets)
        dice = overlap(rows.tp, rows.fp, rows.fn)["dice"]
        return mean_over_domains(dice, part.domains), float(rows.loss.mean(skipna=False))

    def compared(
        self, outputs: Iterator[np.ndarray], targets: Iterable[np.ndarray]
    ) -> pd.DataFrame:
        """The counts and the loss of each output."""
        rows = []
        for output, target in zip(outputs, targets, strict=True):
            chances = resized(torch.from_numpy(output)[None], len(target))
            loss = bce_and_dice(chances.logit(1e-6), torch.from_numpy(target)[None], 1)
            rows.append({**count_pixels(target, chances[0].numpy() > 0.5), "loss": float(loss)})
        return pd.DataFrame(rows)
