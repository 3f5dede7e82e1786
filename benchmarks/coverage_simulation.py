"""How often a 95% interval holds the true value.

    python coverage_simulation.py

For a paired difference, two models are scored on videos of 6 to 26 frames. The second is better by
0.05 on average, but by a skewed amount that differs from video to video.

For an accuracy near 0 or 1, samples are independent, or lie in videos where the errors cluster.
"""

import numpy as np
import pandas as pd

from foldproof.metrics.bootstrap import RESAMPLES, difference_interval, interval

TRUE_DIFFERENCE = 0.05


def coverage(groups: int, trials: int, resamples: int = RESAMPLES, by_group: bool = True) -> float:
    chance, hits = np.random.default_rng(0), 0
    for _ in range(trials):
        video = np.repeat(np.arange(groups), chance.integers(6, 27, groups))
        gains = chance.gamma(4, 0.05, groups)[video] - 0.2 + TRUE_DIFFERENCE
        gains += chance.normal(0, 0.1, len(video))
        units = pd.Series(video if by_group else np.arange(len(video)))
        low, high = difference_interval(
            units, units * 0, lambda n, gains=gains: gains @ n / n.sum(), resamples
        )
        hits += low <= TRUE_DIFFERENCE <= high
    return hits / trials


def accuracy_coverage(
    accuracy: float, groups: int, clustered: bool, trials: int, resamples: int = RESAMPLES
) -> float:
    rng, hits = np.random.default_rng(0), 0
    for _ in range(trials):
        video = np.repeat(np.arange(groups), rng.integers(6, 27, groups) if clustered else 1)
        # These parameters give the frames of one video a correlation of a third.
        own_accuracy = rng.beta(2 * accuracy, 2 * (1 - accuracy), groups)
        correct = (rng.random(len(video)) < own_accuracy[video]).astype(float)
        units = pd.Series(video)
        low, high = interval(units, units * 0, lambda n, x=correct: x @ n / n.sum(), resamples)
        hits += low <= accuracy <= high
    return hits / trials


if __name__ == "__main__":
    for count in (10, 29, 100):
        print(f"{count} videos: {coverage(count, 500):.3f}")
    print(f"29 videos, resampling frames: {coverage(29, 100, by_group=False):.3f}")
    accuracies = (0.01, 0.05, 0.5, 0.8, 0.9, 0.95, 0.99)
    print("accuracy", *accuracies, sep="\t")
    for count, clustered in ((24, False), (200, False), (29, True), (100, True)):
        found = (accuracy_coverage(each, count, clustered, 500) for each in accuracies)
        print(
            f"{count} {'videos' if clustered else 'samples'}",
            *(f"{x:.3f}" for x in found),
            sep="\t",
        )
