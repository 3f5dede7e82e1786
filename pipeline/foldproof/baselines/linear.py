"""`linear`: one linear layer on a row's standardised values."""

from pathlib import Path

from foldproof.baselines.linear_probe import LinearProbe
from foldproof.cache.contents import Rows


class Linear(LinearProbe):
    def inputs(self, store: Path) -> Rows:
        return Rows(store)


BASELINE = Linear
