"""What a leak added to a score: the figures, and every way of keying the predictions."""

import json
import runpy
from dataclasses import replace
from functools import partial
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from foldproof.audit.price import price_leak
from foldproof.data.manifest.tables import Manifest
from foldproof.links.settings import LinkSettings
from foldproof.utils.errors import InputError
from helpers import REPOSITORY, draw, draw_classes, draw_pairs, manifest_of, save, write

CLASSES = ["cat", "dog", "owl"]
SIMULATION = runpy.run_path(str(REPOSITORY / "benchmarks/price_simulation.py"))


class Split:
    """60 test images and 6 for training, with the user's table and a model's classes."""

    def __init__(self, classes=CLASSES):
        rng = np.random.default_rng(0)
        self.ids = [f"test/{number}.png" for number in rng.permutation(60)]
        self.train_ids = [f"train/{number}.png" for number in range(6)]
        class_ids = rng.integers(0, 3, 60)
        self.is_leaked = rng.random(60) < np.take([0.7, 0.3, 0.2], class_ids)
        self.correct = rng.random(60) < np.where(self.is_leaked, 0.95, 0.6)
        self.actual = np.take(classes, class_ids)
        self.predicted = np.take(classes, np.where(self.correct, class_ids, (class_ids + 1) % 3))
        rows = [
            {"sample_id": id_, "rel_path": id_, "class_id": class_id, "width": 8, "height": 8}
            for id_, class_id in zip(
                self.ids + self.train_ids, [*class_ids, *[0, 1, 2] * 2], strict=True
            )
        ]
        names = pd.DataFrame({"class_id": range(3), "canonical_name": classes})
        self.manifest = replace(manifest_of(rows), classes=names)
        self.own_rows = pd.DataFrame(
            {
                "bild": self.ids,
                "case_no": [f"{number:03}" for number in range(60)],
                "dx": self.actual,
                "first_opinion": np.roll(self.actual, 1),
                "patient": [f"p{number // 2}" for number in range(60)],
                "visit": ["1", "2"] * 30,
            },
            self.ids,
        )
        self.table = self.own_rows.reset_index(drop=True)

    def change(self, ids, **cells):
        samples = self.manifest.samples.copy()
        for name, value in cells.items():
            samples.loc[samples.sample_id.isin(ids), name] = value
        self.manifest = replace(self.manifest, samples=samples)

    @property
    def leaked_ids(self):
        return set(np.array(self.ids)[self.is_leaked])

    def scores(self, pattern):
        return {pattern.format(name): 0.1 + 0.7 * (self.predicted == name) for name in CLASSES}

    def price(self, predictions=None, has_table=True, resamples=2, **options):
        if predictions is None:
            predictions = dict(zip(self.ids, self.predicted, strict=True))
        table = (self.own_rows, "dx") if has_table else ()
        arguments = (self.manifest, Path(), Path(), self.ids, self.leaked_ids, predictions, *table)
        return price_leak(*arguments, resamples=resamples, **options)

    def assert_scored(self, price):
        assert price.rows.set_index("sample_id").predicted[self.ids].tolist() == [*self.predicted]


@pytest.fixture
def split():
    return Split()


def test_the_figures_agree_with_a_computation_by_hand(split):
    price = split.price(resamples=200)
    correct, is_leaked = split.correct, split.is_leaked
    found = json.loads(json.dumps(price.to_json()))
    for name, side in {
        "all": correct,
        "leaked": correct[is_leaked],
        "clean": correct[~is_leaked],
    }.items():
        score = found["scores"][name]
        assert (score["value"], score["n"]) == (pytest.approx(side.mean(), abs=1e-6), len(side))
        assert score["ci_low"] < score["value"] <= score["ci_high"]
    assert price.inflation.value == pytest.approx(correct.mean() - correct[~is_leaked].mean())
    standardised = sum(
        (split.actual == name).mean() * correct[(split.actual == name) & ~is_leaked].mean()
        for name in CLASSES
    )
    assert price.adjusted_inflation.value == pytest.approx(correct.mean() - standardised)
    assert found["metric"] == "accuracy" and found["adjusted_inflation"]["adjusted_for"] == [
        "class"
    ]
    assert price.to_frame().value["inflation"] == price.inflation.value
    assert "retrains nothing" in price.describe()[-1]


