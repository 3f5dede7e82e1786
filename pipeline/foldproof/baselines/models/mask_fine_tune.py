"""`fine-tune` for segmentation: the decoder's layers, on a backbone that learns too."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from foldproof.baselines.augment import augment_images
from foldproof.baselines.backbones.networks import Backbone
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.models.mask_head import LAYER_DEPTHS, BinaryMaskHead
from foldproof.baselines.models.segmenter import Segmenter
from foldproof.baselines.models.trainable_backbone import TrainableBackbone
from foldproof.baselines.sampling import random_batches, sequential_batches
from foldproof.data.inputs import Statistics

# A pretrained backbone would forget at the learning rate that a new head needs.
_PRETRAINED_RATE_FACTOR = 0.02


class _SegmentationNetwork(nn.Module):
    """Turns images [N, H, W, 3] into logits [N, h, w]."""

    def __init__(self, normalize: nn.Module, backbone: Backbone, n_features: int) -> None:
        super().__init__()
        self.normalize = normalize
        self.body = backbone
        # The features change as the backbone learns, so the head does not standardise them.
        self.head = BinaryMaskHead(Statistics([0.0] * n_features, [1.0] * n_features))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.body.feature_maps(self.normalize(images), LAYER_DEPTHS))


class MaskFineTune(TrainableBackbone, Segmenter):
    """A backbone and a mask head, trained together."""

    def build_network(self, n_classes: int, statistics: Statistics) -> nn.Module:
        backbone = self.backbone.load().eval()
        n_features = backbone.feature_maps(self.blank_images(), LAYER_DEPTHS).shape[-1]
        return _SegmentationNetwork(self.build_normalization(statistics), backbone, n_features)

    def parameter_groups(self, network: nn.Module) -> list[dict[str, Any]]:
        assert isinstance(network, _SegmentationNetwork)
        backbone_rate = self.settings.learning_rate
        if self.backbone.pretrained:
            backbone_rate *= _PRETRAINED_RATE_FACTOR
        return [
            {"params": list(network.body.parameters()), "lr": backbone_rate},
            {"params": list(network.head.parameters())},
        ]

    def training_batches(
        self, part: CachedPart, generator: torch.Generator, device: torch.device
    ) -> Iterator[tuple[Tensor, Tensor]]:
        for images, masks in random_batches(part, self.settings.batch_size, generator, device):
            if self.settings.augment:
                images, moved_masks = augment_images(images, generator, masks)
                assert moved_masks is not None
                masks = moved_masks
            yield images, masks

    def predict(
        self, network: nn.Module, part: CachedPart, device: torch.device
    ) -> Iterator[np.ndarray]:
        for batch in sequential_batches(part, self.settings.batch_size, device):
            yield from network(batch).float().sigmoid().cpu().numpy()


BASELINE = MaskFineTune
