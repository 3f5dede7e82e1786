"""A table of predictions is scored rightly, or refused with the cause."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax, softmax
from sklearn.metrics import roc_auc_score

import foldproof
from helpers import draw, grid

CLASSES = ["cat", "dog", "owl"]


@pytest.fixture
def pets(work):
    draw(work.raw, *grid("a", CLASSES, range(20)))
    work.split = {"protocol": "holdout", "test": 0.4}
    work.run("check")
    return foldproof.load("set")


@pytest.fixture
def table(pets):
    """The ground truth of the test part, in a column called `label`."""
    ids = pets.folds[0].ids("test")
    return pd.DataFrame({"sample_id": ids, "label": [id_.split("/")[1] for id_ in ids]})


def accuracy(benchmark, predictions, **options):
    return benchmark.score(predictions, **options)["headline"]["value"]


def test_where_two_columns_could_be_the_prediction_the_user_is_asked(work, pets, table):
    # The truth, with one label that the user has corrected.
    corrected = table.assign(label=["dog", *table.label[1:]])
    one_hot = pd.get_dummies(table.label, dtype=int).assign(sample_id=table.sample_id)
    scores = {f"score_{name}": float(name == "cat") for name in CLASSES}
    for ambiguous in (
        table.assign(output="cat"),
        table.assign(antwort=0),
        corrected.assign(logit_0=2.0, logit_1=0.5, logit_2=-1.0),
        corrected.assign(output=[None, *["cat"] * 23]),
        corrected.rename(columns={"label": "real"}).assign(probability=0.3),
        pd.get_dummies(corrected.label, dtype=int).assign(sample_id=table.sample_id, **scores),
        table.assign(probability=0.3),
        table.assign(label="dog", second_model="cat"),
        table.rename(columns={"label": "y_true"}),
        one_hot.assign(top1="cat"),
        one_hot.assign(**scores),
        table.assign(cat=0.1, dog=0.7, owl=0.2, predicted="cat"),
    ):
        with pytest.raises(foldproof.InputError, match="--column"):
            pets.score(ambiguous)
    third = pytest.approx(1 / 3, abs=1e-6)
    assert accuracy(pets, table.assign(output="cat"), column="Output") == third
    assert accuracy(pets, one_hot.assign(**scores), column="score_{class}") == third
    assert accuracy(pets, table.rename(columns={"label": "truth"}).assign(output="cat")) == third
    path = work.root / "p.csv"
    by_id = corrected.assign(z0=2.0, z1=0.5, z2=-1.0)
    assert accuracy(pets, by_id, column="z{class}") == third
    table.assign(output="cat").to_csv(path)
    assert "0.3333" in work.command("score", "set", path, "--column", "output")
    assert "Did you mean" in work.command("score", "set", path, "--column", "outpt", status=2)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"cat": np.nan, "dog": 0.1, "owl": 0.9}, "none for cat"),
        ({"cat": 0.6, "dog": 0.4}, "none for owl"),
        ({"predicted_id": 0.93}, "whole number"),
        ({"predicted": "cat", "seed": 0.5}, "whole number"),
        ({"predicted": None}, "found ''"),
    ],
)
def test_gaps_and_fractions_are_refused(pets, table, columns, cause):
    with pytest.raises(foldproof.InputError, match=cause):
        pets.score(table[["sample_id"]].assign(**columns))


def test_ids_that_pandas_made_floats_are_read(pets, table):
    ids = table.label.map(CLASSES.index).astype(float)
    assert accuracy(pets, table[["sample_id"]].assign(prediction=ids)) == 1


def test_logits_give_the_auroc_of_their_probabilities(pets, table):
    rng = np.random.default_rng(0)
    target = table.label.map(CLASSES.index)
    logits = np.eye(3)[target] + rng.normal(size=(24, 3)) + rng.normal(0, 6, (24, 1))
    expected = roc_auc_score(target, softmax(logits, axis=1), multi_class="ovr")
    for scores in (logits, logits + 99, log_softmax(logits, axis=1), 100 * softmax(logits, axis=1)):
        result = pets.score(dict(zip(table.sample_id, scores, strict=True)))
        assert result["pooled"]["auroc"] == pytest.approx(expected, abs=1e-6)


def test_no_interval_claims_certainty(pets, table):
    perfect = pets.score(table)["headline"]
    assert (perfect["ci_low"], perfect["ci_high"]) == (pytest.approx(0.8575, abs=1e-4), 1)
    wrong = pets.score(table.assign(label=np.roll(table.label, 8)))["headline"]
    assert (wrong["ci_low"], wrong["ci_high"]) == (0, pytest.approx(0.1425, abs=1e-4))
    table.loc[0, "label"] = "dog"
    nearly_perfect = pets.score(table)["headline"]
    assert nearly_perfect["ci_low"] < 0.8 and nearly_perfect["ci_high"] < 1
