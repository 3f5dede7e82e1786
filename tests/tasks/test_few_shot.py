"""Class folds: what is drawn, what the checker catches, and how episodes are scored."""

import copy
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn import metrics as reference

import foldproof
from foldproof.metrics.few_shot import mean_iou
from foldproof.project.benchmark import Benchmark
from foldproof.project.paths import Project
from foldproof.splits.checks.leaks import check_folds
from foldproof.utils.csv_files import read_csv
from helpers import COLOURS, draw, draw_classes, grid, patches, save, snapshot, write

PROTOTYPE = {"model": "prototype", "backbone": "tiny", "size": 48}
DECODER = {
    "model": "decoder",
    "backbone": "tiny",
    "size": 48,
    "steps": 30,
    "episodes": 60,
    "learning_rate": 0.01,
}


@pytest.fixture
def few(work):
    draw_classes(work.raw)
    work.use_episodes()
    return work


def shown(work, id_):
    return {
        list(COLOURS)[n - 1]
        for n in np.unique(Image.open(work.raw / f"masks/{id_}.png"))
        if 0 < n < 255
    }


def test_episodes_keep_every_promise(few):
    write(
        few.curated / "groups.csv",
        "id,video\n" + "".join(f"{n},{n % 6}-{n // 12}\n" for n in range(120)),
    )
    image, ids = patches("speck", [1])
    ids[ids != 255], ids[5, 5] = 0, 1
    save(few.raw, {"images/speck.png": image, "masks/speck.png": Image.fromarray(ids)})
    few.split["episodes"] = 300
    assert "tests red, lime, blue" in few.run("check")
    benchmark, groups = foldproof.load("set"), few.table().group
    for fold, novel in zip(
        benchmark.folds, (set(list(COLOURS)[:3]), set(list(COLOURS)[3:])), strict=True
    ):
        assert not any(shown(few, id_) & novel for id_ in fold.ids("train") + fold.ids("val"))
        for part in ("val", "test"):
            table, inside = fold.episodes(part), set(fold.ids(part))
            assert (set(table.classes.explode()) <= novel) == (part == "test")
            for [name], query, supports in table[["classes", "query", "supports"]].to_numpy():
                assert {query, *supports} <= inside and "speck" not in supports
                assert groups[[query, *supports]].is_unique
                assert all(name in shown(few, id_) for id_ in (query, supports[-1]))
        one, three = (rows.reset_index() for _, rows in table.groupby("shots"))
        assert one["query"].equals(three["query"]) and set(three.supports.map(len)) == {3}
        assert set(Counter(one.classes.explode()).values()) == {200}
        first, second = (rows["query"].tolist() for _, rows in one.groupby("episode_seed"))
        assert first != second
    assert "speck" in set(benchmark.folds[0].episodes()["query"])


@pytest.mark.parametrize(("choice", "becomes"), [("background", 0), ("ignore", 255)])
def test_no_test_class_pixel_is_a_training_label(few, choice, becomes):
    few.split |= {"test": 0.4, "novel_pixels": choice}
    few.baseline = PROTOTYPE | {"size": 96}
    few.run("cache")
    targets = np.load(few.root / "data/caches/set/fold0/train-targets.npz")["arr_0"]
    ids = few.folds()["fold0"]["train"]
    raw = np.array(
        [Image.open(few.raw / f"masks/{id_}.png").resize((96, 96), Image.NEAREST) for id_ in ids]
    )
    novel = np.isin(raw, [1, 2, 3])
    assert novel.any() and np.mean(targets[novel] == becomes) > 0.99
    assert set(np.unique(targets)) == {0, 1, 2, 3, 255} and np.mean(targets[raw == 4] == 1) > 0.99
    episodes = foldproof.load("set").folds[0].dataset("train", length=20, size=48)
    assert {item["class_id"] for item in episodes} == {4, 5, 6}


def test_a_scarce_class_is_an_error_or_a_stated_omission(few):
    rare = [n for n in range(120) if "red" in shown(few, n)][3:]
    write(few.curated / "exclusions.csv", "id\n" + "\n".join(map(str, rare)))
    assert "red has 3 of the 4 images that it needs [scarce-class]" in few.run("split", status=2)
    few.split["scarce_classes"] = "omit"
    few.run()
    assert few.metrics["split"]["episodes"]["omitted_classes"] == "red"
    assert "omitted-class" in few.findings and len(foldproof.load("set").folds[0].episodes()) == 120


