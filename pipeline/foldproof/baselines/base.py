"""What the stages and the training loop need of a baseline."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from torch import Generator, Tensor, device, nn

    from foldproof.baselines.backbones.files import BackboneFiles
    from foldproof.baselines.cache.folds import CachedPart
    from foldproof.data.inputs import Inputs, Statistics


class Baseline(ABC):
    checkpoints = 20
    # Of targets that are pictures.
    target_side = 0

    def __init__(self, settings: Any, backbone: BackboneFiles) -> None:
        self.settings, self.backbone = settings, backbone

    @property
    def is_heavy(self) -> bool:
        """Whether to use threads and bfloat16. Without them, sums are the same everywhere."""
        return self.backbone.pretrained

    @abstractmethod
    def inputs(self, store: Path) -> Inputs:
        """What the network reads, for training and testing alike."""

    @abstractmethod
    def network(self, classes: int, statistics: Statistics) -> nn.Module:
        """A new network. The statistics are those of the fold's training inputs."""

    def fit(self, network: nn.Module, part: CachedPart, on: device) -> CachedPart:
        """Set what the network takes from training other than by gradients; give what to learn."""
        return part

    def parameters(self, network: nn.Module) -> list[dict[str, Any]]:
        """The optimiser's parameter groups."""
        return [{"params": list(network.parameters())}]

    def batches(
        self, part: CachedPart, chance: Generator, on: device
    ) -> Iterator[tuple[Any, Tensor]]:
        """Endless inputs and targets to learn from. Only a model with steps needs these two."""
        raise NotImplementedError

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        raise NotImplementedError

    @abstractmethod
    def outputs(self, network: nn.Module, part: CachedPart, on: device) -> Iterator[np.ndarray]:
        """Probabilities for each unit of the part, in order."""

    @abstractmethod
    def validate(self, outputs: Iterator[np.ndarray], part: CachedPart) -> tuple[float, float]:
        """The task's score, and a loss that breaks ties."""
