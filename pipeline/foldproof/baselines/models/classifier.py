"""What the baselines of classification share."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from foldproof.baselines.base import Baseline
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.sampling import at_random, in_order
from foldproof.metrics.summary import mean_over_domains
from foldproof.utils.errors import InputError

_UNSEEN = -1


class Classifier(Baseline):
    def batches(
        self, part: CachedPart, chance: torch.Generator, on: torch.device
    ) -> Iterator[tuple[Tensor, Tensor]]:
        for inputs, targets in at_random(part, self.settings.batch_size, chance, on):
            yield self.augment(inputs, chance), targets

    def augment(self, inputs: Tensor, chance: torch.Generator) -> Tensor:
        return inputs

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(outputs, targets)

    def outputs(
        self, network: nn.Module, part: CachedPart, on: torch.device
    ) -> Iterator[np.ndarray]:
        for batch in in_order(part, self.settings.batch_size, on):
            yield from network(batch).double().softmax(dim=1).cpu().numpy()

    def validate(self, outputs: Iterator[np.ndarray], part: CachedPart) -> tuple[float, float]:
        if not (seen := part.targets != _UNSEEN).any():
            raise InputError(
                "Expected validation samples of the training classes, found none. Change the split."
            )
        chances, targets, domains = (
            np.array(list(outputs))[seen],
            part.targets[seen],
            part.domains[seen],
        )
        losses = -np.log(chances[np.arange(len(targets)), targets].clip(1e-12))
        correct = chances.argmax(axis=1) == targets
        return mean_over_domains(correct, domains), mean_over_domains(losses, domains)
