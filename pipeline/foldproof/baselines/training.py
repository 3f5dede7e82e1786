"""The training loop of every baseline. It is handed a fold's cache, and can reach nothing else."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from foldproof.baselines.base import Baseline
from foldproof.baselines.cache.folds import CachedPart, FoldCache
from foldproof.baselines.devices import best_device, compute_dtype, fastest_kernels, one_thread
from foldproof.baselines.settings import TrainedSettings
from foldproof.utils.errors import InputError
from foldproof.utils.parallel import progress

_VALIDATION_DECIMALS = 6


@dataclass(frozen=True)
class Checkpoint:
    """The validation result after one step of training."""

    step: int
    val_score: float
    val_loss: float


@dataclass(frozen=True)
class TrainingResult:
    """The weights to keep, and their checkpoint. Without a validation part there is none."""

    weights: dict[str, Tensor]
    selected: Checkpoint | None
    history: list[Checkpoint]


def train(
    baseline: Baseline,
    cache: FoldCache,
    seed: int,
    initial_weights: Mapping[str, Tensor] | None = None,
) -> TrainingResult:
    """Train, and keep the checkpoint with the best validation score; the loss breaks ties.

    Without a validation part, the last step is kept. In a domain-incremental split,
    `initial_weights` are those of the fold that this one continues.
    """
    torch.manual_seed(seed)
    device = best_device()
    network = baseline.build_network(len(cache.classes), cache.statistics).to(device)
    if device.type == "cuda":
        network.to(memory_format=torch.channels_last)
    if initial_weights:
        network.load_state_dict(initial_weights)
    history: list[Checkpoint] = []
    with _thread_limit(baseline):
        training_part = baseline.fit(network, cache.train, device)
        for step in _train_between_checkpoints(baseline, network, training_part, seed):
            if not len(cache.val.inputs):
                continue
            history.append(_validate(baseline, network, cache.val, step))
            best = max(history, key=lambda checkpoint: (checkpoint.val_score, -checkpoint.val_loss))
            if best is history[-1]:
                best_weights = _copy_weights(network)
    if not history:
        return TrainingResult(_copy_weights(network), None, [])
    return TrainingResult(best_weights, best, history)


def predict_part(baseline: Baseline, network: nn.Module, part: CachedPart) -> Iterator[np.ndarray]:
    """Yield the network's output for each sample or episode of a part, in evaluation mode."""
    device = best_device()
    with _thread_limit(baseline), torch.no_grad(), _autocast(baseline, device):
        yield from baseline.predict(network.to(device).eval(), part, device)


def _train_between_checkpoints(
    baseline: Baseline, network: nn.Module, part: CachedPart, seed: int
) -> Iterator[int]:
    """Run gradient descent, and yield the step whenever a checkpoint is due.

    A model that needs no gradient descent has a single checkpoint, at step 0.
    """
    settings = baseline.settings
    if not isinstance(settings, TrainedSettings):
        yield 0
        return
    device = best_device()
    optimizer = torch.optim.AdamW(
        baseline.parameter_groups(network),
        settings.learning_rate,
        weight_decay=settings.weight_decay,
        fused=device.type == "cuda",
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, settings.steps)
    batches = baseline.training_batches(part, torch.Generator().manual_seed(seed), device)
    steps_per_checkpoint = math.ceil(settings.steps / baseline.n_checkpoints)
    # These two change the speed of training, and its last bits; never how weights are evaluated.
    compile_backend = os.environ.get("FOLDPROOF_COMPILE")
    use_fastest_kernels = os.environ.get("FOLDPROOF_DETERMINISTIC") == "0"
    forward = torch.compile(network, backend=compile_backend) if compile_backend else network
    with progress(settings.steps, f"Training seed {seed}", "step") as bar:
        for step in range(1, settings.steps + 1):
            inputs, targets = next(batches)
            if not network.training:
                network.train()
            optimizer.zero_grad()
            with fastest_kernels(device, use_fastest_kernels):
                with _autocast(baseline, device):
                    logits = forward(inputs)
                baseline.loss(logits.float(), targets).backward()
            optimizer.step()
            schedule.step()
            bar.update()
            if step % steps_per_checkpoint == 0 or step == settings.steps:
                yield step


def _validate(baseline: Baseline, network: nn.Module, part: CachedPart, step: int) -> Checkpoint:
    """Score the network on the validation part, and raise if training has diverged."""
    score, loss = baseline.validate(predict_part(baseline, network, part), part)
    if not (math.isfinite(score) and math.isfinite(loss)):
        raise InputError(f"Training diverged by step {step}. Lower baseline.learning_rate.")
    return Checkpoint(step, round(score, _VALIDATION_DECIMALS), round(loss, _VALIDATION_DECIMALS))


def _copy_weights(network: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.cpu().clone() for name, tensor in network.state_dict().items()}


def _thread_limit(baseline: Baseline) -> AbstractContextManager[None]:
    return nullcontext() if baseline.is_compute_heavy else one_thread()


def _autocast(baseline: Baseline, device: torch.device) -> torch.autocast:
    uses_bfloat16 = compute_dtype(device, baseline.is_compute_heavy) == torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16, enabled=uses_bfloat16)
