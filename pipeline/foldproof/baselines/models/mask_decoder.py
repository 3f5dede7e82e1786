"""`decoder` for segmentation: a few convolutions on the maps of a frozen backbone."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from foldproof.baselines.backbones.features import FeatureMaps, turned, turned_back
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.devices import working_type
from foldproof.baselines.models.segmenter import Segmenter, resized
from foldproof.baselines.sampling import balanced_draws, in_order
from foldproof.data.inputs import Statistics

DEPTHS = (0.5, 0.67, 0.83, 1.0)
_WIDTH, _DROPOUT = 64, 0.3


class MaskHead(nn.Module):
    """From maps [N, h, w, C] to logits [N, outputs, h, w], but `fineness` times as fine."""

    mean: Tensor
    std: Tensor
    never_empty: Tensor

    def __init__(self, statistics: Statistics, outputs: int = 1, fineness: int = 2) -> None:
        super().__init__()
        self._outputs, self._fineness = outputs, fineness
        self.register_buffer("mean", torch.tensor(statistics.mean))
        self.register_buffer("std", torch.tensor(statistics.std))
        self.register_buffer("never_empty", torch.tensor(False))
        self.project = nn.Linear(len(statistics.mean), _WIDTH)
        self.require_consistent = nn.Sequential(nn.BatchNorm2d(_WIDTH), nn.GELU())
        self.blocks = nn.ModuleList(_block(reach) for reach in (1, 2))
        # One logit for each patch, and a correction for each of its parts.
        self.logits = nn.Conv2d(_WIDTH, outputs * (1 + fineness**2), 1)

    def forward(self, maps: Tensor) -> Tensor:
        # Scaling and dropout act on the weights, which are far smaller than the maps.
        scales = functional.dropout((1 / self.std).expand(len(maps), -1), _DROPOUT, self.training)
        with torch.autocast(maps.device.type, enabled=False):
            bias = self.project.bias - (scales * self.mean) @ self.project.weight.T
        weights = self.project.weight.to(maps.dtype) * scales[:, None].to(maps.dtype)
        hidden = torch.baddbmm(bias[:, None], maps.flatten(1, 2), weights.transpose(1, 2))
        hidden = self.require_consistent(hidden.unflatten(1, maps.shape[1:3]).permute(0, 3, 1, 2))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        patches, parts = self.logits(hidden).float().tensor_split([self._outputs], dim=1)
        smooth = functional.interpolate(patches, scale_factor=self._fineness, mode="bilinear")
        return smooth + functional.pixel_shuffle(parts, self._fineness)


class BinaryHead(MaskHead):
    def forward(self, maps: Tensor) -> Tensor:
        return super().forward(maps)[:, 0]


def _block(reach: int) -> nn.Module:
    convolution = nn.Conv2d(_WIDTH, _WIDTH, 3, padding=reach, dilation=reach, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(_WIDTH), nn.GELU())


class MaskDecoder(Segmenter):
    """It learns from several turned views of each image, and averages its outputs over them."""

    def inputs(self, store: Path) -> FeatureMaps:
        return FeatureMaps(store, self.backbone, self.settings.size, DEPTHS, self.settings.views)

    def network(self, classes: int, statistics: Statistics) -> nn.Module:
        return BinaryHead(statistics)

    def fit(self, network: nn.Module, part: CachedPart, on: torch.device) -> CachedPart:
        network.get_buffer("never_empty").fill_(bool((part.targets == 1).any(axis=(1, 2)).all()))
        return part

    def batches(
        self, part: CachedPart, chance: torch.Generator, on: torch.device
    ) -> Iterator[tuple[Tensor, Tensor]]:
        for chosen in balanced_draws(part, self.settings.batch_size, chance):
            view = int(torch.randint(self.settings.views, (), generator=chance))
            maps = torch.from_numpy(part.inputs[chosen, view])
            masks = turned(torch.from_numpy(part.targets[chosen]), view)
            splice, height = torch.rand(2, generator=chance).tolist()
            if splice < 0.5:
                # The top of one image on the bottom of another, so that context cannot decide.
                rows = round((1 + height) / 3 * maps.shape[1])
                for each, cut in ((maps, rows), (masks, rows * masks.shape[1] // maps.shape[1])):
                    each[:, :cut] = each[:, :cut].roll(1, dims=0)
            yield maps.to(on, working_type(on, self.is_heavy)), masks.to(on)

    def outputs(
        self, network: nn.Module, part: CachedPart, on: torch.device
    ) -> Iterator[np.ndarray]:
        for [views] in in_order(part, 1, on):
            logits = network(views.to(working_type(on, self.is_heavy)))
            each = resized(logits, self.target_side).sigmoid()
            chances = torch.stack([turned_back(each[v], v) for v in range(len(each))]).mean(dim=0)
            # Where every training image had an object, the likeliest place is taken for one.
            peak = chances.max().clamp(min=1e-6) if network.never_empty else 1
            yield (chances / peak).cpu().numpy()


BASELINE = MaskDecoder
