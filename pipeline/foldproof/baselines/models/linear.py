"""`linear`: one linear layer on a row's standardised values."""

from pathlib import Path

from foldproof.baselines.cache.texts_and_rows import Rows
from foldproof.baselines.models.linear_probe import LinearProbe


class Linear(LinearProbe):
    """A linear classifier whose features are the row's own values."""

    def inputs(self, store: Path) -> Rows:
        return Rows(store)


BASELINE = Linear
