"""`spectral`: one linear layer on a signal's power in bands of frequency and stretches of time."""

from pathlib import Path

from torch import nn

from foldproof.baselines.cache.spectra import Spectra
from foldproof.baselines.models.layers import Normalize, zero_initialized_linear
from foldproof.baselines.models.linear_probe import LinearProbe
from foldproof.data.inputs import Statistics

# A new recording device's offset can lie hundreds of deviations out, and must not drown the rest.
_MAX_DEVIATIONS = 3


class Spectral(LinearProbe):
    """A linear classifier on spectral features, which are standardised and then clipped."""

    def inputs(self, store: Path) -> Spectra:
        return Spectra(store, self.settings.frame, self.settings.bands, self.settings.stretches)

    def build_network(self, n_classes: int, statistics: Statistics) -> nn.Module:
        return nn.Sequential(
            Normalize(*statistics),
            nn.Hardtanh(-_MAX_DEVIATIONS, _MAX_DEVIATIONS),
            zero_initialized_linear(len(statistics.mean), n_classes),
        )


BASELINE = Spectral