def test_queries_may_lack_the_class(few):
    few.split |= {"absent_queries": 0.5, "episodes": 100}
    few.baseline = PROTOTYPE
    few.run()
    rows = read_csv(few.root / "metrics/set/scores.csv")
    assert 0.4 < ((rows.tp == "0") & (rows.fn == "0")).mean() < 0.6


def line_with(plan, change):
    numbers = plan.drawn["test"][0][0].split()
    change(numbers)
    plan.drawn["test"][0][0] = " ".join(map(str, numbers))


FAULTS = {
    "episode-shares-group": lambda fold: line_with(fold.episodes, lambda n: n.__setitem__(2, n[1])),
    "repeated-support": lambda fold: line_with(fold.episodes, lambda n: n.__setitem__(3, n[2])),
    "unfit-support": lambda fold: fold.episodes.floors["support"].update(share=0.9),
    "unusable-sample": lambda fold: line_with(fold.episodes, list.pop),
    "test-class-in-training": lambda fold: fold.train.append(fold.test.pop()),
}


def test_the_checker_knows_the_leaks_of_episodes(few):
    few.run("check")
    benchmark = Benchmark(Project(few.root), "set")
    sound = benchmark.split.folds["fold0"]
    assert check_folds(benchmark.manifest, {"f": sound}) == []
    selects_on_a_test_class = lambda fold: fold.episodes.classes["val"].append("red")  # noqa: E731
    for code, plant in [*FAULTS.items(), ("test-class-in-training", selects_on_a_test_class)]:
        plant(fold := copy.deepcopy(sound))
        assert code in {each.code for each in check_folds(benchmark.manifest, {"f": fold})}


def test_scores_agree_with_scikit_learn_and_sum_before_they_divide(few):
    few.run("check")
    benchmark, random, pixels = foldproof.load("set"), np.random.default_rng(0), []

    def answers(fold):
        for row in fold.episodes().itertuples():
            ids = np.asarray(Image.open(few.raw / f"masks/{row.query}.png"))
            truth = ids == list(COLOURS).index(row.classes[0]) + 1
            answer = truth ^ (random.random(ids.shape) < 0.4 * random.random() ** 3)
            key = (row.shots, row.episode_seed, fold.name, row.classes[0])
            pixels.append((*key, truth[ids != 255], answer[ids != 255]))
            yield row.episode_id, answer

    metrics = benchmark.score(fold.predictions(answers(fold)) for fold in benchmark.folds)
    table = pd.DataFrame(pixels, columns=["shots", "seed", "fold", "name", "truth", "answer"])

    def jaccard(by, **options):
        def score(rows):
            return reference.jaccard_score(np.hstack(rows.truth), np.hstack(rows.answer), **options)

        return table.groupby(by).apply(score).groupby(["shots", "seed"]).mean()

    miou = jaccard(["shots", "seed", "fold", "name"])
    fb_iou = jaccard(["shots", "seed", "fold"], average="macro")
    assert metrics["headline"]["value"] == pytest.approx(miou[1].mean(), abs=1e-6)
    for shots in (1, 3):
        found = metrics["shots"][str(shots)]
        expected = (miou[shots].mean(), fb_iou[shots].mean(), miou[shots].std())
        assert (found["miou"], found["fb_iou"], found["episode_seed_deviation"]) == pytest.approx(
            expected, abs=1e-6
        )
    assert metrics["classes"]["red"]["episodes"] == 20


def test_an_empty_union_does_not_poison_the_mean():
    rows = pd.DataFrame(
        {"fold": "f", "class_name": ["a", "b"], "tp": [1, 0], "fp": [1, 0], "fn": 0}
    )
    assert mean_iou(rows)(np.ones(2)) == 0.5


@pytest.mark.parametrize("baseline", [PROTOTYPE, DECODER])
def test_baselines_find_unseen_classes_and_repeat_to_the_bit(few, baseline):
    few.baseline, few.scoring = baseline, {"threshold": "tuned"}
    assert "scores exactly 1" in few.run()
    assert few.metrics["headline"]["value"] > 0.4
    first = snapshot(few.root / "metrics")
    few.run(first="evaluate")
    assert snapshot(few.root / "metrics") == first


def test_each_scoring_choice_moves_the_score_and_the_fingerprint(few):
    few.baseline, seen = PROTOTYPE, []
    few.run("train")
    for few.scoring in ({}, {"void": "background"}, {"resolution": 64}):
        few.run(first="evaluate")
        seen.append((few.metrics["headline"]["value"], few.metrics["scoring"]["fingerprint"]))
    assert all(len(set(each)) == 3 for each in zip(*seen, strict=True))


