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
def project(work):
    """A few-shot segmentation project, whose classes are named after their colours."""
    draw_classes(work.raw)
    work.use_episodes()
    return work


def classes_in(work, id_):
    """Return the classes that a sample's raw mask shows."""
    class_ids = np.unique(Image.open(work.raw / f"masks/{id_}.png"))
    return {list(COLOURS)[class_id - 1] for class_id in class_ids if 0 < class_id < 255}


def test_episodes_keep_every_promise(project):
    write(
        project.curated / "groups.csv",
        "id,video\n" + "".join(f"{n},{n % 6}-{n // 12}\n" for n in range(120)),
    )
    image, ids = patches("speck", [1])
    # An object of one pixel may be a query, but is too small to be a support.
    ids[ids != 255] = 0
    ids[5, 5] = 1
    save(project.raw, {"images/speck.png": image, "masks/speck.png": Image.fromarray(ids)})
    project.split["episodes"] = 300
    assert "tests red, lime, blue" in project.run("check")
    benchmark = foldproof.load("set")
    groups = project.table().group
    for fold, novel in zip(
        benchmark.folds, (set(list(COLOURS)[:3]), set(list(COLOURS)[3:])), strict=True
    ):
        assert not any(
            classes_in(project, id_) & novel for id_ in fold.ids("train") + fold.ids("val")
        )
        for part in ("val", "test"):
            table = fold.episodes(part)
            part_ids = set(fold.ids(part))
            assert (set(table.classes.explode()) <= novel) == (part == "test")
            for [name], query, supports in table[["classes", "query", "supports"]].to_numpy():
                assert {query, *supports} <= part_ids and "speck" not in supports
                assert groups[[query, *supports]].is_unique
                assert all(name in classes_in(project, id_) for id_ in (query, supports[-1]))
        one_shot, three_shot = (rows.reset_index() for _, rows in table.groupby("shots"))
        assert one_shot["query"].equals(three_shot["query"]) and set(
            three_shot.supports.map(len)
        ) == {3}
        assert set(Counter(one_shot.classes.explode()).values()) == {200}
        first, second = (rows["query"].tolist() for _, rows in one_shot.groupby("episode_seed"))
        assert first != second
    assert "speck" in set(benchmark.folds[0].episodes()["query"])


@pytest.mark.parametrize(("choice", "becomes"), [("background", 0), ("ignore", 255)])
def test_no_test_class_pixel_is_a_training_label(project, choice, becomes):
    project.split |= {"test": 0.4, "novel_pixels": choice}
    project.baseline = PROTOTYPE | {"size": 96}
    project.run("cache")
    targets = np.load(project.root / "data/caches/set/fold0/train-targets.npz")["arr_0"]
    ids = project.folds()["fold0"]["train"]
    raw = np.array(
        [
            Image.open(project.raw / f"masks/{id_}.png").resize((96, 96), Image.NEAREST)
            for id_ in ids
        ]
    )
    novel = np.isin(raw, [1, 2, 3])
    assert novel.any() and np.mean(targets[novel] == becomes) > 0.99
    assert set(np.unique(targets)) == {0, 1, 2, 3, 255} and np.mean(targets[raw == 4] == 1) > 0.99
    episodes = foldproof.load("set").folds[0].dataset("train", length=20, size=48)
    assert {item["class_id"] for item in episodes} == {4, 5, 6}


def test_a_scarce_class_is_an_error_or_a_stated_omission(project):
    rare = [n for n in range(120) if "red" in classes_in(project, n)][3:]
    write(project.curated / "exclusions.csv", "id\n" + "\n".join(map(str, rare)))
    assert "red has 3 of the 4 images that it needs [scarce-class]" in project.run(
        "split", status=2
    )
    project.split["scarce_classes"] = "omit"
    project.run()
    assert project.metrics["split"]["episodes"]["omitted_classes"] == "red"
    assert (
        "omitted-class" in project.findings
        and len(foldproof.load("set").folds[0].episodes()) == 120
    )


def test_queries_may_lack_the_class(project):
    project.split |= {"absent_queries": 0.5, "episodes": 100}
    project.baseline = PROTOTYPE
    project.run()
    rows = read_csv(project.root / "metrics/set/scores.csv")
    assert 0.4 < ((rows.tp == "0") & (rows.fn == "0")).mean() < 0.6


