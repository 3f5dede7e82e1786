"""Metrics of single-label classification, computed by scikit-learn."""

import numpy as np
import pandas as pd
lazy from sklearn.metrics import precision_recall_fscore_support, roc_auc_score


def per_class_metrics(actual: pd.Series, predicted: pd.Series) -> pd.DataFrame:
    """Return counts, precision, recall and F1 for each class that occurs or is predicted.

    The rows are sorted by class, and a ratio of 0 / 0 is 0.
    """
    counts = {
        "samples": actual.value_counts(),
        "predicted": predicted.value_counts(),
        "correct": actual[actual == predicted].value_counts(),
    }
    table = pd.DataFrame(counts).fillna(0).astype(int).sort_index()
    if table.empty:  # scikit-learn refuses empty input
        return table.assign(precision=0.0, recall=0.0, f1=0.0)
    # scikit-learn is much faster on class numbers than on names.
    y_true = table.index.get_indexer(actual)
    y_pred = table.index.get_indexer(predicted)
    precision, recall, f1, _ = precision_recall_fscore_support(
        y_true, y_pred, average=None, zero_division=0
    )
    return table.assign(precision=precision, recall=recall, f1=f1)


def auroc(actual: pd.Series, probabilities: pd.DataFrame) -> float | None:
    """Return the mean one-vs-rest AUROC of the classes that occur and have a column of scores.

    A class needs negatives too. Return None if no class qualifies.
    """
    areas = []
    for class_name in sorted(set(actual) & set(probabilities.columns)):
        is_positive = (actual == class_name).to_numpy()
        if not is_positive.all():
            areas.append(roc_auc_score(is_positive, probabilities[class_name].to_numpy()))
    return float(np.mean(areas)) if areas else None
