"""The `few-shot-domains` protocol: train on a few labels from each domain, and test on another."""

from typing import Literal, Self

import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from foldproof.splits.model import Fold
from foldproof.splits.protocols.base import Protocol
from foldproof.splits.protocols.fold_names import name_folds
from foldproof.splits.protocols.pool import SamplePool
from foldproof.utils.errors import InputError
from foldproof.utils.hashing import hash_bytes
from foldproof.utils.settings import Names
from foldproof.utils.text import format_list

# A cell is one class in one domain. Each cell of the source domains gives `shots` samples.
_CELL = ["domain", "class_name"]


class FewShotDomains(Protocol):
    """Train on a few labelled samples from each source domain, and test on a whole target domain.

    With domains a, b and c, fold `a-draw0` has `shots` labels of each class in b, and in c.
    """

    protocol: Literal["few-shot-domains"] = "few-shot-domains"
    """Trains on a few labelled samples from each source domain, and tests on a whole target domain.
    There is a fold for each target and draw, such as `sketch-draw0`."""

    shots: PositiveInt = 5
    """The number of labelled samples of each class from each source domain. No other label is used,
    not even for validation."""

    draws: int = Field(5, ge=1, le=100)
    """How many times the shots are drawn for each target domain. The headline is the mean over
    targets and draws."""

    validation: NonNegativeInt = 0
    """How many of the `shots` select the checkpoint, in place of being trained on. It must be below
    `shots`. With 0, the last step's weights are kept."""

    test_domains: Names | None = None
    """The target domains. By default, every domain is the target in turn."""

    @model_validator(mode="after")
    def _require_training_shots(self) -> Self:
        if self.validation >= self.shots:
            raise ValueError(f"expected `validation` below `shots`, found {self.validation}.")
        return self

    def _draw_folds(self, pool: SamplePool) -> dict[str, Fold]:
        pool.require_domain_count(self.protocol, 2)
        pool.require_known_domains("test_domains", self.test_domains or [])
        targets = sorted(set(self.test_domains or pool.domains))
        folds = {}
        for target, prefix in zip(targets, name_folds(targets), strict=True):
            for draw in range(self.draws):
                name = f"{prefix}-draw{draw}"
                folds[name] = self._draw_fold(pool, name, target, draw)
        return folds

    def _draw_fold(self, pool: SamplePool, name: str, target: str, draw: int) -> Fold:
        samples = pool.samples
        is_test = samples.domain == target
        sources = samples[~is_test]
        candidates = samples[~samples.unit.isin(samples.unit[is_test])]
        candidates = self._in_drawing_order(candidates, pool.earlier_parts(name).index, draw)

        val = candidates.groupby(_CELL).head(self.validation)
        remaining = candidates[~candidates.unit.isin(val.unit)]
        train = remaining.groupby(_CELL).head(self.shots - self.validation)
        drawn = pd.concat([train, val])
        self._require_all_shots(name, drawn, sources)

        pool = pool.withhold(sources.index.difference(drawn.index), "not drawn")
        fold = pool.build_fold(name, samples.index[is_test], val.index)
        fold.held_out = {"test": [target]}
        fold.role = {"draw": draw, "shots": self.shots}
        return fold

    def _in_drawing_order(
        self, samples: pd.DataFrame, earlier_ids: pd.Index, draw: int
    ) -> pd.DataFrame:
        """Shuffle `samples`, and keep one of each set of copies.

        What an earlier version drew comes first. Then each unit gives one sample to its cell before
        any unit gives a second.
        """
        random_keys = [hash_bytes(f"{self.seed}/{draw}/{id_}".encode()) for id_ in samples.index]
        samples = samples.assign(random_key=random_keys, is_new=~samples.index.isin(earlier_ids))
        samples = samples.sort_values(["is_new", "random_key"])
        samples = samples.assign(rank_in_unit=samples.groupby([*_CELL, "unit"]).cumcount())
        samples = samples.sort_values(["is_new", "rank_in_unit", "random_key"])
        return samples.drop_duplicates("dup_group")

    def _require_all_shots(self, name: str, drawn: pd.DataFrame, sources: pd.DataFrame) -> None:
        cells = sources.groupby(_CELL).size().index
        counts = drawn.groupby(_CELL).size().reindex(cells, fill_value=0)
        scarce = [
            f"{count} of {class_name} in {domain}"
            for (domain, class_name), count in counts[counts != self.shots].items()
        ]
        if scarce:
            raise InputError(
                f"Fold {name}: expected {self.shots} samples of each class in each source domain, "
                f"found {format_list(scarce)} [scarce-class]. Lower split.shots, or add data."
            )
