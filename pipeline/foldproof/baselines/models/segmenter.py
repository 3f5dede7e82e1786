"""The base of the baselines that predict a binary mask, and their loss."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from foldproof.baselines.backbones.files import BackboneFiles
from foldproof.baselines.base import Baseline, Validation
from foldproof.baselines.cache.folds import CachedPart
from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.metrics.overlap import count_pixels, overlap
from foldproof.metrics.summary import mean_over_domains

_MAX_TARGET_SIDE = 96
_VALIDATION_THRESHOLD = 0.5


def bce_and_dice(logits: Tensor, targets: Tensor, dice_weight: float) -> Tensor:
    """Return binary cross-entropy plus the weighted Dice loss, of logits and masks [N, H, W].

    An ignored pixel has no part in either term.
    """
    is_counted = (targets != IGNORE_ID).float()
    is_object = (targets == 1).float()
    total_cross_entropy = functional.binary_cross_entropy_with_logits(
        logits, is_object, weight=is_counted, reduction="sum"
    )
    probabilities = logits.sigmoid() * is_counted
    intersection = (probabilities * is_object).sum((1, 2))
    dice = (2 * intersection + 1) / ((probabilities + is_object).sum((1, 2)) + 1)
    return total_cross_entropy / is_counted.sum().clamp(min=1) + dice_weight * (1 - dice.mean())


def resize_bilinear(planes: Tensor, side: int) -> Tensor:
    """Resize [N, h, w] to [N, side, side]."""
    return functional.interpolate(planes[:, None].float(), side, mode="bilinear")[:, 0]


def compare_masks(outputs: Iterable[np.ndarray], targets: Iterable[np.ndarray]) -> pd.DataFrame:
    """Return a row for each map of probabilities, with its `tp`, `fp`, `fn`, `tn` and `loss`."""
    rows = []
    for output, target in zip(outputs, targets, strict=True):
        probabilities = resize_bilinear(torch.from_numpy(output)[None], len(target))
        logits = probabilities.logit(eps=1e-6)
        loss = bce_and_dice(logits, torch.from_numpy(target)[None], dice_weight=1)
        prediction = probabilities[0].numpy() > _VALIDATION_THRESHOLD
        rows.append({**count_pixels(target, prediction), "loss": float(loss)})
    return pd.DataFrame(rows)


class Segmenter(Baseline):
    """A baseline whose network gives logits [N, h, w], for masks of 0, 1 and `IGNORE_ID`."""

    n_checkpoints = 5

    def __init__(self, settings: Any, backbone: BackboneFiles) -> None:
        super().__init__(settings, backbone)
        self.target_side = min(settings.size, _MAX_TARGET_SIDE)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        logits = resize_bilinear(logits, targets.shape[-1])
        return bce_and_dice(logits, targets, self.settings.dice_weight)

    def validate(self, outputs: Iterator[np.ndarray], part: CachedPart) -> Validation:
        """Return the mean Dice per image, averaged over domains, and the mean loss."""
        rows = compare_masks(outputs, part.targets)
        dice = overlap(rows.tp, rows.fp, rows.fn)["dice"]
        return Validation(
            score=mean_over_domains(dice, part.domains), loss=float(rows.loss.mean(skipna=False))
        )
