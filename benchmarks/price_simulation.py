"""Measure how often the intervals of `audit --predictions` hold a planted inflation.

    python benchmarks/price_simulation.py [TRIALS]

Each trial draws a test part of groups of 1 to 4 samples. A group has one class and one difficulty,
and is leaked as a whole. The leak turns a fixed share of the leaked samples' mistakes into hits.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldproof.audit.price.inflation import (
    Estimate,
    estimate_adjusted_inflation,
    estimate_inflation,
    estimate_score,
)
from foldproof.tasks.base import NoScoringSettings
from foldproof.tasks.classification.task import Classification

RESAMPLES = 500
# The sum of a beta distribution's parameters. It gives a group's samples a correlation of 0.2.
_CONCENTRATION = 4


class Scenario(NamedTuple):
    """The process that a test part is drawn from. Each tuple has a value for each class."""

    n_groups: int
    class_shares: tuple[float, ...]
    accuracies: tuple[float, ...]
    leak_rates: tuple[float, ...]
    mistakes_mended: float

    @property
    def true_adjusted_inflation(self) -> float:
        mistakes = 1 - np.array(self.accuracies)
        return self.mistakes_mended * np.multiply(self.class_shares, self.leak_rates) @ mistakes

    @property
    def true_inflation(self) -> float:
        """Return the effect of the leak, plus that of the clean samples' different class mix."""
        clean_shares = np.multiply(self.class_shares, 1 - np.array(self.leak_rates))
        without_leak = np.average(self.accuracies, weights=self.class_shares)
        on_clean = np.average(self.accuracies, weights=clean_shares)
        return self.true_adjusted_inflation + without_leak - on_clean

    def draw(self, rng: np.random.Generator) -> pd.DataFrame:
        """Return the rows that the classification task would give."""
        classes = rng.choice(len(self.class_shares), self.n_groups, p=self.class_shares)
        is_leaked = rng.random(self.n_groups) < np.take(self.leak_rates, classes)
        mean = np.take(self.accuracies, classes)
        accuracy = rng.beta(_CONCENTRATION * mean, _CONCENTRATION * (1 - mean))
        accuracy += is_leaked * self.mistakes_mended * (1 - accuracy)
        groups = np.repeat(np.arange(self.n_groups), rng.integers(1, 5, self.n_groups))
        return pd.DataFrame(
            {
                "sample_id": range(len(groups)),
                "group": groups,
                "domain": "",
                "actual": classes[groups],
                "is_leaked": is_leaked[groups],
                "correct": (rng.random(len(groups)) < accuracy[groups]).astype(int),
            }
        )


SCENARIOS = {
    "a leak that helps": Scenario(200, (0.5, 0.5), (0.7, 0.7), (0.3, 0.3), 0.7),
    "the same, 40 groups": Scenario(40, (0.5, 0.5), (0.7, 0.7), (0.3, 0.3), 0.7),
    "class mix alone": Scenario(200, (0.5, 0.5), (0.9, 0.5), (0.6, 0.1), 0),
    "both, and a rare class": Scenario(
        200, (0.7, 0.25, 0.05), (0.9, 0.6, 0.4), (0.2, 0.5, 0.7), 0.7
    ),
    "few leaked, no effect": Scenario(200, (0.5, 0.5), (0.93, 0.93), (0.06, 0.06), 0),
}


def estimate(rows: pd.DataFrame, resamples: int) -> tuple[Estimate, Estimate]:
    """Return the inflation, and the inflation adjusted for class."""
    task = Classification(NoScoringSettings())
    leaked = estimate_score(task, rows[rows.is_leaked], resamples)
    clean = estimate_score(task, rows[~rows.is_leaked], resamples)
    matched = rows[rows.actual.isin(rows.actual[~rows.is_leaked])]
    return (
        estimate_inflation(task, rows, leaked, clean, resamples),
        estimate_adjusted_inflation(task, matched, matched.actual.to_numpy(), resamples),
    )


def simulate(scenario: Scenario, trials: int, resamples: int = RESAMPLES) -> pd.DataFrame:
    """Return both figures' true value, mean estimate, mean width and coverage."""
    rng = np.random.default_rng(0)
    plain, adjusted = zip(
        *(estimate(scenario.draw(rng), resamples) for _ in range(trials)), strict=True
    )
    return pd.DataFrame(
        {
            "inflation": _summarise(pd.DataFrame(plain), scenario.true_inflation),
            "adjusted": _summarise(pd.DataFrame(adjusted), scenario.true_adjusted_inflation),
        }
    ).T


def _summarise(estimates: pd.DataFrame, truth: float) -> dict[str, float]:
    return {
        "truth": truth,
        "estimate": estimates.value.mean(),
        "width": (estimates.ci_high - estimates.ci_low).mean(),
        "coverage": ((estimates.ci_low <= truth) & (truth <= estimates.ci_high)).mean(),
    }


if __name__ == "__main__":
    n_trials = int(sys.argv[1]) if sys.argv[1:] else 300
    for name, scenario in SCENARIOS.items():
        print(name, simulate(scenario, n_trials).round(4), sep="\n", flush=True)