def test_samples_of_one_group_count_as_one_in_the_interval(split):
    def width():
        inflation = split.price(resamples=100).inflation
        return inflation.ci_high - inflation.ci_low

    independent = width()
    for number, alike in enumerate([split.correct & ~split.is_leaked, ~split.correct]):
        ids = np.array(split.ids)[alike]
        for start in range(0, len(ids), 4):
            split.change(ids[start : start + 4], group=f"{number}-{start}")
    assert width() > 1.2 * independent


def test_the_interval_holds_a_planted_inflation():
    found = SIMULATION["simulate"](SIMULATION["SCENARIOS"]["a leak that helps"], 40, resamples=100)
    # A true coverage of 95% gives under 34 hits in 40 trials three times in a thousand.
    assert (found.coverage >= 0.85).all() and (found.width < 0.1).all()
    assert found.estimate.tolist() == pytest.approx([0.063, 0.063], abs=0.01)


def test_a_different_class_mix_alone_is_adjusted_away():
    found = SIMULATION["simulate"](SIMULATION["SCENARIOS"]["class mix alone"], 20, resamples=2)
    assert found.estimate["inflation"] > 0.06 and abs(found.estimate["adjusted"]) < 0.015


def test_a_few_leaked_samples_that_are_all_right_prove_nothing(split):
    split.is_leaked = split.correct & (split.correct.cumsum() <= 11)
    split.predicted = np.where(np.arange(60) < 40, split.actual, split.predicted)
    inflation = split.price(resamples=200).inflation
    assert inflation.ci_low < 0 < inflation.value


def test_no_leaked_samples_no_clean_ones_and_few_groups(split):
    split.is_leaked[:] = False
    price = split.price()
    assert price.inflation.value == 0 and price.scores["leaked"] == (None, None, None, 0)
    assert "no inflation to measure" in price.describe()[-1]

    split.is_leaked[:] = True
    price = split.price()
    assert price.to_json()["inflation"]["value"] is price.adjusted_inflation.value is None
    assert "cannot be measured" in price.describe()[-1]

    split.is_leaked[:30] = False
    split.change(split.ids[:30], group="a")
    split.change(split.ids[30:], group="b")
    price = split.price()
    assert price.inflation.value is not None and price.inflation.ci_low is None
    assert "too few groups" in price.describe()[4]


def test_a_class_without_clean_samples_is_named_and_left_out_of_the_adjustment(split):
    split.is_leaked |= split.actual == "owl"
    price = split.price()
    assert price.classes_without_clean_samples == ["owl"]
    assert (price.inflation.n, price.adjusted_inflation.n) == (60, (split.actual != "owl").sum())
    assert "No clean sample matches owl" in price.describe()[-2]

    split.is_leaked = split.actual == "owl"
    assert split.price().adjusted_inflation.value is None


def test_an_easy_domain_that_leaks_more_is_adjusted_for(split):
    is_easy = np.arange(60) < 36
    split.change(split.ids[:36], domain_id="easy")
    split.is_leaked = np.arange(60) < 20
    split.predicted = np.where(is_easy, split.actual, np.where(split.actual == "cat", "dog", "cat"))
    price = split.price()
    assert price.scores["all"].value == 0.6 and price.inflation.value == pytest.approx(0.2)
    assert price.adjusted_for == ["class", "domain"]
    assert price.adjusted_inflation.value == pytest.approx(0)


def test_leaked_samples_are_compared_with_clean_ones_that_also_have_mates(split):
    # Whatever was photographed twice is hard, and the leak mends half of those mistakes.
    number = np.arange(60)
    split.change(split.ids, class_id=0)
    split.is_leaked = number < 20
    for start in range(0, 40, 2):
        split.change(split.ids[start : start + 2], group=f"pair {start}")
    split.predicted = np.where((number < 10) | (number >= 40), "cat", "dog")
    price = split.price()
    assert price.inflation.value == 0 and price.adjusted_for == ["class", "group size"]
    assert price.adjusted_inflation.value == pytest.approx(10 / 60)


def test_unlabelled_test_samples_are_counted_and_need_no_prediction(split):
    split.change(split.ids[:5], class_id=-1, excluded="no class")
    price = split.price(split.table.assign(pred=[""] * 5 + [*split.predicted[5:]]))
    assert price.scores["all"].value == pytest.approx(split.correct[5:].mean())
    assert "Not scored: 5 test samples (no class)." in price.describe()

    split.change(split.ids, class_id=-1, excluded="no class")
    with pytest.raises(InputError, match=r"labelled test samples.*60 with 'no class'"):
        split.price()