def edit_first_episode(plan, change):
    """Change the first test episode, whose numbers are its classes, query and supports."""
    numbers = plan.drawn["test"][0][0].split()
    change(numbers)
    plan.drawn["test"][0][0] = " ".join(map(str, numbers))


FAULTS = {
    "episode-shares-group": lambda fold: edit_first_episode(
        fold.episodes, lambda n: n.__setitem__(2, n[1])
    ),
    "repeated-support": lambda fold: edit_first_episode(
        fold.episodes, lambda n: n.__setitem__(3, n[2])
    ),
    "unfit-support": lambda fold: fold.episodes.floors["support"].update(share=0.9),
    "unusable-sample": lambda fold: edit_first_episode(fold.episodes, list.pop),
    "test-class-in-training": lambda fold: fold.train.append(fold.test.pop()),
}


def test_the_checker_knows_the_leaks_of_episodes(project):
    project.run("check")
    benchmark = Benchmark(Project(project.root), "set")
    valid_fold = benchmark.split.folds["fold0"]
    assert check_folds(benchmark.manifest, {"f": valid_fold}) == []

    def selects_on_a_test_class(fold):
        fold.episodes.classes["val"].append("red")

    for code, plant_fault in [*FAULTS.items(), ("test-class-in-training", selects_on_a_test_class)]:
        fold = copy.deepcopy(valid_fold)
        plant_fault(fold)
        assert code in {finding.code for finding in check_folds(benchmark.manifest, {"f": fold})}


def test_scores_agree_with_scikit_learn_and_sum_before_they_divide(project):
    project.run("check")
    benchmark = foldproof.load("set")
    rng = np.random.default_rng(0)
    pixels = []

    def noisy_predictions(fold):
        for row in fold.episodes().itertuples():
            ids = np.asarray(Image.open(project.raw / f"masks/{row.query}.png"))
            truth = ids == list(COLOURS).index(row.classes[0]) + 1
            predicted = truth ^ (rng.random(ids.shape) < 0.4 * rng.random() ** 3)
            key = (row.shots, row.episode_seed, fold.name, row.classes[0])
            pixels.append((*key, truth[ids != 255], predicted[ids != 255]))
            yield row.episode_id, predicted

    metrics = benchmark.score(fold.predictions(noisy_predictions(fold)) for fold in benchmark.folds)
    table = pd.DataFrame(pixels, columns=["shots", "seed", "fold", "name", "truth", "predicted"])

    def jaccard(by, **options):
        def score(rows):
            return reference.jaccard_score(
                np.hstack(rows.truth), np.hstack(rows.predicted), **options
            )

        return table.groupby(by).apply(score).groupby(["shots", "seed"]).mean()

    miou = jaccard(["shots", "seed", "fold", "name"])
    fb_iou = jaccard(["shots", "seed", "fold"], average="macro")
    assert metrics["headline"]["value"] == pytest.approx(miou[1].mean(), abs=1e-6)
    for shots in (1, 3):
        scores = metrics["shots"][str(shots)]
        expected = (miou[shots].mean(), fb_iou[shots].mean(), miou[shots].std())
        assert (
            scores["miou"],
            scores["fb_iou"],
            scores["episode_seed_deviation"],
        ) == pytest.approx(expected, abs=1e-6)
    assert metrics["classes"]["red"]["episodes"] == 20


def test_an_empty_union_does_not_poison_the_mean():
    rows = pd.DataFrame(
        {"fold": "f", "class_name": ["a", "b"], "tp": [1, 0], "fp": [1, 0], "fn": 0}
    )
    assert mean_iou(rows)(np.ones(2)) == 0.5


@pytest.mark.parametrize("baseline", [PROTOTYPE, DECODER])
def test_baselines_find_unseen_classes_and_repeat_to_the_bit(project, baseline):
    project.baseline = baseline
    project.scoring = {"threshold": "tuned"}
    assert "scores exactly 1" in project.run()
    assert project.metrics["headline"]["value"] > 0.4
    first = snapshot(project.root / "metrics")
    project.run(first="evaluate")
    assert snapshot(project.root / "metrics") == first


def test_each_scoring_choice_moves_the_score_and_the_fingerprint(project):
    project.baseline = PROTOTYPE
    results = []
    project.run("train")
    for scoring in ({}, {"void": "background"}, {"resolution": 64}):
        project.scoring = scoring
        project.run(first="evaluate")
        results.append(
            (project.metrics["headline"]["value"], project.metrics["scoring"]["fingerprint"])
        )
    assert all(len(set(values)) == 3 for values in zip(*results, strict=True))


