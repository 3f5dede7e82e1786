"""`prototype` for few-shot classification: the class whose mean support is nearest by cosine."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from foldproof.baselines.backbones.features import Features
from foldproof.baselines.base import Baseline, Validation
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.models.layers import Normalize
from foldproof.data.inputs import Statistics

# Cosine similarities are multiplied by this before the softmax.
COSINE_SCALE = 20


class CentredFeatures(Baseline):
    """A baseline that trains nothing: its network subtracts the training part's mean feature."""

    is_compute_heavy = False

    def build_network(self, n_classes: int, statistics: Statistics) -> nn.Module:
        return Normalize(statistics.mean, std=[1.0] * len(statistics.mean))


class Prototype(CentredFeatures):
    """Compares a query with each class's prototype, the mean feature of its supports."""

    def inputs(self, store: Path) -> Features:
        return Features(store, self.backbone, self.settings.size)

    def predict(
        self, network: nn.Module, part: CachedPart, device: torch.device
    ) -> Iterator[np.ndarray]:
        centred = network(torch.from_numpy(part.inputs[:]).to(device))
        features = functional.normalize(centred, dim=-1)
        for episode in part.episodes:
            prototypes = features[torch.tensor(episode.supports)].mean(dim=1)
            similarity = functional.cosine_similarity(prototypes, features[episode.query], dim=-1)
            yield (COSINE_SCALE * similarity).softmax(dim=0).cpu().numpy()

    def validate(self, outputs: Iterator[np.ndarray], part: CachedPart) -> Validation:
        """Return the accuracy over episodes. With one checkpoint, there is no tie to break."""
        y_true = np.array(
            [part.targets[episode.query, episode.classes].argmax() for episode in part.episodes]
        )
        y_pred = np.array(list(outputs)).argmax(axis=1)
        return Validation(score=float((y_pred == y_true).mean()), loss=0.0)


BASELINE = Prototype
