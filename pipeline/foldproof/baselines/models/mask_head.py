"""The few convolutions that turn a backbone's feature maps into the logits of a mask."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from foldproof.data.inputs import Statistics

# The backbone's layers that the head reads, as fractions of its depth.
LAYER_DEPTHS = (0.5, 0.67, 0.83, 1.0)

_HIDDEN_CHANNELS = 64
_DILATIONS = (1, 2)
_FEATURE_DROPOUT = 0.3


class MaskHead(nn.Module):
    """Turns feature maps [N, h, w, C] into logits [N, n_outputs, h * upscale, w * upscale]."""

    mean: Tensor
    std: Tensor
    # Whether every training mask had an object. The binary `decoder` sets and reads it.
    never_empty: Tensor

    def __init__(self, statistics: Statistics, n_outputs: int = 1, upscale: int = 2) -> None:
        super().__init__()
        self._n_outputs = n_outputs
        self._upscale = upscale
        self.register_buffer("mean", torch.tensor(statistics.mean))
        self.register_buffer("std", torch.tensor(statistics.std))
        self.register_buffer("never_empty", torch.tensor(False))
        self.project = nn.Linear(len(statistics.mean), _HIDDEN_CHANNELS)
        # The norm and activation that follow `project`. Saved weights know them by this name.
        self.settle = nn.Sequential(nn.BatchNorm2d(_HIDDEN_CHANNELS), nn.GELU())
        self.blocks = nn.ModuleList(_convolution_block(dilation) for dilation in _DILATIONS)
        # One logit for each patch, and a correction for each of its output pixels.
        self.logits = nn.Conv2d(_HIDDEN_CHANNELS, n_outputs * (1 + upscale**2), 1)

    def forward(self, maps: Tensor) -> Tensor:
        hidden = self.settle(self._standardize_and_project(maps))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        logits = self.logits(hidden).float()
        patch_logits, corrections = logits.tensor_split([self._n_outputs], dim=1)
        smooth = functional.interpolate(patch_logits, scale_factor=self._upscale, mode="bilinear")
        return smooth + functional.pixel_shuffle(corrections, self._upscale)

    def _standardize_and_project(self, maps: Tensor) -> Tensor:
        """Standardise the features, drop some out, and project them to [N, hidden, h, w].

        The first two are folded into the projection's weights, which are far smaller than the maps.
        """
        scales = (1 / self.std).expand(len(maps), -1)
        scales = functional.dropout(scales, _FEATURE_DROPOUT, self.training)
        with torch.autocast(maps.device.type, enabled=False):
            bias = self.project.bias - (scales * self.mean) @ self.project.weight.T
        weights = self.project.weight.to(maps.dtype) * scales[:, None].to(maps.dtype)
        hidden = torch.baddbmm(bias[:, None], maps.flatten(1, 2), weights.transpose(1, 2))
        return hidden.unflatten(1, maps.shape[1:3]).permute(0, 3, 1, 2)


class BinaryMaskHead(MaskHead):
    """A head with a single output, whose logits are [N, 2h, 2w]."""

    def forward(self, maps: Tensor) -> Tensor:
        return super().forward(maps)[:, 0]


def _convolution_block(dilation: int) -> nn.Module:
    convolution = nn.Conv2d(
        _HIDDEN_CHANNELS, _HIDDEN_CHANNELS, 3, padding=dilation, dilation=dilation, bias=False
    )
    return nn.Sequential(convolution, nn.BatchNorm2d(_HIDDEN_CHANNELS), nn.GELU())
