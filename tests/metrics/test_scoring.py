from types import SimpleNamespace as Row

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

from foldproof.metrics.bootstrap import interval
from foldproof.tasks import TASKS

TASK, CLASSES = TASKS["classification"](None), ["a", "b", "c"]


def rows_for(actual, probabilities, domain, seed=0):
    ids = [f"{domain}{n}" for n in range(len(actual))]
    samples = {id_: Row(class_name=name) for id_, name in zip(ids, actual, strict=True)}
    subset = Row(samples=samples, training_classes=CLASSES, patients=dict.fromkeys(ids, ""))
    known = {"classes": CLASSES}
    rows = [
        TASK.row(subset, Row(sample_id=id_), TASK.answer(subset, None, output, known))
        for id_, output in zip(ids, probabilities, strict=True)
    ]
    return pd.DataFrame(rows).assign(
        fold=domain, seed=seed, sample_id=ids, domain=domain, group=ids
    )


def guesses(seed, count):
    random = np.random.default_rng(seed)
    truth = random.choice(3, count, p=[0.6, 0.3, 0.1])
    # Whole numbers give tied scores, which AUROC must handle.
    scores = random.integers(1, 6, (count, 3)) + 2 * np.eye(3)[truth]
    return np.array(CLASSES)[truth], scores / scores.sum(axis=1, keepdims=True)


def test_every_figure_agrees_with_scikit_learn():
    data = {"big": guesses(0, 300), "small": guesses(1, 50)}
    rows = pd.concat([rows_for(*each, name) for name, each in data.items()], ignore_index=True)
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


def limits(values, groups, domains="d"):
    table = pd.DataFrame({"group": groups, "domain": domains})
    return interval(table.group, table.domain, lambda n: np.average(values, weights=n))


def test_the_interval_matches_the_binomial_one():
    low, high = limits(np.arange(400) < 300, range(400))
    margin = 1.96 * np.sqrt(0.75 * 0.25 / 400)
    assert (low, high) == pytest.approx((0.75 - margin, 0.75 + margin), abs=0.005)


def test_repeating_samples_within_their_groups_does_not_narrow_the_interval():
    values = np.arange(20) < 15
    assert limits(values.repeat(50), np.arange(20).repeat(50)) == limits(values, range(20))


def test_too_few_groups_give_no_interval():
    assert limits(np.arange(90) % 2, np.arange(90) % 9) is None
    assert limits(np.arange(20) % 2, range(20), ["lone"] + ["d"] * 19) is None
