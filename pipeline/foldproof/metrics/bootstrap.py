"""The one interval: resample groups within domains, and recompute the aggregate."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.special import betaincinv, ndtr, stdtrit

FEWEST_GROUPS = 10
RESAMPLES = 2000
_TAIL = 0.025
# With fewer effective errors (or successes) than this, a bootstrap sees too few of them.
_FEW_EVENTS = 10

type Aggregate = Callable[[np.ndarray], float]


class _Bootstrap(NamedTuple):
    low: float
    high: float
    variance: float
    # The number of groups, discounted where their sizes differ.
    effective_groups: float

    @property
    def unseen_share(self) -> float:
        """The largest share of unlike groups that a test part of this size may have missed."""
        return max(1 - _TAIL ** (1 / self.effective_groups), 1e-4)


def interval(
    groups: pd.Series, domains: pd.Series, aggregate: Aggregate, resamples: int = RESAMPLES
) -> tuple[float, float] | None:
    """The 95% interval of a score from 0 to 1. `aggregate` takes how often each row was drawn.

    None with under 10 groups, or with a domain of one group, whose spread cannot be seen.
    """
    if (drawn := _resample(groups, domains, aggregate, resamples)) is None:
        return None
    low, high, value = drawn.low, drawn.high, aggregate(np.ones(len(groups)))
    # Near 0 or 1, use Clopper and Pearson's limits for the number of independent samples that
    # would have this variance, as Korn and Graubard (1998) do for surveys.
    size = (
        value * (1 - value) / drawn.variance if drawn.variance > 1e-18 else drawn.effective_groups
    )
    hits, misses = size * value, size * (1 - value)
    if min(hits, misses) >= _FEW_EVENTS and high - low > 1e-9:
        return low, high
    if 0 < value < 1:
        exact_low = float(betaincinv(hits, misses + 1, _TAIL))
        exact_high = float(betaincinv(hits + 1, misses, 1 - _TAIL))
        low = min(low, exact_low) if low > 0 else exact_low
        high = max(high, exact_high) if high < 1 else exact_high
    # No score can be surer than a perfect one, and that may have missed the hard groups.
    return min(low, 1 - drawn.unseen_share), max(high, drawn.unseen_share)


def difference_interval(
    groups: pd.Series, domains: pd.Series, aggregate: Aggregate, resamples: int = RESAMPLES
) -> tuple[float, float] | None:
    """The 95% interval of the difference between two scores on the same groups."""
    if (drawn := _resample(groups, domains, aggregate, resamples)) is None:
        return None
    if drawn.high - drawn.low > 1e-9:
        return drawn.low, drawn.high
    # Every group shows the same difference, but unseen groups may show any other.
    share = drawn.unseen_share
    return (1 - share) * drawn.low - share, (1 - share) * drawn.high + share


def _resample(
    groups: pd.Series, domains: pd.Series, aggregate: Aggregate, resamples: int
) -> _Bootstrap | None:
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
    # Plain percentiles are too narrow with few or unequal groups; Student's t widens them.
    sizes = np.bincount(group_of_row)
    effective = sum(sizes[each].sum() ** 2 / np.square(sizes[each]).sum() for each in strata)
    freedom = max(effective - len(strata), 1)
    tail = float(ndtr(stdtrit(freedom, _TAIL) * np.sqrt(effective / freedom)))
    # A resample without objects has no mAP.
    low, high = np.nanquantile(values, [tail, 1 - tail])
    return _Bootstrap(float(low), float(high), float(np.nanvar(values)), float(effective))
