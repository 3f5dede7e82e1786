"""`decoder` for semantic segmentation: a mask head with an output for each class."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from foldproof.baselines.backbones.features import FeatureMaps
from foldproof.baselines.backbones.files import BackboneFiles
from foldproof.baselines.base import Baseline, Validation
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.devices import compute_dtype
from foldproof.baselines.models.mask_head import LAYER_DEPTHS, MaskHead
from foldproof.baselines.sampling import random_batches, sequential_batches
from foldproof.baselines.settings import ClassDecoderSettings
from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.inputs import Statistics
from foldproof.metrics.class_maps import class_counts, confusion, mean_class_iou

# Output pixels along each side of a patch: poles and signs are thinner than a patch.
_UPSCALE = 4
_MAX_TARGET_SIDE = 128


class ClassDecoder(Baseline):
    """Predicts each pixel's class from the feature maps of a frozen backbone."""

    n_checkpoints = 5

    def __init__(self, settings: ClassDecoderSettings, backbone: BackboneFiles) -> None:
        super().__init__(settings, backbone)
        self.target_side = min(settings.size, _MAX_TARGET_SIDE)

    def inputs(self, store: Path) -> FeatureMaps:
        return FeatureMaps(store, self.backbone, self.settings.size, LAYER_DEPTHS, views=1)

    def build_network(self, n_classes: int, statistics: Statistics) -> nn.Module:
        return MaskHead(statistics, n_classes, _UPSCALE)

    def training_batches(
        self, part: CachedPart, generator: torch.Generator, device: torch.device
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield random batches, and mirror every second one."""
        dtype = compute_dtype(device, self.is_compute_heavy)
        batches = random_batches(part, self.settings.batch_size, generator, device)
        for step, (maps_by_view, masks) in enumerate(batches):
            maps = maps_by_view[:, 0].to(dtype)
            yield (maps.flip(2), masks.flip(2)) if step % 2 else (maps, masks)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Return cross-entropy plus a Dice loss in which every class counts equally."""
        is_counted = (targets != IGNORE_ID).flatten()
        # [classes, pixels], over all the pixels of the batch.
        log_probs = self._resize_to_targets(logits).log_softmax(dim=1).transpose(0, 1).flatten(1)
        # An ignored pixel gets class 0, so that it is a valid index; it adds nothing to any sum.
        y_true = targets.flatten().long() * is_counted
        true_log_probs = log_probs.gather(0, y_true[None])[0]

        def sum_by_class(values: Tensor) -> Tensor:
            return values.new_zeros(len(log_probs)).index_add(0, y_true, values * is_counted)

        true_area = sum_by_class(torch.ones_like(true_log_probs))
        intersection = sum_by_class(true_log_probs.exp())
        dice = (2 * intersection + 1) / (log_probs.exp() @ is_counted.float() + true_area + 1)
        cross_entropy = -(true_log_probs * is_counted).sum() / is_counted.sum().clamp(min=1)
        return cross_entropy + self.settings.dice_weight * (1 - dice.mean())

    def predict(
        self, network: nn.Module, part: CachedPart, device: torch.device
    ) -> Iterator[np.ndarray]:
        dtype = compute_dtype(device, self.is_compute_heavy)
        for [maps_by_view] in sequential_batches(part, 1, device):
            logits = network(maps_by_view.to(dtype))
            yield self._resize_to_targets(logits)[0].softmax(dim=0).cpu().numpy()

    def validate(self, outputs: Iterator[np.ndarray], part: CachedPart) -> Validation:
        """Return the mIoU, averaged over domains, or NaN if training has diverged."""
        counts = []
        has_diverged = False
        for probabilities, target in zip(outputs, part.targets, strict=True):
            has_diverged = has_diverged or not np.isfinite(probabilities).all()
            prediction = probabilities.argmax(axis=0).astype(np.uint8)
            counts.append(class_counts(confusion(target, prediction, len(probabilities))))
        if has_diverged:
            return Validation(score=math.nan, loss=math.nan)
        equal_weights = np.ones(len(counts))
        score = mean_class_iou(np.array(counts, float), part.domains, equal_weights)
        return Validation(score, loss=0.0)

    def _resize_to_targets(self, logits: Tensor) -> Tensor:
        if logits.shape[-1] == self.target_side:
            return logits.float()
        return functional.interpolate(logits.float(), self.target_side, mode="bilinear")


BASELINE = ClassDecoder
