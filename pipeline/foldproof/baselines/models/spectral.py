"""`spectral`: one linear layer on the power in bands of frequency and stretches of time."""

from pathlib import Path

from torch import nn

from foldproof.baselines.cache.spectra import Spectra
from foldproof.baselines.models.layers import Normalize
from foldproof.baselines.models.linear_probe import LinearProbe, blank_layer
from foldproof.data.inputs import Statistics

_MOST_DEVIATIONS = 3


class Spectral(LinearProbe):
    def inputs(self, store: Path) -> Spectra:
        return Spectra(store, self.settings.frame, self.settings.bands, self.settings.stretches)

    def network(self, classes: int, statistics: Statistics) -> nn.Module:
        """A new device's offset can lie hundreds of deviations out, and must not drown the rest."""
        bounded = nn.Hardtanh(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        return nn.Sequential(
            Normalize(*statistics), bounded, blank_layer(len(statistics.mean), classes)
        )


BASELINE = Spectral
