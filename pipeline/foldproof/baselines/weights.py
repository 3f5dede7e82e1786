"""Saving and loading weights, as safetensors files that record what they were trained on."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from foldproof.baselines.base import Baseline
from foldproof.baselines.weights_metadata import WeightsMetadata
from foldproof.data.inputs import Statistics
from foldproof.utils.errors import CheckError

# All metadata goes under one key, because safetensors writes several in a random order.
_METADATA_KEY = "foldproof"


def save_weights(path: Path, weights: Mapping[str, Tensor], metadata: WeightsMetadata) -> None:
    tensors = {name: tensor.contiguous() for name, tensor in weights.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(save(tensors, {_METADATA_KEY: json.dumps(asdict(metadata))}))


def load_weights(path: Path) -> tuple[dict[str, Tensor], WeightsMetadata]:
    """Read a file that `save_weights` wrote, and raise for any other."""
    try:
        with safe_open(path, "pt") as file:
            metadata = WeightsMetadata(**json.loads(file.metadata()[_METADATA_KEY]))
            return {name: file.get_tensor(name) for name in file.keys()}, metadata  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise CheckError(
            f"{path}: expected weights written by foldproof, found other content ({error}). "
            "Run `dvc repro` to train again."
        ) from None


def restore_network(path: Path, baseline: Baseline) -> tuple[nn.Module, WeightsMetadata]:
    """Build the baseline's network and load the weights into it. Raise if they do not fit."""
    weights, metadata = load_weights(path)
    # The real statistics are among the weights.
    placeholder = Statistics([0.0] * metadata.channels, [1.0] * metadata.channels)
    network = baseline.build_network(len(metadata.classes), placeholder)
    shapes_match = _shapes(weights) == _shapes(network.state_dict())
    if not shapes_match or metadata.backbone_sha != baseline.backbone.sha:
        raise CheckError(
            f"{path}: expected weights of a {baseline.settings.model} on {baseline.backbone.name}, "
            "as params.yaml says, found those of another network. Set the `baseline` that they "
            "were trained with, or train again."
        )
    network.load_state_dict(weights)
    return network, metadata


def _shapes(weights: Mapping[str, Tensor]) -> dict[str, torch.Size | None]:
    """Return each tensor's shape; None for extra state, such as a vocabulary, which may vary."""
    return {
        name: None if name.endswith("_extra_state") else tensor.shape
        for name, tensor in weights.items()
    }
