"""The one training loop. It is handed a fold's cache, and can reach nothing else."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from foldproof.baselines.base import Baseline
from foldproof.baselines.cache.folds import CachedPart, FoldCache
from foldproof.baselines.devices import best_device, fastest_kernels, one_thread, working_type
from foldproof.baselines.settings import TrainedSettings
from foldproof.utils.errors import InputError
from foldproof.utils.parallel import progress


@dataclass(frozen=True)
class Checkpoint:
    step: int
    val_score: float
    val_loss: float


@dataclass(frozen=True)
class Trained:
    weights: dict[str, torch.Tensor]
    selected: Checkpoint | None
    history: list[Checkpoint]


def train(
    baseline: Baseline, cache: FoldCache, seed: int, start: Mapping[str, torch.Tensor] | None = None
) -> Trained:
    """Train, and keep the checkpoint with the best validation score; loss breaks ties.

    Without a validation part it is the last. `start` holds the weights of an earlier step.
    """
    torch.manual_seed(seed)
    network = baseline.network(len(cache.classes), cache.statistics).to(best_device())
    if best_device().type == "cuda":
        network.to(memory_format=torch.channels_last)
    if start:
        network.load_state_dict(start)
    history: list[Checkpoint] = []
    with _threads(baseline):
        part = baseline.fit(network, cache.train, best_device())
        for step in _steps_to_validate(baseline, network, part, seed):
            if not len(cache.val.inputs):
                continue
            figures = baseline.validate(outputs_of(baseline, network, cache.val), cache.val)
            if not np.isfinite(figures).all():
                raise InputError(f"Training diverged by step {step}. Lower baseline.learning_rate.")
            history.append(Checkpoint(step, *(round(figure, 6) for figure in figures)))
            selected = max(history, key=lambda each: (each.val_score, -each.val_loss))
            if selected is history[-1]:
                weights = _copy_of(network)
    return Trained(weights, selected, history) if history else Trained(_copy_of(network), None, [])


def _copy_of(network: nn.Module) -> dict[str, torch.Tensor]:
    return {name: tensor.cpu().clone() for name, tensor in network.state_dict().items()}


def outputs_of(baseline: Baseline, network: nn.Module, part: CachedPart) -> Iterator[np.ndarray]:
    device = best_device()
    with _threads(baseline), torch.no_grad(), _precision(baseline, device):
        yield from baseline.outputs(network.to(device).eval(), part, device)


def _steps_to_validate(
    baseline: Baseline, network: nn.Module, part: CachedPart, seed: int
) -> Iterator[int]:
    settings, device = baseline.settings, best_device()
    if not isinstance(settings, TrainedSettings):
        yield 0
        return
    optimizer = torch.optim.AdamW(
        baseline.parameters(network),
        settings.learning_rate,
        weight_decay=settings.weight_decay,
        fused=device.type == "cuda",
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, settings.steps)
    batches = baseline.batches(part, torch.Generator().manual_seed(seed), device)
    # These two change the speed of training, and its last bits; never how weights are evaluated.
    backend, is_free = (
        os.environ.get("FOLDPROOF_COMPILE"),
        os.environ.get("FOLDPROOF_DETERMINISTIC") == "0",
    )
    forward = torch.compile(network, backend=backend) if backend else network
    with progress(settings.steps, f"Training seed {seed}", "step") as bar:
        for step in range(1, settings.steps + 1):
            inputs, targets = next(batches)
            if not network.training:
                network.train()
            optimizer.zero_grad()
            with fastest_kernels(device, is_free):
                with _precision(baseline, device):
                    outputs = forward(inputs)
                baseline.loss(outputs.float(), targets).backward()
            optimizer.step()
            schedule.step()
            bar.update()
            if (
                step % math.ceil(settings.steps / baseline.checkpoints) == 0
                or step == settings.steps
            ):
                yield step


def _threads(baseline: Baseline) -> AbstractContextManager[None]:
    return nullcontext() if baseline.is_heavy else one_thread()


def _precision(baseline: Baseline, device: torch.device) -> torch.autocast:
    half = working_type(device, baseline.is_heavy) == torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16, half)
