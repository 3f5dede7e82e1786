"""Re-identification, from splits of people and cameras to retrieval scores."""

import numpy as np
import pytest
from PIL import Image, ImageFilter
from sklearn.metrics import average_precision_score, pairwise_distances

import foldproof
from foldproof.metrics.retrieval import retrieve
from helpers import canary, check_with, picture, run_example, save


def person(number, seed):
    """Return an image of clothes in the person's own colours, under blotches."""
    clothes = np.random.default_rng(number).integers(0, 256, (4, 1, 3), dtype=np.uint8)
    return Image.blend(
        Image.fromarray(clothes).resize((32, 64)), picture(seed, size=(32, 64)), 0.15
    )


@pytest.fixture
def people(work):
    """A project of 16 people, each with two tracklets from each of three cameras."""
    images = {
        f"{n:04}_c{camera}_t{track}_{frame}.png": person(n, (n, camera, track, frame))
        for n in range(16)
        for camera in (1, 2, 3)
        for track in (1, 2)
        for frame in ((8, 9, 10) if n < 8 else (8,))
    }
    save(work.raw, images | {"-1_c1_t1_0.png": person(99, 0)})
    work.dataset = {
        "sources": [{"images": "{class}_{camera}_{tracklet}_*"}],
        "identities": {"distractors": "0000", "junk": "-1"},
        "links": {"near": False},
    }
    work.task = "re-identification"
    work.split = {"protocol": "identities", "validation": 0.3}
    return work


def people_in(ids):
    return {id_[:4] for id_ in ids}


def tracklets_in(ids):
    return {id_[:10] for id_ in ids}


def test_people_are_divided_before_cameras_and_tracklets_stay_whole(people):
    people.split["hold_out"] = "cameras"
    people.run("check")
    folds = people.folds()
    samples = people.table()
    assert list(folds) == ["c1", "c2", "c3"]
    assert len({tuple(fold["test"]) for fold in folds.values()}) == 1
    for camera, fold in folds.items():
        train, val, test = (people_in(fold[part]) for part in ("train", "val", "test"))
        assert not (train & val or train & test or val & test) and "0000" in test
        assert camera not in fold["domains"]["train"] | fold["domains"]["val"]
        queries = fold["queries"]["test"]
        assert people_in(queries) == test - {"0000"} and set(samples.domain_id[queries]) == {camera}
        gallery = set(fold["test"]) - set(queries)
        assert not tracklets_in(queries) & tracklets_in(gallery)
        assert fold["withheld"]["-1_c1_t1_0.png"] == "excluded: junk"
    distractors = samples[samples.sample_id.str.startswith("0000")]
    assert distractors.group.is_unique and set(people.findings) == set()


def test_the_checker_catches_each_broken_rule(people):
    people.split["hold_out"] = "cameras"
    people.run("check")

    def shared_person(folds):
        folds["c1"].train.append(folds["c1"].test.pop())

    def cut_tracklet(folds):
        folds["c1"].queries["test"].pop(0)

    def seen_camera(folds):
        id_ = next(id_ for id_ in folds["c1"].withheld if id_.startswith("0"))
        folds["c1"].train.append(id_)
        del folds["c1"].withheld[id_]

    assert check_with(people, lambda folds: None) == set()
    assert "group-across-parts" in check_with(people, shared_person)
    assert check_with(people, cut_tracklet) == {"tracklet-cut"}
    assert "held-out-domain-leak" in check_with(people, seen_camera)


def test_datasets_are_held_out_and_number_their_own_people(people):
    for path in list(people.raw.iterdir()):
        path.rename(people.raw / f"a{path.name}")
        save(people.raw, {f"b{path.name}": person(100 + int(path.name.split("_")[0]), path.name)})
    pattern = "{class}_{camera}_{tracklet}_*"
    people.dataset["sources"] = [
        {"images": dataset + pattern, "domain": dataset + "/{camera}"} for dataset in "ab"
    ]
    people.split["hold_out"] = "datasets"
    assert "group_scope" in people.run("convert", status=2)
    people.dataset["group_scope"] = "domain"
    people.run()
    for name, fold in people.folds().items():
        assert {id_[0] for id_ in fold["test"]} == {name} != {id_[0] for id_ in fold["train"]}
    assert len(people.table("classes")) == 30 and "one-way" in people.metrics["split"]["transfer"]


