"""The base of the `fine-tune` baselines, which read pixels because their backbone learns."""

from pathlib import Path

import torch
from torch import Tensor

from foldproof.baselines.base import Baseline
from foldproof.baselines.models.layers import NormalizeImages
from foldproof.data.inputs import Pixels, Statistics


class TrainableBackbone(Baseline):
    """A baseline whose network starts with a normalisation of pixels and the backbone."""

    def inputs(self, store: Path) -> Pixels:
        return Pixels(store, self.settings.size)

    def build_normalization(self, statistics: Statistics) -> NormalizeImages:
        """Build the first layer, from the backbone's constants or the training statistics."""
        if self.settings.normalization == "fixed":
            return NormalizeImages(self.backbone.mean, self.backbone.std)
        return NormalizeImages(*statistics)

    def blank_images(self) -> Tensor:
        """Return a batch of one image, with which to find how many features the backbone gives."""
        return torch.zeros(1, 3, self.settings.size, self.settings.size)
