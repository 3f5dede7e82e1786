"""`prototype` for segmentation: masked average pooling, and each patch's cosine to the result."""

from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from foldproof.baselines.backbones.features import FeatureMaps
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.models.episode_segmenter import EpisodeSegmenter, coverage, target_of
from foldproof.baselines.models.prototype import SHARPNESS, Centred


class MaskPrototype(Centred, EpisodeSegmenter):
    def inputs(self, store: Path) -> FeatureMaps:
        return FeatureMaps(store, self.backbone, self.settings.size, depths=[1.0], views=1)

    def outputs(
        self, network: nn.Module, part: CachedPart, on: torch.device
    ) -> Iterator[np.ndarray]:
        @lru_cache(2)
        def patches(sample: int) -> Tensor:
            maps = torch.from_numpy(part.inputs[[sample], 0][0]).to(on, torch.float32)
            return functional.normalize(network(maps), dim=-1)

        @cache
        def pooled(sample: int, number: int) -> Tensor:
            maps = patches(sample)
            weights = coverage(target_of(part, sample, number), len(maps), on)
            return functional.normalize(weights, p=1, dim=1) @ maps.flatten(0, 1)

        for [number], query, [supports] in part.episodes:
            prototypes = torch.stack([pooled(sample, number) for sample in supports]).mean(dim=0)
            likeness = patches(query) @ functional.normalize(prototypes, dim=1).T
            yield (SHARPNESS * likeness).softmax(dim=-1)[..., 0].cpu().numpy()


BASELINE = MaskPrototype
