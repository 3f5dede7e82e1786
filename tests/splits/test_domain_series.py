"""The protocols whose folds form a series: `few-shot-domains` and `domain-incremental`."""

from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import foldproof
from foldproof.baselines.weights import load_weights
from helpers import canary, check_with, write


@pytest.fixture
def project(work):
    """Return a project on a table in which only column x<domain> shows a domain's classes."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"id": f"{domain}-{label}-{n}", "domain": domain, "class": label}
        | {
            f"x{column}": (column == domain) * (2 * label - 1) + rng.normal(0, 0.01)
            for column in "abc"
        }
        for domain in "abc"
        for label in (0, 1)
        for n in range(10)
    )
    work.write = lambda table: write(work.raw / "rows.csv", table.to_csv(index=False))
    work.write(table)
    work.dataset = {"sources": [{"layout": "table", "values": "x*"}]}
    work.table = table
    return work


def predictions_with_mistakes(benchmark, n_wrong):
    """Yield each fold's predictions, with `n_wrong(fold, domain)` mistakes in each domain."""
    for fold in benchmark.folds:
        seen = Counter()
        predictions = {}
        for id_ in fold.ids("test"):
            domain, label, _ = id_.split("-")
            seen[domain] += 1
            is_wrong = seen[domain] <= n_wrong(fold.name, domain)
            predictions[id_] = str(1 - int(label)) if is_wrong else label
        yield fold.predictions(predictions)


@pytest.mark.parametrize("validation", [0, 1])
def test_each_draw_has_k_labels_of_each_class_and_domain_and_no_others(project, validation):
    project.split = {
        "protocol": "few-shot-domains",
        "shots": 3,
        "draws": 2,
        "validation": validation,
    }
    project.baseline = {"model": "linear", "steps": 5}
    assert "the mean of 2 draws" in project.run()
    folds = project.folds()
    assert list(folds) == [f"{domain}-draw{n}" for domain in "abc" for n in (0, 1)]
    for name, fold in folds.items():
        cells = Counter(id_[:3] for id_ in fold["train"] + fold["val"])
        assert cells == {f"{d}-{c}": 3 for d in "abc" if d != name[0] for c in "01"}
        assert (len(fold["val"]), fold["domains"]["test"]) == (4 * validation, {name[0]: 20})
    assert folds["a-draw0"]["train"] != folds["a-draw1"]["train"]

    def add_a_shot(folds):
        folds["a-draw0"].train.append(folds["a-draw0"].withheld.popitem()[0])

    assert "shot-count" in check_with(project, add_a_shot) - check_with(project, lambda folds: None)


def test_draws_give_a_mean_and_a_spread(project):
    project.split = {"protocol": "few-shot-domains", "shots": 3, "draws": 3}
    project.run("check")
    benchmark = foldproof.load("set")
    predictions = predictions_with_mistakes(benchmark, lambda fold, _: 2 * int(fold[-1]))
    headline = benchmark.score(predictions)["headline"]
    figures = [headline[name] for name in ("value", "draw_deviation", "draw_low", "draw_high")]
    assert figures == [0.9, 0.1, 0.8, 1]
    project.split |= {"version": "v2", "shots": 11}
    assert "10 of 0 in b" in project.run("split", status=2)


def test_forgetting_is_the_best_earlier_score_less_the_last(project):
    project.split = {"protocol": "domain-incremental", "order": ["c", "a", "b"], "test": 0.5}
    project.run("check")
    benchmark = foldproof.load("set")
    assert [(f.name, f.after, f.domains()) for f in benchmark.folds] == [
        ("step1-c", None, ["c"]),
        ("step2-a", "step1-c", ["a"]),
        ("step3-b", "step2-a", ["b"]),
    ]
    mistakes = {
        "1": {"c": 1, "a": 0, "b": 5},
        "2": {"c": 0, "a": 1, "b": 4},
        "3": {"c": 4, "a": 3, "b": 2},
    }
    metrics = benchmark.score(
        predictions_with_mistakes(benchmark, lambda fold, d: mistakes[fold[4]][d]), "mine"
    )
    steps = [
        [step[name] for name in ("seen", "unseen", "forgetting")]
        for step in metrics["steps"].values()
    ]
    assert steps == [[0.9, 0.75, None], [0.95, 0.6, -0.1], [0.7, None, 0.3]]
    assert (metrics["headline"]["value"], metrics["headline"]["forgetting"]) == (0.7, 0.3)
    chart = ElementTree.parse(project.root / "metrics/set/results/mine/plots/steps.svg")
    assert len(chart.findall(".//{*}circle")) == 3
    benchmark.score(predictions_with_mistakes(benchmark, lambda *_: 0), "best")
    assert "+0.3000" in project.command("compare", "set", "--results", "mine", "best")

    def train_on_a_later_domain(folds):
        folds["step1-c"].train.append(id_ := folds["step3-b"].train[0])
        del folds["step1-c"].withheld[id_]

    assert check_with(project, train_on_a_later_domain) == {"step-out-of-order"}


def test_each_step_goes_on_from_the_last_and_knows_nothing_of_later_ones(project):
    project.split = {"protocol": "domain-incremental"}
    project.baseline = {"model": "linear", "steps": 20}
    project.run()
    first, last = (
        load_weights(project.root / f"data/models/set/{n}/seed0.safetensors")
        for n in ("step1-a", "step3-c")
    )
    assert first[0]["0.std"].equal(last[0]["0.std"]) and set(first[1].seen) < set(last[1].seen)
    before = project.folds()["step3-c"]["train_fingerprint"]

    def spoil(ids):
        later = project.table.domain != "a" if len(ids) > 3 else False
        project.table.loc[project.table.id.isin(ids) | later, "xa"] += 1
        project.write(project.table)

    canary(project, spoil)
    assert project.folds()["step3-c"]["train_fingerprint"] != before


@pytest.mark.parametrize(
    "protocol", ["leave-domains-out", "few-shot-domains", "domain-incremental"]
)
def test_two_domains_measure_one_way_transfer(project, protocol):
    project.split = {"protocol": protocol, "version": "draft"}
    project.run()
    assert "transfer" not in project.metrics["split"]
    project.write(project.table.query("domain != 'c'"))
    project.run()
    benchmark = foldproof.load("set")
    assert (
        "one-way transfer"
        in benchmark.score(predictions_with_mistakes(benchmark, lambda *_: 0))["split"]["transfer"]
    )
