"""`linear-probe`: one linear layer on the features of a frozen backbone."""

from pathlib import Path

from torch import nn

from foldproof.baselines.backbones.features import Features
from foldproof.baselines.models.classifier import Classifier
from foldproof.baselines.models.layers import Normalize, zero_initialized_linear
from foldproof.data.inputs import Inputs, Statistics


class LinearProbe(Classifier):
    """A linear classifier on one stored feature vector for each sample."""

    is_compute_heavy = False

    def inputs(self, store: Path) -> Inputs:
        return Features(store, self.backbone, self.settings.size)

    def build_network(self, n_classes: int, statistics: Statistics) -> nn.Module:
        is_fitted = self.settings.normalization == "fitted"
        normalize = Normalize(*statistics) if is_fitted else nn.Identity()
        return nn.Sequential(normalize, zero_initialized_linear(len(statistics.mean), n_classes))


BASELINE = LinearProbe
