"""`linear-probe`: one linear layer on the features of a frozen backbone."""

from pathlib import Path

from torch import nn

from foldproof.baselines.backbones.features import Features
from foldproof.baselines.models.classifier import Classifier
from foldproof.baselines.models.layers import Normalize
from foldproof.data.inputs import Inputs, Statistics


def blank_layer(inputs: int, classes: int) -> nn.Linear:
    """Random weights would survive along directions that only an unseen domain uses."""
    layer = nn.Linear(inputs, classes)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class LinearProbe(Classifier):
    is_heavy = False

    def inputs(self, store: Path) -> Inputs:
        return Features(store, self.backbone, self.settings.size)

    def network(self, classes: int, statistics: Statistics) -> nn.Module:
        head = blank_layer(len(statistics.mean), classes)
        fitted = self.settings.normalization == "fitted"
        return nn.Sequential(Normalize(*statistics) if fitted else nn.Identity(), head)


BASELINE = LinearProbe
