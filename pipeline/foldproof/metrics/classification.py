"""Metrics of single-label classification."""

import numpy as np
import pandas as pd


def per_class(actual: pd.Series, predicted: pd.Series) -> pd.DataFrame:
    """A row for each class that occurs or is predicted. A ratio of nothing to nothing is 0."""
    counts = {
        "samples": actual.value_counts(),
        "predicted": predicted.value_counts(),
        "correct": actual[actual == predicted].value_counts(),
    }
    table = pd.DataFrame(counts).fillna(0).astype(int).sort_index()
    return table.assign(
        precision=table.correct / table.predicted.clip(lower=1),
        recall=table.correct / table.samples.clip(lower=1),
        f1=2 * table.correct / (table.samples + table.predicted),
    )


def auroc(actual: pd.Series, probabilities: pd.DataFrame) -> float | None:
    """One class against the rest, averaged over the classes that occur. None with only one."""
    areas = []
    for name in sorted(set(actual) & set(probabilities.columns)):
        positive = (actual == name).to_numpy()
        positives, negatives = int(positive.sum()), int((~positive).sum())
        if negatives:
            rank_sum = probabilities[name].rank().to_numpy()[positive].sum()
            areas.append((rank_sum - positives * (positives + 1) / 2) / (positives * negatives))
    return float(np.mean(areas)) if areas else None
