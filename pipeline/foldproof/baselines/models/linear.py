"""`linear`: one linear layer on a row's standardised values."""

from pathlib import Path

from foldproof.baselines.cache.contents import Rows
from foldproof.baselines.models.linear_probe import LinearProbe


class Linear(LinearProbe):
    def inputs(self, store: Path) -> Rows:
        return Rows(store)


BASELINE = Linear