def shuffled(table):
    return table.sample(frac=1, random_state=0)


ACCEPTED = {
    "a copy with a column of any name": lambda s: shuffled(s.table.assign(answer=s.predicted)),
    "a copy with probabilities": lambda s: s.table.assign(**s.scores("proba_{}")),
    "a copy whose ids lost their zeros": lambda s: shuffled(
        s.table.drop(columns="bild").assign(case_no=range(60), pred=s.predicted)
    ),
    "a copy with corrected labels": lambda s: s.table.assign(dx="cat", y_pred=s.predicted),
    "two columns that are a key together": lambda s: shuffled(
        s.table[["patient", "visit"]].assign(pred=s.predicted)
    ),
    "an own key under another name": lambda s: shuffled(
        pd.DataFrame({"id": s.table.case_no, "label": s.predicted})
    ),
    "absolute paths, with training rows": lambda s: pd.DataFrame(
        {
            "datei": [f"C:\\data\\{id_}" for id_ in s.train_ids + s.ids],
            "vorhersage": ["cat"] * 6 + [*s.predicted],
        }
    ),
    "own keys, with training rows": lambda s: pd.DataFrame(
        {"Case No": [*s.table.case_no, "900"], "fold": 3, "pred": [*s.predicted, "no class"]}
    ),
    "no key, in the table's order": lambda s: pd.DataFrame({"pred": s.predicted}),
}


@pytest.mark.parametrize("form", ACCEPTED)
def test_a_table_is_read_from_memory_and_from_a_file(split, tmp_path, form):
    table = ACCEPTED[form](split)
    table.to_csv(tmp_path / "predictions.csv", sep=";", index=False)
    for source in (table, tmp_path / "predictions.csv"):
        price = split.price(source)
        split.assert_scored(price)
        assert f"`{table.columns[-1]}`" in price.describe()[0]


def test_mappings_series_and_arrays_are_read(split, tmp_path):
    probabilities = pd.DataFrame(split.scores("{}")).to_numpy()
    np.save(tmp_path / "scores.npy", probabilities)
    # The training part has files of these names too.
    file_names = [id_.removeprefix("test/") for id_ in split.ids]
    for source in (
        dict(zip(file_names, split.predicted, strict=True)),
        dict(zip(split.table.case_no, probabilities, strict=True)),
        shuffled(pd.Series(split.predicted, split.table.case_no)),
        shuffled(pd.DataFrame(split.scores("{}"), split.ids)),
        list(split.predicted),
        probabilities.argmax(axis=1),
        tmp_path / "scores.npy",
    ):
        price = split.price(source)
        split.assert_scored(price)
    assert "in the order cat, dog, owl" in price.notes[0]


def test_one_table_may_hold_both_the_split_and_the_predictions(split):
    split.own_rows["pred"] = split.predicted
    split.assert_scored(split.price(split.own_rows))


def test_a_copy_in_order_needs_no_key_even_with_repeated_texts(split):
    texts = [f"text {number % 50}" for number in range(60)]
    split.own_rows = split.own_rows[["dx"]].assign(review=texts)
    split.assert_scored(
        split.price(split.own_rows.reset_index(drop=True).assign(out=split.predicted))
    )


def test_rows_that_are_alike_are_refused_out_of_order(split):
    split.own_rows = split.own_rows[["dx"]].assign(review=[f"text {n % 50}" for n in range(60)])
    copy = split.own_rows.reset_index(drop=True).assign(out=split.predicted)
    with pytest.raises(InputError, match="rows are alike"):
        split.price(shuffled(copy))


def test_class_names_that_are_numbers_are_not_taken_for_ids():
    split = Split(["1", "2", "3"])
    split.assert_scored(split.price(dict(zip(split.ids, split.predicted.astype(int), strict=True))))
    split.assert_scored(split.price(split.table.assign(out=split.predicted.astype(float))))


