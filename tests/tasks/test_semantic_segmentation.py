"""Semantic segmentation, from class maps in each format to an mIoU."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from sklearn.metrics import jaccard_score

import foldproof
from foldproof.data.readers.colours import read_colours
from helpers import COLOURS, canary, patches, picture, run_example, save, write

CLASSES = ["background", *list(COLOURS)[:3]]
DECODER = {"model": "decoder", "backbone": "tiny", "size": 32, "steps": 120, "learning_rate": 0.02}


@pytest.fixture
def cities(work):
    """A project with three domains of 12 images, which show patches of three classes."""
    for city in "abc":
        for n in range(12):
            image, ids = patches((city, n), [n % 3 + 1, (n // 3) % 3 + 1])
            save(
                work.raw, {f"{city}/img/{n}.png": image, f"{city}/gt/{n}.png": Image.fromarray(ids)}
            )
    source = {"images": "{domain}/img/*", "masks": "{domain}/gt/*"}
    work.dataset = {"sources": [source], "classes": CLASSES, "links": {"near": False}}
    work.task = "semantic-segmentation"
    return work


def use_source(work, **source):
    work.dataset = {"sources": [{"images": "images/{id}", **source}], "classes": CLASSES}


def test_scores_agree_with_scikit_learn_and_the_truth_scores_one(cities):
    cities.run("check")
    benchmark = foldproof.load("set")
    rng = np.random.default_rng(0)
    expected = {}
    for fold in benchmark.folds:
        truths = {item["sample_id"]: item["target"].numpy() for item in fold.dataset("test")}
        noisy = {
            id_: np.where(rng.random(ids.shape) < 0.2, rng.integers(0, 4, ids.shape), ids)
            for id_, ids in truths.items()
        }
        actual = np.concatenate(list(truths.values()), axis=None)
        predicted = np.concatenate(list(noisy.values()), axis=None)
        counted = actual != 255
        expected[fold.name] = jaccard_score(actual[counted], predicted[counted], average=None)
        fold.save_predictions("noisy", noisy)
        fold.save_predictions("truth", truths)
    metrics = benchmark.score("noisy", "noisy")
    for name, ious in expected.items():
        assert metrics["domains"][name]["miou"] == pytest.approx(ious.mean(), abs=1e-6)
        class_ious = [metrics["classes"][class_name][f"iou_{name}"] for class_name in CLASSES]
        assert class_ious == pytest.approx(ious, abs=1e-6)
    assert metrics["headline"]["value"] == pytest.approx(np.mean([*expected.values()]), abs=1e-6)
    assert benchmark.score("truth", "truth")["headline"]["value"] == 1
    compared = cities.command("compare", "set", "--results", "noisy", "truth")
    assert f"+{1 - metrics['headline']['value']:.4f}" in compared


@pytest.mark.parametrize(
    ("prediction", "message"),
    [(np.full((40, 48), 7), "class ids from 0 to 3"), (np.zeros((40, 48, 3)), "wrong-size")],
)
def test_other_ids_and_colours_are_refused(cities, prediction, message):
    cities.run("check")
    fold = foldproof.load("set").folds[0]
    with pytest.raises(foldproof.InputError, match=message):
        fold.save_predictions("out", dict.fromkeys(fold.ids("test"), prediction))


def test_the_decoder_learns_and_cannot_see_the_test_part(cities):
    cities.baseline = DECODER
    cities.split["test_domains"] = ["a"]
    cities.run()
    assert cities.metrics["headline"]["value"] > 0.6
    cities.baseline = DECODER | {"steps": 5}

    def replace_samples(ids):
        for id_ in ids:
            image, mask = patches(("other", id_), [3])
            save(cities.raw, {id_: image, id_.replace("img", "gt"): Image.fromarray(mask)})

    canary(cities, replace_samples)


def test_each_source_has_its_own_map_and_its_own_way_to_ignore(work):
    ids = np.repeat(np.uint8([[0, 1, 2, 3, 255]]), 4, axis=1).repeat(10, axis=0)
    numbered = np.uint8([7, 26, 27, 24, 0])[ids.clip(max=4)]
    palette = np.uint8([[9, 9, 9], [200, 0, 0], [0, 200, 0], [0, 0, 200], [9, 9, 9]])
    images = {f"{source}/images/1.png": picture(source, size=(20, 10)) for source in "ab"}
    images |= {
        "a/masks/1.png": Image.fromarray(numbered),
        "b/masks/1.png": Image.fromarray(palette[ids.clip(max=4)]),
        "b/unsure/1.png": Image.fromarray(ids == 255),
    }
    save(work.raw, images)
    write(
        work.raw / "b/colours.txt",
        "9 9 9\tRoad\n200 0 0 Car\n0 200 0 Truck\n0 0 200 Child\n1 1 1 Sky",
    )
    values = {7: "road", 26: "vehicle", 27: "vehicle", 24: "person", 0: "ignore"}
    first = {"images": "a/images/*", "masks": "a/masks/*", "mask_values": values}
    second = {"images": "b/images/*", "masks": "b/masks/*", "ignore_masks": "b/unsure/*"}
    second |= {"colour_table": "b/colours.txt", "class_map": {"car": "vehicle", "Truck": "vehicle"}}
    work.dataset = {"sources": [first, second], "classes": ["road", "vehicle", "person"]}
    assert "[unmapped-value]: b/masks/1.png (Child)" in work.run("convert", status=2)

    second["class_map"]["Child"] = "person"
    work.run("manifest")
    expected = np.uint8([0, 1, 1, 2, 255])[ids.clip(max=4)]
    assert all(np.array_equal(work.mask(f"{source}/images/1.png"), expected) for source in "ab")

    before = work.table().mask_reading["b/images/1.png"]
    second["valid_masks"] = second.pop("ignore_masks")
    save(work.raw, {"b/unsure/1.png": Image.fromarray(ids != 255)})
    work.run("manifest")
    assert np.array_equal(work.mask("b/images/1.png"), expected)
    assert work.table().mask_reading["b/images/1.png"] != before


@pytest.mark.parametrize(
    "text",
    [
        "64 128 64\tWild animal\n\n0 0 0\t\tVoid\n",
        "name,r,g,b\r\nWild animal,64,128,64\r\nVoid, 0, 0, 0\r\n",
        "Colours\nid;Blue;Green;Red;Class\n1;64;128;64;Wild animal\n2;0;0;0;Void\n",
        "# label:color_rgb:parts:actions\nWild animal:64,128,64::\nVoid:0,0,0::\n",
        "Wild animal #408040\nVoid #000000",
    ],
)
def test_colour_tables_as_tools_write_them(tmp_path, text):
    colours = read_colours(write(tmp_path / "colours.txt", text))
    assert colours == {"64,128,64": "Wild animal", "0,0,0": "Void"}


def test_coco_polygons_run_lengths_and_crowds(work):
    crowd = np.zeros((20, 30), np.uint8, "F")
    crowd[12:, 20:] = 1
    encoded = coco_masks.encode(crowd)
    shapes = [
        (9, [[4, 4, 8, 4, 8, 8, 4, 8]], 0),
        (3, [[2, 2, 12, 2, 12, 12, 2, 12]], 0),
        (90, {"size": [20, 30], "counts": encoded["counts"].decode()}, 1),
        (9, {"size": [20, 30], "counts": [599, 1]}, 0),
    ]
    content = {
        "images": [
            {"id": n, "file_name": f"{n}.png", "width": 30, "height": 20} for n in (1, 2, 3)
        ],
        "categories": [
            {"id": n, "name": name} for n, name in ((3, "red"), (9, "lime"), (90, "navy"))
        ],
        "annotations": [
            {"image_id": 1, "category_id": id_, "segmentation": shape, "iscrowd": is_crowd}
            for id_, shape, is_crowd in shapes
        ],
    }
    write(work.raw / "all.json", json.dumps(content))
    save(work.raw, {f"images/{n}.png": picture(n, size=(30, 20)) for n in (1, 2, 4)})
    use_source(work, masks="*.json")
    assert "images/1.png (navy)" in work.run("convert", status=2)

    expected = crowd * 3
    expected[2:12, 2:12] = 1
    expected[4:8, 4:8] = 2
    expected[-1, -1] = 2
    use_source(work, masks="*.json", class_map={"navy": "blue"})
    output = work.run("manifest")
    assert np.array_equal(work.mask("1"), expected) and not work.mask("2").any()
    assert "without an image: 3.png" in output and "without a mask: 4" in output
    use_source(work, masks="*.json", crowd="ignore", unmarked="ignore")
    work.run("manifest")
    assert np.array_equal(work.mask("1"), np.where(np.isin(expected, (0, 3)), 255, expected))


def test_the_cityscapes_recipe_turns_label_ids_into_train_ids(work, tmp_path):
    label_ids = np.arange(34, dtype=np.uint8)[None].repeat(34, axis=0)
    for part, city in (("train", "aachen"), ("train", "ulm"), ("val", "lindau"), ("test", "bonn")):
        for drive in range(3):
            name = f"{part}/{city}/{city}_{drive:06}_000019"
            image = picture(name, size=(34, 34))
            save(tmp_path / "pictures", {f"leftImg8bit/{name}_leftImg8bit.png": image})
            kinds = {"labelIds": Image.fromarray(label_ids), "color": image, "instanceIds": image}
            save(
                tmp_path / "labels",
                {f"gtFine/{name}_gtFine_{kind}.png": content for kind, content in kinds.items()},
            )
    zips = [shutil.make_archive(tmp_path / n, "zip", tmp_path / n) for n in ("pictures", "labels")]
    work.command("add", "set", "--recipe", "cityscapes", "--from", *zips)
    for stage in ("convert", "manifest", "split", "check"):
        work.command("stage", stage, "set")
    trained = [7, 8, 11, 12, 13, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 31, 32, 33]
    expected = [trained.index(n) if n in trained else 255 for n in range(34)]
    assert work.mask("ulm_000001_000019")[0].tolist() == expected
    assert work.folds()["fold0"]["domains"]["test"] == {"lindau": 3}
    assert set(work.findings) == {"incomplete-dataset"}


def test_real_coco_masks_agree_with_pycocotools(work, real_data):
    work.command("add", "set", "--recipe", "coco-masks", "--from", real_data / "coco")
    for stage in ("convert", "manifest"):
        work.command("stage", stage, "set")
    coco = COCO(real_data / "coco/instances_train2017_small.json")
    assert len(work.table("classes")) == 81
    for id_, image in coco.imgs.items():
        union = np.any([coco.annToMask(annotation) for annotation in coco.imgToAnns[id_]], axis=0)
        assert np.array_equal(work.mask(f"train_2017_small/{image['file_name']}") > 0, union)


def test_an_audit_shows_that_camvids_split_shares_videos(work, real_data):
    output = work.command("audit", real_data / "camvid", "--recipe", "camvid", status=1)
    findings = work.json("foldproof-audit/findings.json")["findings"]
    [leak] = (finding for finding in findings if "across" in finding["code"])
    assert {id_.partition("_")[0] for id_ in leak["samples"]} == {"0001TP", "0016E5"}, output


def test_the_manuals_example_scores_the_truth(cities):
    cities.run("check")
    run_example("# semantic.py")
    assert cities.json("metrics/set/results/truth.json")["result"]["status"] == "verified"
