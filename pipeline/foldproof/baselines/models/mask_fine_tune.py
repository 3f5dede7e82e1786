"""`fine-tune` for segmentation: the decoder, and under it a backbone that learns too."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from foldproof.baselines.augment import augment_images
from foldproof.baselines.backbones.networks import Backbone
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.models.fine_tune import OnPixels
from foldproof.baselines.models.mask_decoder import DEPTHS, BinaryHead
from foldproof.baselines.models.segmenter import Segmenter
from foldproof.baselines.sampling import at_random, in_order
from foldproof.data.inputs import Statistics

# A pretrained backbone would forget at the rate that a new decoder needs.
_BACKBONE_RATE = 0.02


class _Network(nn.Module):
    def __init__(self, normalize: nn.Module, body: Backbone, blank: Tensor) -> None:
        super().__init__()
        channels = body.maps(blank, DEPTHS).shape[-1]
        self.normalize, self.body = normalize, body
        self.head = BinaryHead(Statistics([0.0] * channels, [1.0] * channels))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.body.maps(self.normalize(images), DEPTHS))


class MaskFineTune(OnPixels, Segmenter):
    def network(self, classes: int, statistics: Statistics) -> nn.Module:
        return _Network(*self.first_layers(statistics))

    def parameters(self, network: nn.Module) -> list[dict[str, Any]]:
        rate = self.settings.learning_rate * (_BACKBONE_RATE if self.backbone.pretrained else 1)
        body, head = (list(network.get_submodule(name).parameters()) for name in ("body", "head"))
        return [{"params": body, "lr": rate}, {"params": head}]

    def batches(
        self, part: CachedPart, chance: torch.Generator, on: torch.device
    ) -> Iterator[tuple[Tensor, Tensor]]:
        for images, masks in at_random(part, self.settings.batch_size, chance, on):
            yield (
                augment_images(images, chance, masks) if self.settings.augment else (images, masks)
            )

    def outputs(
        self, network: nn.Module, part: CachedPart, on: torch.device
    ) -> Iterator[np.ndarray]:
        for batch in in_order(part, self.settings.batch_size, on):
            yield from network(batch).float().sigmoid().cpu().numpy()


BASELINE = MaskFineTune
