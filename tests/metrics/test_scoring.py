"""Classification scores and their intervals agree with independent references."""

from itertools import product
from string import ascii_letters
from types import SimpleNamespace as Row

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

from foldproof.metrics.bootstrap import interval
from foldproof.metrics.classification import auroc, per_class_metrics
from foldproof.tasks import TASKS

TASK = TASKS["classification"](None)
CLASSES = ["a", "b", "c"]


def rows_for(actual, probabilities, domain, seed=0):
    """Return the scored rows of one fold, which tests `domain`."""
    ids = [f"{domain}{n}" for n in range(len(actual))]
    samples = {id_: Row(class_name=name) for id_, name in zip(ids, actual, strict=True)}
    subset = Row(samples=samples, training_classes=CLASSES, patients=dict.fromkeys(ids, ""))
    fitted = {"classes": CLASSES}
    rows = [
        TASK.score_unit(
            subset, Row(sample_id=id_), TASK.prediction_from_output(subset, None, output, fitted)
        )
        for id_, output in zip(ids, probabilities, strict=True)
    ]
    return pd.DataFrame(rows).assign(
        fold=domain, seed=seed, sample_id=ids, domain=domain, group=ids
    )


def random_predictions(seed, count):
    """Return the true classes, and the probabilities of a model that is better than chance."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(3, count, p=[0.6, 0.3, 0.1])
    # Whole numbers give tied scores, which AUROC must handle.
    scores = rng.integers(1, 6, (count, 3)) + 2 * np.eye(3)[truth]
    return np.array(CLASSES)[truth], scores / scores.sum(axis=1, keepdims=True)


def test_every_figure_agrees_with_scikit_learn():
    data = {"big": random_predictions(0, 300), "small": random_predictions(1, 50)}
    rows = pd.concat(
        [rows_for(*predictions, name) for name, predictions in data.items()], ignore_index=True
    )
    metrics = TASK.aggregate(rows).metrics
    accuracies = {}
    for name, (actual, probabilities) in data.items():
        predicted = np.array(CLASSES)[probabilities.argmax(axis=1)]
        accuracies[name] = reference.accuracy_score(actual, predicted)
        assert metrics["folds"][name] == pytest.approx(
            {
                "accuracy": accuracies[name],
                "balanced_accuracy": reference.balanced_accuracy_score(actual, predicted),
                "f1": reference.f1_score(actual, predicted, average="macro"),
                "auroc": reference.roc_auc_score(actual, probabilities, multi_class="ovr"),
                "samples": len(actual),
            }
        )
    assert metrics["headline"]["value"] == pytest.approx(np.mean(list(accuracies.values())))
    assert metrics["worst_domain"]["name"] == min(accuracies, key=accuracies.get)
    assert metrics["pooled"]["accuracy"] == reference.accuracy_score(rows.actual, rows.predicted)
    _, recall, f1, _ = reference.precision_recall_fscore_support(
        rows.actual, rows.predicted, average=None
    )
    assert metrics["classes"]["c"] == pytest.approx({"recall": recall[2], "f1": f1[2]})


def auroc_by_counting_pairs(is_positive, scores):
    """Return the share of (positive, negative) pairs in the right order. A tie counts half."""
    pairs = list(product(scores[is_positive], scores[~is_positive]))
    wins = sum(positive > negative for positive, negative in pairs)
    ties = sum(positive == negative for positive, negative in pairs)
    return (wins + ties / 2) / len(pairs)


def figures_by_counting_hits(actual, predicted, name):
    """Return the row that `per_class_metrics` should give for the class `name`."""
    hits = list(zip(actual, predicted, strict=True)).count((name, name))
    n_actual = actual.count(name)
    n_predicted = predicted.count(name)
    precision = hits / n_predicted if hits else 0
    recall = hits / n_actual if hits else 0
    return {
        "samples": n_actual,
        "predicted": n_predicted,
        "correct": hits,
        "precision": precision,
        "recall": recall,
        "f1": 2 * precision * recall / (precision + recall) if hits else 0,
    }


def test_auroc_agrees_with_counting_pairs():
    actual, probabilities = random_predictions(0, 120)
    areas = [
        auroc_by_counting_pairs(actual == name, scores)
        for name, scores in zip(CLASSES, probabilities.T, strict=True)
    ]
    table = pd.DataFrame(probabilities, columns=CLASSES)
    assert auroc(pd.Series(actual), table) == pytest.approx(np.mean(areas))
    # Class c has no scores, and no sample is of class d.
    other_classes = table.rename(columns={"c": "d"})
    assert auroc(pd.Series(actual), other_classes) == pytest.approx(np.mean(areas[:2]))


def test_auroc_is_undefined_without_negatives_or_without_scores():
    assert auroc(pd.Series(["a", "a"]), pd.DataFrame({"a": [0.2, 0.9], "b": [0.8, 0.1]})) is None
    assert auroc(pd.Series(["a", "b"]), pd.DataFrame(index=range(2))) is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("actual", "predicted"),
    [
        ("ccbbbaaaad", "cabbeaabca"),
        ("aaa", "aaa"),
        (ascii_letters, ascii_letters[:30] + ascii_letters[:22]),
        ("", ""),
    ],
    ids=["never predicted and never true", "one class", "a class for each sample", "no samples"],
)
def test_per_class_figures_agree_with_counting_hits(actual, predicted):
    table = per_class_metrics(pd.Series(list(actual)), pd.Series(list(predicted)))
    assert list(table.index) == sorted({*actual, *predicted})
    for name, row in table.iterrows():
        assert row.to_dict() == pytest.approx(figures_by_counting_hits(actual, predicted, name))


def test_the_truth_scores_exactly_one():
    metrics = TASK.aggregate(rows_for(CLASSES * 5, np.tile(np.eye(3), (5, 1)), "d")).metrics
    # Clopper and Pearson's limit for 15 right of 15.
    low = pytest.approx(0.025 ** (1 / 15))
    assert metrics["headline"] == {"metric": "accuracy", "value": 1, "ci_low": low, "ci_high": 1}
    assert list(metrics["pooled"].values()) == [1, 1, 1, 1, 15]


def test_seeds_give_a_mean_and_a_standard_error():
    runs = [rows_for(["a"] * 4, np.eye(3)[[0] * n + [1] * (4 - n)], "d", n) for n in (2, 4)]
    headline = TASK.aggregate(pd.concat(runs, ignore_index=True)).metrics["headline"]
    assert (headline["value"], headline["standard_error"]) == pytest.approx((0.75, 0.25))


def test_classes_absent_from_training_are_reported_apart():
    metrics = TASK.aggregate(rows_for(["a", "b", "c", "new"], np.eye(3)[[0, 1, 2, 0]], "d")).metrics
    assert metrics["headline"]["value"] == 1
    assert metrics["unseen_classes"] == {
        "names": "new",
        "samples": 1,
        "accuracy_including_them": 0.75,
    }


def interval_of_mean(values, groups, domains="d"):
    """Return the bootstrap interval of the mean of `values`."""
    table = pd.DataFrame({"group": groups, "domain": domains})
    return interval(table.group, table.domain, lambda weights: np.average(values, weights=weights))


def test_the_interval_matches_the_binomial_one():
    low, high = interval_of_mean(np.arange(400) < 300, range(400))
    margin = 1.96 * np.sqrt(0.75 * 0.25 / 400)
    assert (low, high) == pytest.approx((0.75 - margin, 0.75 + margin), abs=0.005)


def test_repeating_samples_within_their_groups_does_not_narrow_the_interval():
    values = np.arange(20) < 15
    assert interval_of_mean(values.repeat(50), np.arange(20).repeat(50)) == interval_of_mean(
        values, range(20)
    )


def test_too_few_groups_give_no_interval():
    assert interval_of_mean(np.arange(90) % 2, np.arange(90) % 9) is None
    assert interval_of_mean(np.arange(20) % 2, range(20), ["lone"] + ["d"] * 19) is None
