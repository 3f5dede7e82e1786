"""Decide whether predictions without any key follow the rows of the user's test table."""

from collections.abc import Sequence
from itertools import groupby

import pandas as pd
lazy from scipy.stats import binom

from foldproof.utils.errors import InputError

# The largest chance that shuffled predictions agree with the labels as well as accepted ones do.
_MAX_CHANCE = 0.001
ADVICE = "Add the predictions as a column to a copy of your test table, or give each its path."


def require_evidence_of_order(actual: Sequence[str], predicted: Sequence[str], where: str) -> None:
    """Raise an `InputError` unless the labels prove that the predictions are in the same order."""
    n_runs = sum(1 for _ in groupby(actual))
    if n_runs == len(set(actual)):
        cause = "the test table is sorted by class, so the labels cannot confirm their order"
    elif _chance_of_agreement(pd.Series(actual), pd.Series(predicted)) > _MAX_CHANCE:
        cause = "they fit the labels hardly better than shuffled ones would"
    else:
        return
    raise InputError(
        f"{where}: expected a key for each prediction, found none, and {cause}. {ADVICE}"
    )


def _chance_of_agreement(actual: pd.Series, predicted: pd.Series) -> float:
    """Return how likely it is that as many predictions would be right in a random order."""
    shares = actual.value_counts(normalize=True) * predicted.value_counts(normalize=True)
    n_correct = (actual == predicted).sum()
    return float(binom.sf(n_correct - 1, len(actual), min(shares.sum(), 1)))
