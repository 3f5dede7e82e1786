"""The `holdout` protocol: one fold, grouped and stratified."""

from dataclasses import replace
from typing import Literal

import pandas as pd

from foldproof.splits.model import EXTERNAL, Fold
from foldproof.splits.protocols.base import Protocol
from foldproof.splits.protocols.fold_names import ONLY_FOLD
from foldproof.splits.protocols.pool import SamplePool
from foldproof.utils.settings import Names, Share


class Holdout(Protocol):
    """Divide the samples once, into a training, a validation and a test part.

    By default 100 samples give 20 for test, then 16 of the other 80 for validation.
    """

    protocol: Literal["holdout"] = "holdout"
    """Divides the samples once, into a training, a validation and a test part. Shares are filled
    with whole groups, stratified by domain and class."""

    test: Share | Literal["source"] = 0.2
    """The share of the samples to test on, or `source` for the download's own test part."""

    validation: Share | Literal["source"] = 0.2
    """The share to validate on, of what the test part leaves, or `source` for the download's own
    validation part."""

    external: Names = []  # noqa: RUF012 - pydantic copies defaults
    """Domains that are tested whole, beside the test part that is taken from the other domains."""

    def _draw_folds(self, pool: SamplePool) -> dict[str, Fold]:
        pool.require_known_domains("external", self.external)
        is_external = pool.samples.domain.isin(self.external)
        internal = replace(pool, samples=pool.samples[~is_external])
        val = internal.source_part("val") if self.validation == "source" else self.validation
        test = hold_out_test_part(internal, self.test).union(pool.samples.index[is_external])
        fold = pool.build_fold(ONLY_FOLD, test, val)
        if self.external:
            fold.held_out = {EXTERNAL: sorted(self.external)}
        return {ONLY_FOLD: fold}


def hold_out_test_part(pool: SamplePool, test: float | Literal["source"]) -> pd.Index:
    """Return the ids of a test part that all folds share: a drawn share, or the download's own."""
    if test == "source":
        return pool.source_part("test")
    return pool.draw_part(ONLY_FOLD, "test", test, pool.samples)
