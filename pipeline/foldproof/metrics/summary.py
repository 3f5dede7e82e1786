"""Small steps that every family of metrics takes from rows to metrics/<benchmark>.json."""

from collections.abc import Sequence
from typing import Any

import numpy as np

DIGITS = 6


def rounded(value: Any) -> Any:
    """Nested plain numbers, short enough that rounding noise never shows in a diff."""
    if isinstance(value, dict):
        return {key: rounded(inner) for key, inner in value.items()}
    value = value.item() if isinstance(value, np.generic) else value
    return round(value, DIGITS) if isinstance(value, float) else value


def mean_over_domains(
    values: np.ndarray, domains: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The mean of each domain's mean, so that a large domain counts no more than a small one."""
    weights = np.ones(len(values)) if weights is None else weights
    totals, sizes = np.bincount(domains, values * weights), np.bincount(domains, weights)
    return float((totals[sizes > 0] / sizes[sizes > 0]).mean())


def spread_over_seeds(values: Sequence[float]) -> dict[str, float]:
    """The standard error of the mean, where training was repeated."""
    if len(values) < 2:
        return {}
    return {"standard_error": float(np.std(values, ddof=1) / np.sqrt(len(values)))}
