"""`decoder` for semantic segmentation: the same convolutions, with an output for each class."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from foldproof.baselines.backbones.features import FeatureMaps
from foldproof.baselines.backbones.files import BackboneFiles
from foldproof.baselines.base import Baseline
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.devices import working_type
from foldproof.baselines.models.mask_decoder import DEPTHS, MaskHead
from foldproof.baselines.sampling import at_random, in_order
from foldproof.baselines.settings import ClassDecoderSettings
from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.inputs import Statistics
from foldproof.metrics.class_maps import class_counts, confusion, mean_class_iou

# Outputs on each side of a patch: poles and signs are thinner than one.
_FINENESS = 4


class ClassDecoder(Baseline):
    checkpoints = 5

    def __init__(self, settings: ClassDecoderSettings, backbone: BackboneFiles) -> None:
        super().__init__(settings, backbone)
        self.target_side = min(settings.size, 128)

    def inputs(self, store: Path) -> FeatureMaps:
        return FeatureMaps(store, self.backbone, self.settings.size, DEPTHS, views=1)

    def network(self, classes: int, statistics: Statistics) -> nn.Module:
        return MaskHead(statistics, classes, _FINENESS)

    def batches(
        self, part: CachedPart, chance: torch.Generator, on: torch.device
    ) -> Iterator[tuple[Tensor, Tensor]]:
        batches = at_random(part, self.settings.batch_size, chance, on)
        for step, (views, masks) in enumerate(batches):
            maps = views[:, 0].to(working_type(on, self.is_heavy))
            yield (maps.flip(2), masks.flip(2)) if step % 2 else (maps, masks)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Cross-entropy, and a Dice term in which a rare class counts as much as a common one."""
        counted = (targets != IGNORE_ID).flatten()
        logs = self._at_target_side(outputs).log_softmax(dim=1).transpose(0, 1).flatten(1)
        ids = targets.flatten().long() * counted
        own = logs.gather(0, ids[None])[0]
        pixels, hits = (
            own.new_zeros(len(logs)).index_add(0, ids, values * counted)
            for values in (torch.ones_like(own), own.exp())
        )
        dice = (2 * hits + 1) / (logs.exp() @ counted.float() + pixels + 1)
        entropy = -(own * counted).sum() / counted.sum().clamp(min=1)
        return entropy + self.settings.dice_weight * (1 - dice.mean())

    def outputs(
        self, network: nn.Module, part: CachedPart, on: torch.device
    ) -> Iterator[np.ndarray]:
        for [views] in in_order(part, 1, on):
            logits = network(views.to(working_type(on, self.is_heavy)))
            yield self._at_target_side(logits)[0].softmax(dim=0).cpu().numpy()

    def validate(self, outputs: Iterator[np.ndarray], part: CachedPart) -> tuple[float, float]:
        counts = [
            class_counts(confusion(target, output.argmax(axis=0).astype(np.uint8), len(output)))
            if np.isfinite(output).all()
            else np.full((2, len(output)), np.nan)
            for output, target in zip(outputs, part.targets, strict=True)
        ]
        score = mean_class_iou(np.array(counts, float), part.domains, np.ones(len(counts)))
        return score, 0 * float(np.sum(counts))

    def _at_target_side(self, logits: Tensor) -> Tensor:
        if logits.shape[-1] == self.target_side:
            return logits.float()
        return functional.interpolate(logits.float(), self.target_side, mode="bilinear")


BASELINE = ClassDecoder
