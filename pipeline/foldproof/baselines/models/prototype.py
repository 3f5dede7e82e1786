"""`prototype` for classification: the class whose mean support is nearest by cosine."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from foldproof.baselines.backbones.features import Features
from foldproof.baselines.base import Baseline
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.models.layers import Normalize
from foldproof.data.inputs import Statistics

SHARPNESS = 20


class Centred(Baseline):
    """Nothing is trained: only the training part's mean feature is fitted."""

    is_heavy = False

    def network(self, classes: int, statistics: Statistics) -> nn.Module:
        return Normalize(statistics.mean, [1.0] * len(statistics.mean))


class Prototype(Centred):
    def inputs(self, store: Path) -> Features:
        return Features(store, self.backbone, self.settings.size)

    def outputs(
        self, network: nn.Module, part: CachedPart, on: torch.device
    ) -> Iterator[np.ndarray]:
        vectors = functional.normalize(network(torch.from_numpy(part.inputs[:]).to(on)), dim=-1)
        for episode in part.episodes:
            prototypes: Tensor = vectors[torch.tensor(episode.supports)].mean(dim=1)
            likeness = functional.cosine_similarity(prototypes, vectors[episode.query], dim=-1)
            yield (SHARPNESS * likeness).softmax(dim=0).cpu().numpy()

    def validate(self, outputs: Iterator[np.ndarray], part: CachedPart) -> tuple[float, float]:
        truths = np.array(
            [part.targets[each.query, each.classes].argmax() for each in part.episodes]
        )
        return float((np.array(list(outputs)).argmax(axis=1) == truths).mean()), 0.0


BASELINE = Prototype
