"""Weights on disk: safetensors, stamped with what they were trained on."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from foldproof.baselines.base import Baseline
from foldproof.baselines.weights_metadata import WeightsMetadata
from foldproof.data.inputs import Statistics
from foldproof.utils.errors import CheckError


def save_weights(path: Path, weights: Mapping[str, torch.Tensor], stamp: WeightsMetadata) -> None:
    # One metadata key, because safetensors writes several in a random order.
    metadata = {"foldproof": json.dumps(asdict(stamp))}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        save({name: tensor.contiguous() for name, tensor in weights.items()}, metadata)
    )


def load_weights(path: Path) -> tuple[dict[str, torch.Tensor], WeightsMetadata]:
    try:
        with safe_open(path, "pt") as file:
            stamp = WeightsMetadata(**json.loads(file.metadata()["foldproof"]))
            return {name: file.get_tensor(name) for name in file.keys()}, stamp  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise CheckError(
            f"{path}: expected weights written by foldproof, found other content ({error}). "
            "Run `dvc repro` to train again."
        ) from None


def restore(path: Path, baseline: Baseline) -> tuple[nn.Module, WeightsMetadata]:
    """The network that params.yaml describes, with these weights in it."""
    weights, stamp = load_weights(path)
    blank = Statistics([0.0] * stamp.channels, [1.0] * stamp.channels)
    network = baseline.network(len(stamp.classes), blank)
    found, expected = (
        {name: name.endswith("_extra_state") or tensor.shape for name, tensor in each.items()}
        for each in (weights, network.state_dict())
    )
    if found != expected or stamp.backbone_sha != baseline.backbone.sha:
        raise CheckError(
            f"{path}: expected weights of a {baseline.settings.model} on {baseline.backbone.name}, "
            "as params.yaml says, found those of another network. Set the `baseline` that they "
            "were trained with, or train again."
        )
    network.load_state_dict(weights)
    return network, stamp
