"""`holdout`: one fold, grouped and stratified."""

from dataclasses import replace
from typing import Literal

import pandas as pd

from foldproof.splits.model import EXTERNAL, Fold
from foldproof.splits.protocols.base import Protocol
from foldproof.splits.protocols.pool import SamplePool
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Names, Share
from foldproof.utils.text import format_list

ONLY_FOLD = "fold0"


class Holdout(Protocol):
    """By default 100 samples give 20 for test, then 16 of the other 80 for validation.

    `external` domains are tested whole, beside the test part that is drawn from the others.
    """

    protocol: Literal["holdout"] = "holdout"
    test: Share | Literal["source"] = 0.2
    validation: Share | Literal["source"] = 0.2
    external: Names = []  # noqa: RUF012 - pydantic copies defaults

    def _folds(self, pool: SamplePool) -> dict[str, Fold]:
        pool.require_domains("external", self.external)
        outside = pool.samples.domain.isin(self.external)
        inner = replace(pool, samples=pool.samples[~outside])
        val = own_part(inner, "val") if self.validation == "source" else self.validation
        test = fixed_test(inner, self.test).union(pool.samples.index[outside])
        fold = pool.fold(ONLY_FOLD, test, val)
        fold.held_out = {EXTERNAL: sorted(self.external)} if self.external else {}
        return {ONLY_FOLD: fold}


def fixed_test(pool: SamplePool, test: float | str) -> pd.Index:
    if isinstance(test, float):
        return pool.draw(ONLY_FOLD, "test", test, pool.samples)
    return own_part(pool, "test")


def own_part(pool: SamplePool, part: str, *other_names: str) -> pd.Index:
    """The samples that the raw data itself assigns to `part`."""
    ids = pool.samples.index[pool.samples.split.isin([part, *other_names])]
    if ids.empty:
        raise InputError(
            f"Expected samples whose own split is '{part}', found "
            f"{format_list(sorted(set(pool.samples.split) - {''})) or 'no split in the raw data'}. Put "
            "{split} in the source's pattern, or give a share such as 0.2 in place of `source`."
        )
    return ids
