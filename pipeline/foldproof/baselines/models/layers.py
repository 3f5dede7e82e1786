"""Layers that several baselines share. Normalisation is a layer, so it is saved with weights."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Normalize(nn.Module):
    """Standardises the last axis. A missing value becomes the mean."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32))
        self.register_buffer("std", torch.tensor(std, dtype=torch.float32))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean).div_(self.std).nan_to_num_(0)


class NormalizeImages(Normalize):
    """Standardises images [N, H, W, 3] from 0 to 255, and returns them as [N, 3, H, W].

    `mean` and `std` are on a scale of 0 to 1.
    """

    def forward(self, values: Tensor) -> Tensor:
        return ((values / 255 - self.mean) / self.std).permute(0, 3, 1, 2)


def zero_initialized_linear(n_features: int, n_classes: int) -> nn.Linear:
    """Return a linear layer of zeros.

    Random weights would survive training along directions that only an unseen domain uses.
    """
    layer = nn.Linear(n_features, n_classes)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
