"""Reading a part's samples in batches: at random for training, and in order for prediction."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.devices import fits_on


def domain_balanced_indices(
    part: CachedPart, batch_size: int, generator: torch.Generator
) -> Iterator[np.ndarray]:
    """Yield batches of sample indices without end.

    Each domain is equally likely, just as each counts equally in the headline score.
    """
    sample_weights = 1 / np.bincount(part.domains)[part.domains]
    cumulative = torch.from_numpy(sample_weights).cumsum(0)
    while True:
        draws = torch.rand(batch_size, generator=generator, dtype=torch.float64) * cumulative[-1]
        yield torch.searchsorted(cumulative, draws).numpy()


def random_batches(
    part: CachedPart, batch_size: int, generator: torch.Generator, device: torch.device
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield domain-balanced batches of inputs and targets without end.

    Inputs that fit on the device stay there, so that no step waits for them.
    """
    index_batches = domain_balanced_indices(part, batch_size, generator)
    targets = torch.from_numpy(part.targets).to(device)
    if isinstance(part.inputs, np.ndarray) and fits_on(device, part.inputs.nbytes):
        all_inputs = torch.from_numpy(part.inputs).to(device)
        for indices in index_batches:
            # A blocking copy would wait for the device to finish the step before.
            on_device = torch.from_numpy(indices).to(device, non_blocking=True)
            yield all_inputs.index_select(0, on_device), targets.index_select(0, on_device)
    else:
        for indices in index_batches:
            inputs = torch.from_numpy(part.inputs[indices]).to(device, non_blocking=True)
            yield inputs, targets[indices]


def sequential_batches(part: CachedPart, batch_size: int, device: torch.device) -> Iterator[Tensor]:
    """Yield each of the part's inputs once, in order."""
    for start in range(0, len(part.inputs), batch_size):
        yield torch.from_numpy(part.inputs[start : start + batch_size]).to(device)
