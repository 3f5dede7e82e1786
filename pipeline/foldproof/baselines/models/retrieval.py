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
from foldproof.baselines.base import Baseline, Validation
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.models.layers import Normalize
from foldproof.baselines.sampling import sequential_batches
from foldproof.data.inputs import Statistics
from foldproof.metrics.retrieval import retrieve

# Early layers still know colours, which late ones have learnt to disregard.
_LAYER_DEPTHS = (0.25, 0.5, 1.0)
_N_STRIPES = 4
_EMBEDDING_SIZE = 256
_BATCH_SIZE = 1024
# Keeps the covariance invertible when `shrinkage` is 0.
_MIN_RIDGE = 1e-4


class StripeFeatures(Features):
    """One vector for each image: the mean features of its horizontal stripes, top to bottom.

    The backbone sees the image `size` high and half as wide, as people are.
    """

    def __init__(self, store: Path, backbone: BackboneFiles, size: int) -> None:
        super().__init__(store, backbone, size, depths=list(_LAYER_DEPTHS), stripes=_N_STRIPES)

    def _extract(self, backbone: Backbone, images: Tensor) -> Tensor:
        half_width = functional.avg_pool2d(images, (1, 2))
        row_means = backbone.feature_maps(half_width, _LAYER_DEPTHS).mean(dim=2)
        stripes = functional.adaptive_avg_pool1d(row_means.transpose(1, 2), _N_STRIPES)
        return stripes.transpose(1, 2).flatten(1).half()


class _Embedder(Normalize):
    """Standardises features, and projects them to an embedding of unit length."""

    projection: Tensor

    def __init__(self, statistics: Statistics) -> None:
        super().__init__(*statistics)
        self.register_buffer("projection", torch.eye(len(statistics.mean), _EMBEDDING_SIZE))

    def standardize(self, values: Tensor) -> Tensor:
        return super().forward(values)

    def forward(self, values: Tensor) -> Tensor:
        return functional.normalize(self.standardize(values) @ self.projection, dim=1)


class Retrieval(Baseline):
    """Embeds images of people. A sample's target is its person, camera, and whether it is a query.

    The projection has a closed form, so there is no gradient descent.
    """

    is_compute_heavy = False

    def inputs(self, store: Path) -> StripeFeatures:
        return StripeFeatures(store, self.backbone, self.settings.size)

    def build_network(self, n_classes: int, statistics: Statistics) -> nn.Module:
        return _Embedder(statistics)

    def fit(self, network: nn.Module, part: CachedPart, device: torch.device) -> CachedPart:
        """Fit Fisher's discriminant: the directions in which people differ more than views do."""
        assert isinstance(network, _Embedder)
        means, covariance = _person_means_and_covariance(network, part, device)
        ridge = self.settings.shrinkage * covariance.diagonal().mean() + _MIN_RIDGE
        covariance.diagonal().add_(ridge)
        cholesky = torch.linalg.cholesky(covariance)
        whitened_means = torch.linalg.solve_triangular(cholesky, means.T, upper=False)
        n_directions = min(_EMBEDDING_SIZE, len(means))
        directions = torch.linalg.svd(whitened_means, full_matrices=False).U[:, :n_directions]
        projection = torch.linalg.solve_triangular(cholesky.T, directions, upper=True)
        network.projection.zero_()
        network.projection[:, : projection.shape[1]] = projection
        return part

    def predict(
        self, network: nn.Module, part: CachedPart, device: torch.device
    ) -> Iterator[np.ndarray]:
        for batch in sequential_batches(part, _BATCH_SIZE, device):
            yield from network(batch).cpu().numpy()

    def validate(self, outputs: Iterator[np.ndarray], part: CachedPart) -> Validation:
        """Return the mAP. With one checkpoint, there is no tie to break."""
        people, cameras, is_query = part.targets.T
        results = retrieve(np.array(list(outputs)), people, cameras, is_query > 0)
        return Validation(score=float(results.average_precision.mean()), loss=0.0)


def _person_means_and_covariance(
    network: _Embedder, part: CachedPart, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Return each person's mean standardised feature, and the covariance within people."""
    people = torch.from_numpy(part.targets[:, 0]).to(device)
    counts = people.bincount()[:, None]
    n_features = len(network.mean)
    scatter = torch.zeros(n_features, n_features, device=device)
    sums = torch.zeros(len(counts), n_features, device=device)
    batches = sequential_batches(part, _BATCH_SIZE, device)
    for batch, batch_people in zip(batches, people.split(_BATCH_SIZE), strict=True):
        features = network.standardize(batch)
        scatter.addmm_(features.T, features)
        sums.index_add_(0, batch_people, features)
    means = sums / counts
    return means.double(), (scatter - sums.T @ means).double() / len(people)


BASELINE = Retrieval