def test_canary_test_images_cannot_reach_the_decoder(few):
    def from_nothing():
        for folder in (".foldproof", "data/splits", "metrics"):
            shutil.rmtree(few.root / folder, ignore_errors=True)
        few.run("train")
        return snapshot(few.root / "data/caches/set/fold0", few.root / "data/models/set/fold0")

    few.baseline = DECODER | {"steps": 3}
    before, fold = from_nothing(), few.folds()["fold0"]
    save(few.raw, {f"images/{id_}.png": patches(f"other {id_}", [])[0] for id_ in fold["test"]})
    assert from_nothing() == before
    save(few.raw, {f"images/{fold['train'][0]}.png": patches("other", [])[0]})
    assert from_nothing() != before


def test_a_query_never_holds_two_of_its_episodes_classes(few):
    few.task, few.baseline = "few-shot-classification", PROTOTYPE
    few.split |= {"ways": 2, "episodes": 100}
    few.run()
    table = foldproof.load("set").folds[0].episodes()
    assert all(len(shown(few, row.query) & set(row.classes)) == 1 for row in table.itertuples())
    assert any(len(shown(few, query)) == 2 for query in set(table["query"]))
    places = [row.classes[0] in shown(few, row.query) for row in table.itertuples()]
    assert 0.35 < np.mean(places) < 0.65

    benchmark = Benchmark(Project(few.root), "set")
    fold = benchmark.split.folds["fold0"]
    both = next(at for at, id_ in enumerate(fold.test) if shown(few, id_) == {"red", "lime"})
    line_with(fold.episodes, lambda numbers: numbers.__setitem__(slice(3), [0, 1, both]))
    assert "ambiguous-query" in {each.code for each in check_folds(benchmark.manifest, {"f": fold})}


def test_five_way_classification_of_class_folders(work):
    draw(
        work.raw,
        *grid("a", [f"{n}-{kind}" for n in range(5) for kind in ("cat", "dog")], range(12)),
    )
    work.task, work.baseline = "few-shot-classification", PROTOTYPE
    work.split = {
        "protocol": "class-folds",
        "folds": 2,
        "ways": 5,
        "episodes": 50,
        "episode_seeds": 1,
    }
    work.run()
    rows = read_csv(work.root / "metrics/set/scores.csv").query("shots == '5'")
    folds = [fold for _, fold in rows.groupby("fold")]
    found = work.metrics["shots"]["5"]
    f1 = np.mean([reference.f1_score(f.actual, f.predicted, average="macro") for f in folds])
    assert (found["accuracy"], found["f1"]) == pytest.approx(
        ((rows.correct == "1").mean(), f1), abs=1e-6
    )
    assert found["accuracy"] > 0.3
    counts = read_csv(work.root / "metrics/set/tables/classes.csv").query(
        "shots == '5' and fold == 'fold0'"
    )
    expected = reference.multilabel_confusion_matrix(folds[0].actual, folds[0].predicted)
    assert (
        counts[["tn", "fp", "fn", "tp"]].astype(int).to_numpy().tolist()
        == expected.reshape(5, 4).tolist()
    )


def test_task_and_protocol_must_suit_each_other(few):
    few.task = "segmentation"
    assert "to go together" in few.run("split", status=2)
    few.task = "few-shot-classification"
    assert "expected `split.ways` to be 2 or more" in few.run("split", status=2)


def test_kept_weights_are_refused_on_their_base_classes(few):
    few.baseline, few.split["test"] = PROTOTYPE, 0.4
    few.run("train")
    shutil.copytree(few.root / "data/models/set", few.root / "kept")
    few.split |= {"version": "v2", "folds": {"fold0": ["cyan"]}}
    few.baseline = PROTOTYPE | {"weights": "kept"}
    assert "cyan among their base classes" in few.run(status=1)


def test_a_test_class_that_no_episode_reaches_fails_the_check(few):
    few.split["episodes"], few.split["episode_seeds"] = 2, 1
    assert "[class-without-episodes]" in few.run("check", status=1)


def test_a_new_class_may_move_others_between_folds(work):
    draw(work.raw, *grid("a", "cdefghij"))
    work.task = "few-shot-classification"
    work.split = {"protocol": "class-folds", "folds": 2, "ways": 2, "episodes": 20, "shots": 1}
    work.run("check")
    draw(work.raw, *grid("a", "k"))
    work.split["version"] = "v2"
    assert "tests c, d, e, f, g" in work.run("check")
