"""The order in which a part's samples are read."""

from collections.abc import Iterator

import numpy as np
import torch

from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.devices import fits_on


def balanced_draws(part: CachedPart, size: int, chance: torch.Generator) -> Iterator[np.ndarray]:
    """Endless positions, among which each domain is equally likely, as it is in the headline."""
    shares = torch.from_numpy(1 / np.bincount(part.domains)[part.domains]).cumsum(0)
    while True:
        draws = torch.rand(size, generator=chance, dtype=torch.float64) * shares[-1]
        yield torch.searchsorted(shares, draws).numpy()


def at_random(
    part: CachedPart, size: int, chance: torch.Generator, on: torch.device
) -> Iterator[tuple[torch.Tensor, ...]]:
    """Endless inputs and targets. Inputs that fit stay on the device, so no step waits for them."""
    draws, inputs = balanced_draws(part, size, chance), part.inputs
    targets = torch.from_numpy(part.targets).to(on)
    if isinstance(inputs, np.ndarray) and fits_on(on, inputs.nbytes):
        held = torch.from_numpy(inputs).to(on)
        for chosen in draws:
            # A plain copy would wait for the device to finish the step before.
            at = torch.from_numpy(chosen).to(on, non_blocking=True)
            yield held.index_select(0, at), targets.index_select(0, at)
    for chosen in draws:
        yield torch.from_numpy(inputs[chosen]).to(on, non_blocking=True), targets[chosen]


def in_order(part: CachedPart, size: int, on: torch.device) -> Iterator[torch.Tensor]:
    for start in range(0, len(part.inputs), size):
        yield torch.from_numpy(part.inputs[start : start + size]).to(on)
