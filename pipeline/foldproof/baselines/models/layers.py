"""The first layers of every baseline. They are saved with the weights."""

from collections.abc import Sequence

import torch
from torch import nn


class Normalize(nn.Module):
    """Standardises the last axis. A missing value becomes the mean."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32))
        self.register_buffer("std", torch.tensor(std, dtype=torch.float32))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return (values - self.mean).div_(self.std).nan_to_num_(0)


class NormalizeImages(Normalize):
    """Takes [N, H, W, 3] in 0 to 255 and constants in 0 to 1, and gives [N, 3, H, W]."""

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return ((values / 255 - self.mean) / self.std).permute(0, 3, 1, 2)
