"""The `k-fold` protocol: grouped and stratified cross-validation."""

from typing import Literal

import pandas as pd
from pydantic import Field

from foldproof.splits.model import Fold
from foldproof.splits.protocols.assignment import assign_groups
from foldproof.splits.protocols.base import Protocol
from foldproof.splits.protocols.holdout import hold_out_test_part
from foldproof.splits.protocols.pool import SamplePool
from foldproof.utils.settings import Share


class KFold(Protocol):
    """Cross-validate: each sample is tested in exactly one fold.

    With `test`, all folds share that test part, and each other sample validates exactly once.
    """

    protocol: Literal["k-fold"] = "k-fold"
    """Cross-validates, so that each sample is tested in exactly one fold. Folds are filled with
    whole groups, stratified by domain and class."""

    folds: int = Field(5, ge=2, le=1000)
    """The number of folds."""

    test: Share | Literal["source"] | None = None
    """One test part for all folds: a share of the samples, or `source` for the download's own. The
    other samples are then divided among the folds for validation. By default each fold has a test
    part of its own."""

    validation: Share = 0.2
    """The share to validate on, of what a fold's test part leaves. It is not used with `test`."""

    @property
    def max_group_share(self) -> float:
        """Return two folds' worth of the data, but at least a tenth and at most a half."""
        return min(0.5, max(0.1, 2 / self.folds))

    def _draw_folds(self, pool: SamplePool) -> dict[str, Fold]:
        samples = pool.samples
        if self.test is None:
            test_parts = self._partition(pool, samples, "test")
            return {
                name: pool.build_fold(name, test, self.validation)
                for name, test in test_parts.items()
            }
        test = hold_out_test_part(pool, self.test)
        remaining = samples[~samples.unit.isin(samples.unit[test])]
        val_parts = self._partition(pool, remaining, "val")
        return {name: pool.build_fold(name, test, val) for name, val in val_parts.items()}

    def _partition(self, pool: SamplePool, samples: pd.DataFrame, part: str) -> dict[str, pd.Index]:
        """Divide `samples` into equal blocks, and return the ids of each fold's `part`."""
        names = [f"fold{number}" for number in range(self.folds)]
        earlier_blocks = {}
        for number, name in enumerate(names):
            earlier = pool.earlier_parts(name)
            earlier_blocks.update(dict.fromkeys(earlier.index[earlier == part], number))
        blocks = assign_groups(
            samples, [1.0] * self.folds, f"{self.seed}/folds", pd.Series(earlier_blocks, dtype=int)
        )
        return {name: samples.index[blocks == number] for number, name in enumerate(names)}