def test_canary_test_images_cannot_reach_the_decoder(project):
    def rerun_from_scratch():
        for folder in (".foldproof", "data/splits", "metrics"):
            shutil.rmtree(project.root / folder, ignore_errors=True)
        project.run("train")
        return snapshot(
            project.root / "data/caches/set/fold0", project.root / "data/models/set/fold0"
        )

    project.baseline = DECODER | {"steps": 3}
    before = rerun_from_scratch()
    fold = project.folds()["fold0"]
    save(project.raw, {f"images/{id_}.png": patches(f"other {id_}", [])[0] for id_ in fold["test"]})
    assert rerun_from_scratch() == before
    save(project.raw, {f"images/{fold['train'][0]}.png": patches("other", [])[0]})
    assert rerun_from_scratch() != before


def test_a_query_never_holds_two_of_its_episodes_classes(project):
    project.task = "few-shot-classification"
    project.baseline = PROTOTYPE
    project.split |= {"ways": 2, "episodes": 100}
    project.run()
    table = foldproof.load("set").folds[0].episodes()
    assert all(
        len(classes_in(project, row.query) & set(row.classes)) == 1 for row in table.itertuples()
    )
    assert any(len(classes_in(project, query)) == 2 for query in set(table["query"]))
    is_first_class = [
        row.classes[0] in classes_in(project, row.query) for row in table.itertuples()
    ]
    assert 0.35 < np.mean(is_first_class) < 0.65

    benchmark = Benchmark(Project(project.root), "set")
    fold = benchmark.split.folds["fold0"]
    ambiguous_query = next(
        index for index, id_ in enumerate(fold.test) if classes_in(project, id_) == {"red", "lime"}
    )
    edit_first_episode(
        fold.episodes, lambda numbers: numbers.__setitem__(slice(3), [0, 1, ambiguous_query])
    )
    assert "ambiguous-query" in {
        finding.code for finding in check_folds(benchmark.manifest, {"f": fold})
    }


def test_five_way_classification_of_class_folders(work):
    draw(
        work.raw,
        *grid("a", [f"{n}-{kind}" for n in range(5) for kind in ("cat", "dog")], range(12)),
    )
    work.task = "few-shot-classification"
    work.baseline = PROTOTYPE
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
    scores = work.metrics["shots"]["5"]
    f1 = np.mean(
        [reference.f1_score(fold.actual, fold.predicted, average="macro") for fold in folds]
    )
    assert (scores["accuracy"], scores["f1"]) == pytest.approx(
        ((rows.correct == "1").mean(), f1), abs=1e-6
    )
    assert scores["accuracy"] > 0.3
    counts = read_csv(work.root / "metrics/set/tables/classes.csv").query(
        "shots == '5' and fold == 'fold0'"
    )
    expected = reference.multilabel_confusion_matrix(folds[0].actual, folds[0].predicted)
    assert (
        counts[["tn", "fp", "fn", "tp"]].astype(int).to_numpy().tolist()
        == expected.reshape(5, 4).tolist()
    )


def test_task_and_protocol_must_suit_each_other(project):
    project.task = "segmentation"
    assert "to go together" in project.run("split", status=2)
    project.task = "few-shot-classification"
    assert "expected `split.ways` to be 2 or more" in project.run("split", status=2)


def test_kept_weights_are_refused_on_their_base_classes(project):
    project.baseline = PROTOTYPE
    project.split["test"] = 0.4
    project.run("train")
    shutil.copytree(project.root / "data/models/set", project.root / "kept")
    project.split |= {"version": "v2", "folds": {"fold0": ["cyan"]}}
    project.baseline = PROTOTYPE | {"weights": "kept"}
    assert "cyan among their base classes" in project.run(status=1)


def test_a_test_class_that_no_episode_reaches_fails_the_check(project):
    project.split |= {"episodes": 2, "episode_seeds": 1}
    assert "[class-without-episodes]" in project.run("check", status=1)


def test_a_new_class_may_move_others_between_folds(work):
    draw(work.raw, *grid("a", "cdefghij"))
    work.task = "few-shot-classification"
    work.split = {"protocol": "class-folds", "folds": 2, "ways": 2, "episodes": 20, "shots": 1}
    work.run("check")
    draw(work.raw, *grid("a", "k"))
    work.split["version"] = "v2"
    assert "tests c, d, e, f, g" in work.run("check")
