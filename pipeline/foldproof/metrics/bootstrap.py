"""Compute 95% intervals of scores, by resampling whole groups within each domain."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.special import betaincinv, ndtr, stdtrit

RESAMPLES = 2000
_MIN_GROUPS = 10
_TAIL_PROBABILITY = 0.025
# With fewer effective errors (or successes) than this, a bootstrap sees too few of them.
_MIN_EVENTS = 10
# A width or a variance up to these is rounding noise.
_NEGLIGIBLE_WIDTH = 1e-9
_NEGLIGIBLE_VARIANCE = 1e-18

# Computes a score from each row's weight, which is how often a resample drew the row.
type WeightedStatistic = Callable[[np.ndarray], float]


class _Bootstrap(NamedTuple):
    """The percentile interval and the variance of a statistic over the resamples."""

    low: float
    high: float
    variance: float
    # The number of groups, discounted where their sizes differ.
    effective_groups: float

    @property
    def has_width(self) -> bool:
        return self.high - self.low > _NEGLIGIBLE_WIDTH

    @property
    def unseen_share(self) -> float:
        """Return the largest share of unlike groups that a test part of this size may miss."""
        return max(1 - _TAIL_PROBABILITY ** (1 / self.effective_groups), 1e-4)


def interval(
    groups: pd.Series,
    domains: pd.Series,
    statistic: WeightedStatistic,
    resamples: int = RESAMPLES,
    row_weights: np.ndarray | None = None,
) -> tuple[float, float] | None:
    """Return the 95% interval of a score from 0 to 1, given each row's group and domain.

    Return None with under 10 groups, or with a domain of one group, whose spread cannot be seen.
    If `statistic` counts some rows more than others, `row_weights` must say how much.
    """
    if (bootstrap := _resample(groups, domains, statistic, resamples, row_weights)) is None:
        return None
    low, high = bootstrap.low, bootstrap.high
    score = statistic(np.ones(len(groups)))
    # Near 0 or 1, use Clopper and Pearson's limits for the number of independent samples that
    # would have this variance, as Korn and Graubard (1998) do for surveys.
    if bootstrap.variance > _NEGLIGIBLE_VARIANCE:
        effective_size = score * (1 - score) / bootstrap.variance
    else:
        effective_size = bootstrap.effective_groups
    successes = effective_size * score
    errors = effective_size * (1 - score)
    if min(successes, errors) >= _MIN_EVENTS and bootstrap.has_width:
        return low, high
    if 0 < score < 1:
        exact_low = float(betaincinv(successes, errors + 1, _TAIL_PROBABILITY))
        exact_high = float(betaincinv(successes + 1, errors, 1 - _TAIL_PROBABILITY))
        low = min(low, exact_low) if low > 0 else exact_low
        high = max(high, exact_high) if high < 1 else exact_high
    # No score can be surer than a perfect one, and that may have missed the hard groups.
    return min(low, 1 - bootstrap.unseen_share), max(high, bootstrap.unseen_share)


def difference_interval(
    groups: pd.Series, domains: pd.Series, statistic: WeightedStatistic, resamples: int = RESAMPLES
) -> tuple[float, float] | None:
    """Return the 95% interval of the difference between two scores on the same groups.

    `statistic` computes the difference. Too few groups give None, as in `interval`.
    """
    if (bootstrap := _resample(groups, domains, statistic, resamples)) is None:
        return None
    if bootstrap.has_width:
        return bootstrap.low, bootstrap.high
    # Every group shows the same difference, but unseen groups may show any other.
    unseen = bootstrap.unseen_share
    return (1 - unseen) * bootstrap.low - unseen, (1 - unseen) * bootstrap.high + unseen


def _resample(
    groups: pd.Series,
    domains: pd.Series,
    statistic: WeightedStatistic,
    resamples: int,
    row_weights: np.ndarray | None = None,
) -> _Bootstrap | None:
    """Draw groups with replacement within each domain. Return None if there are too few."""
    group_of_row, group_names = pd.factorize(groups, sort=True)
    n_groups = len(group_names)
    # A group that spans domains is drawn as a whole, with the first of them.
    domain_of_group = domains.groupby(group_of_row).min()
    strata = [np.flatnonzero(domain_of_group == domain) for domain in sorted(set(domain_of_group))]
    if n_groups < _MIN_GROUPS or min(map(len, strata)) < 2:
        return None
    # RandomState, unlike Generator, gives the same stream in every numpy release.
    rng = np.random.RandomState(0)
    values = []
    for _ in range(resamples):
        drawn = np.concatenate([rng.choice(stratum, len(stratum)) for stratum in strata])
        values.append(statistic(np.bincount(drawn, minlength=n_groups)[group_of_row]))

    # Plain percentiles are too narrow with few or unequal groups; Student's t widens them.
    sizes = np.bincount(group_of_row, row_weights)
    effective_groups = sum(
        sizes[stratum].sum() ** 2 / np.square(sizes[stratum]).sum() for stratum in strata
    )
    degrees_of_freedom = max(effective_groups - len(strata), 1)
    t_quantile = stdtrit(degrees_of_freedom, _TAIL_PROBABILITY)
    tail = float(ndtr(t_quantile * np.sqrt(effective_groups / degrees_of_freedom)))
    # A resample without objects has no mAP, and so is NaN.
    low, high = np.nanquantile(values, [tail, 1 - tail])
    return _Bootstrap(float(low), float(high), float(np.nanvar(values)), float(effective_groups))
