"""The base of the baselines for classification."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from foldproof.baselines.base import Baseline, Validation
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.sampling import random_batches, sequential_batches
from foldproof.metrics.summary import mean_over_domains
from foldproof.utils.errors import InputError

# The target of a validation sample whose class the training part lacks.
_UNSEEN_CLASS = -1
_MIN_PROBABILITY = 1e-12


class Classifier(Baseline):
    """A baseline whose network gives a logit for each class, and learns by cross-entropy."""

    def training_batches(
        self, part: CachedPart, generator: torch.Generator, device: torch.device
    ) -> Iterator[tuple[Tensor, Tensor]]:
        return random_batches(part, self.settings.batch_size, generator, device)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(logits, targets)

    def predict(
        self, network: nn.Module, part: CachedPart, device: torch.device
    ) -> Iterator[np.ndarray]:
        for batch in sequential_batches(part, self.settings.batch_size, device):
            yield from network(batch).double().softmax(dim=1).cpu().numpy()

    def validate(self, outputs: Iterator[np.ndarray], part: CachedPart) -> Validation:
        """Return the accuracy and the cross-entropy, each averaged over domains."""
        is_seen = part.targets != _UNSEEN_CLASS
        if not is_seen.any():
            raise InputError(
                "Expected validation samples of the training classes, found none. Change the split."
            )
        probabilities = np.array(list(outputs))[is_seen]
        y_true = part.targets[is_seen]
        domains = part.domains[is_seen]
        losses = -np.log(probabilities[np.arange(len(y_true)), y_true].clip(_MIN_PROBABILITY))
        is_correct = probabilities.argmax(axis=1) == y_true
        return Validation(
            score=mean_over_domains(is_correct, domains), loss=mean_over_domains(losses, domains)
        )
