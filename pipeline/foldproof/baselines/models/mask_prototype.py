"""`prototype` for few-shot segmentation: masked average pooling, then each patch's cosine to it."""

from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.models.episode_segmenter import (
    EpisodeSegmenter,
    patch_coverage,
    read_feature_map,
)
from foldproof.baselines.models.prototype import COSINE_SCALE, CentredFeatures


class MaskPrototype(CentredFeatures, EpisodeSegmenter):
    """Compares each patch of a query with the supports' mean object and mean background."""

    def predict(
        self, network: nn.Module, part: CachedPart, device: torch.device
    ) -> Iterator[np.ndarray]:
        @lru_cache(2)
        def unit_features(sample: int) -> Tensor:
            """Return a sample's centred features [h, w, C], each of unit length."""
            return functional.normalize(network(read_feature_map(part, sample, device)), dim=-1)

        @cache
        def support_prototypes(sample: int, class_index: int) -> Tensor:
            """Return [2, C]: the mean features of a support's object and of its background."""
            features = unit_features(sample)
            coverage = patch_coverage(part, sample, class_index, len(features), device)
            return functional.normalize(coverage, p=1, dim=1) @ features.flatten(0, 1)

        for [class_index], query, [supports] in part.episodes:
            by_shot = [support_prototypes(sample, class_index) for sample in supports]
            prototypes = functional.normalize(torch.stack(by_shot).mean(dim=0), dim=1)
            similarity = unit_features(query) @ prototypes.T
            yield (COSINE_SCALE * similarity).softmax(dim=-1)[..., 0].cpu().numpy()


BASELINE = MaskPrototype
