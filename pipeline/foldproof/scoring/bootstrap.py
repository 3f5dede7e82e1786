"""The one interval: resample groups within domains, and recompute the aggregate."""

from collections.abc import Callable

import numpy as np
import pandas as pd
lazy from scipy.special import ndtr, stdtrit

FEWEST_GROUPS = 10
RESAMPLES = 2000


def interval(
    groups: pd.Series,
    domains: pd.Series,
    aggregate: Callable[[np.ndarray], float],
    resamples: int = RESAMPLES,
) -> tuple[float, float] | None:
    """The 95% interval of `aggregate`, which takes how often each row was drawn.

    None with under 10 groups, or with a domain of one group, whose spread cannot be seen.
    """
    group_of_row, names = pd.factorize(groups, sort=True)
    # A group that spans domains is drawn as a whole, with the first of them.
    home = domains.groupby(group_of_row).min()
    strata = [np.flatnonzero(home == domain) for domain in sorted(set(home))]
    if len(names) < FEWEST_GROUPS or min(map(len, strata)) < 2:
        return None
    # RandomState, unlike Generator, gives the same stream in every numpy release.
    random = np.random.RandomState(0)
    values = []
    for _ in range(resamples):
        drawn = np.concatenate([random.choice(stratum, len(stratum)) for stratum in strata])
        values.append(aggregate(np.bincount(drawn, minlength=len(names))[group_of_row]))
    tail = _tail(np.bincount(group_of_row), strata)
    low, high = np.quantile(values, [tail, 1 - tail])
    return float(low), float(high)


def _tail(sizes: np.ndarray, strata: list[np.ndarray]) -> float:
    """Plain percentiles are too narrow with few or unequal groups; Student's t widens them."""
    effective = sum(sizes[each].sum() ** 2 / np.square(sizes[each]).sum() for each in strata)
    freedom = max(effective - len(strata), 1)
    return float(ndtr(stdtrit(freedom, 0.025) * np.sqrt(effective / freedom)))
