"""`retrieval`: frozen features of horizontal stripes, under a linear metric fitted on training."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from foldproof.baselines.backbones.features import Features
from foldproof.baselines.backbones.files import BackboneFiles
from foldproof.baselines.backbones.networks import Backbone
from foldproof.baselines.base import Baseline
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.models.layers import Normalize
from foldproof.baselines.sampling import in_order
from foldproof.data.inputs import Statistics
from foldproof.metrics.retrieval import retrieve

# Early layers still know colours, which late ones have learnt to disregard.
_DEPTHS, _STRIPES = (0.25, 0.5, 1.0), 4
_WIDTH, _BATCH = 256, 1024


class Stripes(Features):
    """Of an image `size` high and half as wide, as people are."""

    def __init__(self, store: Path, backbone: BackboneFiles, size: int) -> None:
        super().__init__(store, backbone, size, depths=list(_DEPTHS), stripes=_STRIPES)

    def _features(self, body: Backbone, images: Tensor) -> Tensor:
        narrow = functional.avg_pool2d(images, (1, 2))
        rows = body.maps(narrow, _DEPTHS).mean(dim=2).transpose(1, 2)
        return functional.adaptive_avg_pool1d(rows, _STRIPES).transpose(1, 2).flatten(1).half()


class _Network(Normalize):
    projection: Tensor

    def __init__(self, statistics: Statistics) -> None:
        super().__init__(*statistics)
        self.register_buffer("projection", torch.eye(len(statistics.mean), _WIDTH))

    def forward(self, values: Tensor) -> Tensor:
        return functional.normalize(super().forward(values) @ self.projection, dim=1)


class Retrieval(Baseline):
    is_heavy = False

    def inputs(self, store: Path) -> Stripes:
        return Stripes(store, self.backbone, self.settings.size)

    def network(self, classes: int, statistics: Statistics) -> nn.Module:
        return _Network(statistics)

    def fit(self, network: nn.Module, part: CachedPart, on: torch.device) -> CachedPart:
        """Fisher's discriminant: the directions in which people differ more than their views do."""
        assert isinstance(network, _Network)
        people, size = torch.from_numpy(part.targets[:, 0]).to(on), len(network.mean)
        counts, scatter = people.bincount()[:, None], torch.zeros(size, size, device=on)
        sums = torch.zeros(len(counts), size, device=on)
        for batch, own in zip(in_order(part, _BATCH, on), people.split(_BATCH), strict=True):
            values = Normalize.forward(network, batch)
            scatter.addmm_(values.T, values)
            sums.index_add_(0, own, values)
        means = (sums / counts).double()
        within = (scatter - sums.T @ (sums / counts)).double() / len(people)
        within.diagonal().add_(self.settings.shrinkage * within.diagonal().mean() + 1e-4)
        lower = torch.linalg.cholesky(within)
        whitened = torch.linalg.solve_triangular(lower, means.T, upper=False)
        directions = torch.linalg.svd(whitened, full_matrices=False).U[:, : min(_WIDTH, len(means))]
        found = torch.linalg.solve_triangular(lower.T, directions, upper=True)
        network.projection.zero_()[:, : found.shape[1]] = found
        return part

    def outputs(
        self, network: nn.Module, part: CachedPart, on: torch.device
    ) -> Iterator[np.ndarray]:
        for batch in in_order(part, _BATCH, on):
            yield from network(batch).cpu().numpy()

    def validate(self, outputs: Iterator[np.ndarray], part: CachedPart) -> tuple[float, float]:
        people, cameras, is_query = part.targets.T
        found = retrieve(np.array(list(outputs)), people, cameras, is_query > 0)
        return float(found.average_precision.mean()), 0.0


BASELINE = Retrieval
