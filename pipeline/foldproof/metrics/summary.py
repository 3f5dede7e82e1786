"""Average and round scores, in the same way for every task."""

from collections.abc import Sequence
from typing import Any

import numpy as np

# The decimals that stored scores keep: few enough that rounding noise never shows in a diff.
DIGITS = 6


def rounded(value: Any) -> Any:
    """Return `value` with plain Python numbers rounded to `DIGITS`, also in nested dicts."""
    if isinstance(value, dict):
        return {key: rounded(inner) for key, inner in value.items()}
    if isinstance(value, np.generic):
        value = value.item()
    return round(value, DIGITS) if isinstance(value, float) else value


def mean_over_domains(
    values: np.ndarray, domains: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """Return the mean of the domains' means, so a large domain counts no more than a small one.

    `domains` numbers each value's domain from 0. A domain without any weight is left out.
    """
    weights = np.ones(len(values)) if weights is None else weights
    totals = np.bincount(domains, values * weights)
    sizes = np.bincount(domains, weights)
    return float((totals[sizes > 0] / sizes[sizes > 0]).mean())


def standard_error_over_seeds(values: Sequence[float]) -> dict[str, float]:
    """Return the `standard_error` of the seeds' mean score, or nothing for a single seed."""
    if len(values) < 2:
        return {}
    return {"standard_error": float(np.std(values, ddof=1) / np.sqrt(len(values)))}