REFUSED = {
    "only keys and the columns of your split": lambda s: s.table,
    "where your split has its true labels": lambda s: s.table.assign(
        dx=s.predicted, hit=s.correct.astype(int)
    ),
    "true label of every sample in `label`": lambda s: pd.DataFrame(
        {"path": s.ids, "label": s.actual}
    ),
    "true label of every sample in `cat`": lambda s: s.table.assign(
        **{name: (s.actual == name).astype(int) for name in CLASSES}
    ),
    "fractions in `pred` alone": lambda s: s.table.assign(pred=0.25),
    "found model_a, model_b": lambda s: s.table.assign(model_a=s.predicted, model_b="cat"),
    r"1 missing \[missing-prediction\]": lambda s: s.table.assign(pred=s.predicted)[1:],
    r"1 repeated": lambda s: s.table.assign(pred=s.predicted).iloc[[0, *range(60)]],
    "found them for train/0.png": lambda s: dict.fromkeys(s.train_ids, "cat"),
    "which disagree": lambda s: s.table.assign(bild=s.ids[::-1], pred=s.predicted),
    "case_no.* and .*datei": lambda s: pd.DataFrame(
        {"case_no": range(60), "datei": s.ids[::-1], "pred": s.predicted[::-1]}
    ),
    # The numbers 0 to 59 are both the files' names and the cases.
    "file name.* and .*case_no": lambda s: dict(enumerate(s.predicted)),
    "hardly better than shuffled": lambda s: s.predicted[::-1],
    "59 rows where the test table has 60": lambda s: s.predicted[1:],
    "Expected a path, a DataFrame": lambda s: 3,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_unclear_predictions_are_refused_with_the_cause(split, cause):
    with pytest.raises(InputError, match=cause):
        split.price(REFUSED[cause](split))


def test_predictions_without_a_key_need_a_table_that_confirms_their_order(split):
    with pytest.raises(InputError, match="nothing shows the order"):
        split.price(split.predicted, has_table=False)
    by_class = split.actual.argsort()
    split.own_rows = split.own_rows.iloc[by_class]
    with pytest.raises(InputError, match="sorted by class"):
        split.price(split.predicted[by_class])


def test_a_named_column_settles_the_choice_but_is_never_the_true_labels(split):
    table = split.table.assign(model_a="cat", model_b=split.predicted)
    split.assert_scored(split.price(table, column="model_b"))
    with pytest.raises(InputError, match="true label of every sample in `dx`"):
        split.price(table, column="dx")


def test_several_training_seeds_are_averaged(split):
    runs = [
        split.table.assign(seed=0, pred=split.predicted),
        split.table.assign(seed=1, pred=split.actual),
    ]
    score = split.price(pd.concat(runs)).scores["all"]
    assert (score.value, score.n) == (pytest.approx((split.correct.mean() + 1) / 2), 60)


def test_reidentification_is_refused(split):
    info = replace(split.manifest.info, annotation="identities")
    split.manifest = replace(split.manifest, info=info)
    with pytest.raises(InputError, match="depends on the whole gallery"):
        split.price()


def pricing(work):
    """Return the manifest of the workspace's files, and `price_leak` for it."""
    work.dataset["links"] = dict.fromkeys(LinkSettings.model_fields, False)
    work.run("manifest")
    manifest = Manifest.read(work.root / "data/manifests/set")
    converted = work.root / "data/masks/set"
    return manifest, partial(price_leak, manifest, work.raw, converted, resamples=2)


def dice(truth, predicted):
    return 2 * (truth & predicted).sum() / (truth.sum() + predicted.sum())


def test_binary_masks_are_scored_by_dice_and_adjusted_for_size(work):
    ids = [f"{number:02}" for number in range(18)]
    draw_pairs(work.raw, ids)
    work.use_masks()
    _, price_of = pricing(work)
    truths = {id_: work.mask(id_) == 1 for id_ in ids}
    masks = {id_: np.roll(truths[id_], 1 + number % 2 * 3, 1) for number, id_ in enumerate(ids)}
    save(work.root / "out", {f"{id_}.png": Image.fromarray(mask) for id_, mask in masks.items()})

    price = price_of(ids[2:], ids[::2], work.root / "out")
    scores = pd.Series({id_: dice(truths[id_], masks[id_]) for id_ in ids[2:]})
    assert (price.metric, price.adjusted_for) == ("dice", ["class", "object size"])
    assert price.inflation.value == pytest.approx(scores.mean() - scores[ids[3::2]].mean())
    with pytest.raises(InputError, match="without any"):
        price_of(ids, ids[::2], list(masks.values()))


def test_class_maps_are_scored_by_miou(work):
    draw_classes(work.raw, 18)
    work.use_masks(mask_values="ids")
    work.dataset["classes"] = ["background", *"abcdef"]
    _, price_of = pricing(work)
    ids = [str(number) for number in range(18)]
    maps = {id_: np.roll(work.mask(id_) % 255, int(id_) // 4, 1) for id_ in ids}

    def miou(chosen):
        truth = np.array([work.mask(id_) for id_ in chosen])
        predicted = np.array([maps[id_] for id_ in chosen])[truth != 255]
        truth = truth[truth != 255]
        pairs = [(truth == class_id, predicted == class_id) for class_id in range(7)]
        return np.mean([(first & second).sum() / (first | second).sum() for first, second in pairs])

    price = price_of(ids, ids[:6], maps)
    assert price.metric == "miou"
    assert price.inflation.value == pytest.approx(miou(ids) - miou(ids[6:]))


def test_volumes_are_scored_by_dice(work):
    ids, scores = ["a", "b", "c"], []
    for shift, id_ in enumerate(ids):
        truth = np.zeros((10, 8, 6), np.uint8)
        truth[1:6, 2:6, 1:5] = 1
        predicted = np.roll(truth, shift, 0)
        scores.append(dice(truth, predicted))
        scan = np.random.default_rng(shift).integers(0, 200, truth.shape, np.uint8)
        folders = [work.raw / "images", work.raw / "masks", work.root / "out"]
        for folder, voxels in zip(folders, (scan, truth, predicted), strict=True):
            folder.mkdir(parents=True, exist_ok=True)
            nibabel.save(nibabel.Nifti1Image(voxels, np.eye(4)), folder / f"{id_}.nii.gz")
    work.use_masks()
    work.task = "volume-segmentation"
    price = pricing(work)[1](ids, ["a"], work.root / "out")
    assert price.task == "volume-segmentation"
    assert price.inflation.value == pytest.approx(np.mean(scores) - np.mean(scores[1:]))


def test_detections_agree_with_pycocotools_when_each_part_numbers_its_own_images(work):
    boxes = [{"image_id": n, "category_id": 1 + n % 2, "bbox": [4, 4, 20, 20]} for n in range(8)]
    for part in ("test", "train"):
        draw(work.raw, *(f"{part}/{part}-{number}.png" for number in range(8)))
        content = {
            "images": [{"id": n, "file_name": f"{part}-{n}.png"} for n in range(8)],
            "annotations": [
                box | {"id": n, "area": 400, "iscrowd": 0} for n, box in enumerate(boxes, 1)
            ],
            "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
        }
        write(work.raw / part / "coco.json", json.dumps(content))
    work.dataset = {"sources": [{"images": "*/*.png", "boxes": "*/coco.json"}]}
    work.task = "detection"
    manifest, price_of = pricing(work)
    ids = [id_ for id_ in manifest.by_id.index if "test" in id_]
    results = [
        box | {"bbox": [4 + n, 4, 20, 20], "score": 0.2 + n / 10} for n, box in enumerate(boxes[:7])
    ]
    path = write(work.root / "results.json", json.dumps(results))

    def coco_map(image_ids):
        truth = COCO(work.raw / "test/coco.json")
        evaluation = COCOeval(truth, truth.loadRes(str(path)), "bbox")
        evaluation.params.imgIds = list(image_ids)
        evaluation.evaluate()
        evaluation.accumulate()
        return evaluation.eval["precision"][..., 0, -1].mean()

    price = price_of(ids, ids[:3], path)
    assert price.inflation.value == pytest.approx(coco_map(range(8)) - coco_map(range(3, 8)))
    assert "leave out 1 test sample" in price.notes[0]

    corners = {"x_min": 4, "y_min": 4, "x_max": 24, "y_max": 24, "score": 1, "label": "cat"}
    table = pd.DataFrame({"foto": ["test-0.png", "train-0.png", "tset-2.png"], **corners})
    assert price_of(ids, ids[:1], table[:2]).scores["leaked"].value == 1
    # A mistyped name must not pass for an image without detections.
    with pytest.raises(InputError, match=r"tset-2.png \[extra-prediction\]"):
        price_of(ids, ids[:1], table)
