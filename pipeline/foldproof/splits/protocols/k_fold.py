"""`k-fold`: grouped and stratified cross-validation."""

from typing import Literal

import pandas as pd
from pydantic import Field

from foldproof.splits.model import Fold
from foldproof.splits.protocols.assignment import assign_groups
from foldproof.splits.protocols.base import Protocol
from foldproof.splits.protocols.holdout import fixed_test
from foldproof.splits.protocols.pool import SamplePool
from foldproof.utils.settings import Share


class KFold(Protocol):
    """Each sample is tested in exactly one fold, and validation is a share of the others.

    With `test`, all folds share that test part, and each other sample validates exactly once.
    """

    protocol: Literal["k-fold"] = "k-fold"
    folds: int = Field(5, ge=2, le=1000)
    test: Share | Literal["source"] | None = None
    validation: Share = 0.2

    @property
    def largest_group_share(self) -> float:
        return min(0.5, max(0.1, 2 / self.folds))

    def _folds(self, pool: SamplePool) -> dict[str, Fold]:
        if self.test is None:
            blocks = self._blocks(pool, pool.samples, "test")
            return {name: pool.fold(name, ids, self.validation) for name, ids in blocks.items()}
        test = fixed_test(pool, self.test)
        rest = pool.samples[~pool.samples.unit.isin(pool.samples.unit[test])]
        blocks = self._blocks(pool, rest, "val")
        return {name: pool.fold(name, test, ids) for name, ids in blocks.items()}

    def _blocks(self, pool: SamplePool, samples: pd.DataFrame, part: str) -> dict[str, pd.Index]:
        names = [f"fold{number}" for number in range(self.folds)]
        known = {}
        for number, name in enumerate(names):
            earlier = pool.earlier_parts(name)
            known.update(dict.fromkeys(earlier.index[earlier == part], number))
        block = assign_groups(
            samples, [1.0] * self.folds, f"{self.seed}/folds", pd.Series(known, dtype=int)
        )
        return {name: samples.index[block == number] for number, name in enumerate(names)}
