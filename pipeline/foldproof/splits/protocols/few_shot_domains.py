"""`few-shot-domains`: a few labels from each source domain, and the whole target as the test."""

from typing import Literal, Self

import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from foldproof.splits.model import Fold
from foldproof.splits.protocols.base import Protocol
from foldproof.splits.protocols.leave_domains_out import fold_names, require_several
from foldproof.splits.protocols.pool import SamplePool
from foldproof.utils.errors import InputError
from foldproof.utils.hashing import hash_bytes
from foldproof.utils.settings import Names
from foldproof.utils.text import format_list

_CELL = ["domain", "class_name"]


class FewShotDomains(Protocol):
    """With domains a, b and c, fold `a-draw0` has `shots` labels of each class in b, and in c.

    Validation would be labels too, so its `validation` samples are taken from among the shots.
    """

    protocol: Literal["few-shot-domains"] = "few-shot-domains"
    shots: PositiveInt = 5
    draws: int = Field(5, ge=1, le=100)
    validation: NonNegativeInt = 0
    test_domains: Names | None = None

    @model_validator(mode="after")
    def _some_shots_are_left(self) -> Self:
        if self.validation >= self.shots:
            raise ValueError(f"expected `validation` below `shots`, found {self.validation}.")
        return self

    def _folds(self, pool: SamplePool) -> dict[str, Fold]:
        require_several(self.protocol, domains := sorted(pool.samples.domain.unique()), 2)
        pool.require_domains("test_domains", self.test_domains or [])
        targets = sorted(set(self.test_domains or domains))
        return {
            f"{name}-draw{draw}": self._fold(pool, f"{name}-draw{draw}", target, draw)
            for name, target in zip(fold_names(targets), targets, strict=True)
            for draw in range(self.draws)
        }

    def _fold(self, pool: SamplePool, name: str, target: str, draw: int) -> Fold:
        samples, earlier = pool.samples, pool.earlier_parts(name)
        is_test = samples.domain == target
        sources = samples[~samples.unit.isin(samples.unit[is_test])]
        chance = [hash_bytes(f"{self.seed}/{draw}/{id_}".encode()) for id_ in sources.index]
        # What an earlier version drew comes first, and then one sample of each group.
        sources = sources.assign(chance=chance, is_new=~sources.index.isin(earlier.index))
        sources = sources.sort_values(["is_new", "chance"])
        sources = sources.assign(again=sources.groupby([*_CELL, "unit"]).cumcount())
        sources = sources.sort_values(["is_new", "again", "chance"]).drop_duplicates("dup_group")
        val = sources.groupby(_CELL).head(self.validation)
        rest = sources[~sources.unit.isin(val.unit)]
        train = rest.groupby(_CELL).head(self.shots - self.validation)
        drawn = pd.concat([train, val])
        counts = drawn.groupby(_CELL).size().reindex(samples[~is_test].groupby(_CELL).size().index)
        if len(short := counts[~(counts == self.shots)].fillna(0)):
            found = (f"{n:.0f} of {label} in {domain}" for (domain, label), n in short.items())
            raise InputError(
                f"Fold {name}: expected {self.shots} samples of each class in each source domain, "
                f"found {format_list(found)} [scarce-class]. Lower split.shots, or add data."
            )
        pool = pool.without(samples.index[~is_test].difference(drawn.index), "not drawn")
        fold = pool.fold(name, samples.index[is_test], val.index)
        fold.held_out, fold.role = {"test": [target]}, {"draw": draw, "shots": self.shots}
        return fold