def test_frame_sampling_is_recorded_and_goes_by_the_order_of_filming(people):
    blurred = person(1, 0).filter(ImageFilter.GaussianBlur(40))
    save(people.raw, {"0001_c1_t1_8.png": blurred})
    people.run("manifest")
    min_sharpness = people.table().sharpness.astype(float).nsmallest(2).mean()
    people.split["frames"] = {"stride": 2, "min_sharpness": float(min_sharpness)}
    people.run("check")
    withheld = people.folds()["fold0"]["withheld"]
    assert withheld["0001_c1_t1_8.png"] == "blurred frame"
    assert [id_ for id_ in withheld if id_.startswith("0002_c1_t1")] == ["0002_c1_t1_9.png"]
    people.split["frames"] = {"cap": 1}
    assert "split.frames was" in people.run("split", status=1)
    people.split["version"] = "v2"
    people.run("check")
    kept = [
        id_ for id_ in people.table().index if id_ not in people.folds("v2")["fold0"]["withheld"]
    ]
    assert len([id_ for id_ in kept if id_[:4] != "0000"]) == 15 * 3 * 2


@pytest.mark.parametrize("distance", ["cosine", "euclidean"])
def test_metrics_agree_with_scikit_learn(distance):
    rng = np.random.default_rng(0)
    ids = rng.integers(-1, 40, 400)
    cameras = rng.integers(0, 3, 400)
    vectors = rng.normal(size=(41, 8))[ids] + rng.normal(size=(400, 8))
    is_query = (rng.random(400) < 0.4) & (ids >= 0)
    distances = pairwise_distances(vectors, metric=distance)
    expected = {}
    for query in np.flatnonzero(is_query):
        counted = ~is_query & ~((ids == ids[query]) & (cameras == cameras[query]))
        is_same_person = ids[counted] == ids[query]
        if is_same_person.any():
            rank = is_same_person[distances[query, counted].argsort()].argmax() + 1
            expected[query] = (
                average_precision_score(is_same_person, -distances[query, counted]),
                rank,
            )
    results = retrieve(vectors, ids, cameras, is_query, distance)
    assert results.query.tolist() == list(expected) and len(expected) < is_query.sum()
    assert np.column_stack([results.average_precision, results.first_hit]) == pytest.approx(
        np.array(list(expected.values()))
    )


def test_the_truth_scores_one_and_equal_vectors_gain_nothing_from_the_order(people):
    people.run("check")
    benchmark = foldproof.load("set")
    [fold] = benchmark.folds
    items = list(fold.dataset("test"))
    assert sorted(item["sample_id"] for item in items if item["role"] == "query") == fold.queries()
    assert {item["target"] for item in fold.dataset("train")} == set(range(len(fold.base_classes)))
    fold.save_predictions(
        "truth", {item["sample_id"]: np.eye(20)[item["target"]] for item in items}
    )
    headline = benchmark.score("truth", "truth")["headline"]
    assert [headline[name] for name in ("value", "rank_1", "rank_10")] == [1, 1, 1]
    equal_vectors = dict.fromkeys(fold.ids("test"), np.ones(4))
    assert benchmark.score(equal_vectors, "same")["headline"]["rank_10"] == 0
    assert "paired difference in map" in people.command(
        "compare", "set", "--results", "same", "truth"
    )


def test_retrieval_finds_people_and_cannot_see_the_test_part(people):
    people.baseline = {"model": "retrieval", "backbone": "tiny", "size": 32}
    assert "rank-5" in people.run()
    assert people.metrics["headline"]["value"] > 0.8
    canary(people, lambda ids: save(people.raw, {id_: picture(("new", id_)) for id_ in ids}))


def test_the_market_recipe_keeps_the_official_queries_and_gallery(work, tmp_path):
    folders = {
        "bounding_box_train": range(1, 9),
        "bounding_box_test": (-1, 0, 9, 10),
        "query": (9, 10),
        "gt_bbox": (1,),
    }
    images = {
        f"{folder}/{'-1' if n < 0 else f'{n:04}'}_c{camera}s1_00{frame}_01.jpg": picture(
            (folder, n, camera, frame)
        )
        for folder, numbers in folders.items()
        for n in numbers
        for camera in (1, 2)
        for frame in (1, 2)
    }
    save(tmp_path / "market", images)
    work.command("add", "set", "--recipe", "market1501", "--from", tmp_path / "market")
    for stage in ("convert", "manifest", "split", "check"):
        work.command("stage", stage, "set")
    fold = work.folds()["fold0"]
    assert fold["queries"]["test"] == sorted(path for path in images if path.startswith("query"))
    assert fold["counts"] == {"train": 28, "val": 4, "test": 20, "withheld": 4}

    work.command("audit", tmp_path / "market", "--recipe", "market1501")
    save(tmp_path / "market", {"bounding_box_train/0009_c3s1_001_01.jpg": picture("again")})
    output = work.command("audit", tmp_path / "market", "--recipe", "market1501", status=1)
    assert "[group-across-parts] 9 samples" in output


def test_the_manuals_example_scores_the_truth(people):
    people.run("check")
    run_example("# reidentification.py")
    assert people.json("metrics/set/results/truth.json")["result"]["status"] == "verified"
