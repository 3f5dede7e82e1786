"""`fine-tune` for classification: the whole network learns, by empirical risk minimisation."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from foldproof.baselines.augment import augment_images
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.models.classifier import Classifier
from foldproof.baselines.models.trainable_backbone import TrainableBackbone
from foldproof.data.inputs import Statistics


class FineTune(TrainableBackbone, Classifier):
    """A backbone and a linear layer, trained together."""

    def build_network(self, n_classes: int, statistics: Statistics) -> nn.Module:
        # In training mode, the blank image would change the statistics of batch norm.
        backbone = self.backbone.load().eval()
        n_features = backbone(self.blank_images()).shape[1]
        return nn.Sequential(
            self.build_normalization(statistics), backbone, nn.Linear(n_features, n_classes)
        )

    def training_batches(
        self, part: CachedPart, generator: torch.Generator, device: torch.device
    ) -> Iterator[tuple[Tensor, Tensor]]:
        for images, labels in super().training_batches(part, generator, device):
            if self.settings.augment:
                images, _ = augment_images(images, generator)
            yield images, labels


BASELINE = FineTune
