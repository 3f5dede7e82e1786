"""`fine-tune` for classification: the whole network learns, by empirical risk minimisation."""

from pathlib import Path

import torch
from torch import nn

from foldproof.baselines.augment import augment_images
from foldproof.baselines.backbones.networks import Backbone
from foldproof.baselines.base import Baseline
from foldproof.baselines.models.classifier import Classifier
from foldproof.baselines.models.layers import NormalizeImages
from foldproof.data.inputs import Pixels, Statistics


class OnPixels(Baseline):
    """What every baseline shares whose backbone learns."""

    def inputs(self, store: Path) -> Pixels:
        return Pixels(store, self.settings.size)

    def first_layers(self, statistics: Statistics) -> tuple[nn.Module, Backbone, torch.Tensor]:
        """The normalisation, the backbone, and an image to measure its output with."""
        if self.settings.normalization == "fixed":
            statistics = Statistics(self.backbone.mean, self.backbone.std)
        blank = torch.zeros(1, 3, self.settings.size, self.settings.size)
        return NormalizeImages(*statistics), self.backbone.load().eval(), blank


class FineTune(OnPixels, Classifier):
    def network(self, classes: int, statistics: Statistics) -> nn.Module:
        normalize, body, blank = self.first_layers(statistics)
        return nn.Sequential(normalize, body, nn.Linear(body(blank).shape[1], classes))

    def augment(self, inputs: torch.Tensor, chance: torch.Generator) -> torch.Tensor:
        return augment_images(inputs, chance)[0] if self.settings.augment else inputs


BASELINE = FineTune
