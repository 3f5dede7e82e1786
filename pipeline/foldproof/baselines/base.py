"""The interface of a baseline: what the pipeline's stages and the training loop call."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    import torch
    from torch import Tensor, nn

    from foldproof.baselines.backbones.files import BackboneFiles
    from foldproof.baselines.cache.folds import CachedPart
    from foldproof.data.inputs import Inputs, Statistics


class Validation(NamedTuple):
    """A checkpoint's result on the validation part: the task's score, and a loss to break ties."""

    score: float
    loss: float


class Baseline(ABC):
    """One kind of model: its inputs, its network, and how that is trained and validated.

    It holds no weights. A model that learns by gradient descent has `TrainedSettings`, and also
    implements `training_batches` and `loss`.
    """

    # How many times training stops to validate.
    n_checkpoints = 20
    # The side of the square that masks are resized to for training; 0 without masks.
    target_side = 0

    def __init__(self, settings: Any, backbone: BackboneFiles) -> None:
        self.settings = settings
        self.backbone = backbone

    @property
    def is_compute_heavy(self) -> bool:
        """Whether to use threads and bfloat16. Without them, every machine gets the same sums."""
        return self.backbone.pretrained

    @abstractmethod
    def inputs(self, store: Path) -> Inputs:
        """Return the kind of input that the network reads, in training and testing alike."""

    @abstractmethod
    def build_network(self, n_classes: int, statistics: Statistics) -> nn.Module:
        """Build an untrained network. `statistics` are those of the fold's training inputs.

        The names of its attributes are the keys of saved weights, so they must never change.
        """

    def fit(self, network: nn.Module, part: CachedPart, device: torch.device) -> CachedPart:
        """Fit whatever needs no gradients, and return the data that gradient descent runs on."""
        return part

    def parameter_groups(self, network: nn.Module) -> list[dict[str, Any]]:
        """Return the optimiser's parameter groups."""
        return [{"params": list(network.parameters())}]

    def training_batches(
        self, part: CachedPart, generator: torch.Generator, device: torch.device
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield batches of inputs and targets without end."""
        raise NotImplementedError

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Return the training loss of one batch."""
        raise NotImplementedError

    @abstractmethod
    def predict(
        self, network: nn.Module, part: CachedPart, device: torch.device
    ) -> Iterator[np.ndarray]:
        """Yield probabilities, or an embedding, for each sample or episode of a part, in order."""

    @abstractmethod
    def validate(self, outputs: Iterator[np.ndarray], part: CachedPart) -> Validation:
        """Score what `predict` yields for the validation part."""
