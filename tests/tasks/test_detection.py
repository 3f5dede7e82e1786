"""Detection, from boxes in each format to an mAP that agrees with pycocotools."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image, ImageOps
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import foldproof
from foldproof.data.annotations.boxes import CORNERS, ImageBoxes, RawBox
from foldproof.data.annotations.boxes.placement import place_boxes
from foldproof.metrics.detection import average_precision_function, match_boxes
from foldproof.utils.csv_files import read_csv
from helpers import picture, run_example, save, write

WIDTH, HEIGHT = 200, 160
NAMES = ["cat", "dog"]


def objects(number):
    """Return an image's 0 to 4 random objects, as (class_id, x_min, y_min, x_max, y_max)."""
    rng = np.random.default_rng(number)
    starts = rng.integers(0, 50, (number % 5, 2))
    sizes = rng.integers(8, 110, (number % 5, 2))
    return [
        (index % 2, *start, *(start + size))
        for index, (start, size) in enumerate(zip(starts, sizes, strict=True))
    ]


def voc(boxes, size=(WIDTH, HEIGHT), extra_tags=""):
    """Return the text of a VOC annotation, whose pixels count from 1."""
    elements = (
        f"<object><name>{NAMES[class_id]}</name>{extra_tags}<bndbox><xmin>{x_min + 1}</xmin>"
        f"<ymin>{y_min + 1}</ymin><xmax>{x_max}</xmax><ymax>{y_max}</ymax></bndbox></object>"
        for class_id, x_min, y_min, x_max, y_max in boxes
    )
    size_element = "<size><width>{}</width><height>{}</height></size>".format(*size)
    return f"<annotation>{size_element}{''.join(elements)}</annotation>"


# Each writer stores the boxes of numbered images, and returns the source's keys that read them.
def write_voc(root, images):
    for n, boxes in images.items():
        write(root / f"Annotations/{n}.xml", voc(boxes))
    return {"boxes": "**.xml"}


def write_yolo(root, images):
    write(root / "data.yaml", "names: [cat, dog]")
    for n, boxes in images.items():
        lines = (
            f"{class_id} {(x_min + x_max) / 2 / WIDTH} {(y_min + y_max) / 2 / HEIGHT} "
            f"{(x_max - x_min) / WIDTH} {(y_max - y_min) / HEIGHT}\r\n"
            for class_id, x_min, y_min, x_max, y_max in boxes
        )
        if boxes:
            write(root / f"labels/{n}.txt", "".join(lines))
    return {"boxes": "**.txt"}


def write_coco(root, images):
    content = {
        "categories": [{"id": 17, "name": "cat"}, {"id": 90, "name": "dog"}],
        "images": [
            {"id": n, "file_name": f"{n}.png", "width": WIDTH, "height": HEIGHT} for n in images
        ],
        "annotations": [
            {
                "image_id": n,
                "category_id": (17, 90)[class_id],
                "bbox": list(map(int, (x_min, y_min, x_max - x_min, y_max - y_min))),
            }
            for n, boxes in images.items()
            for class_id, x_min, y_min, x_max, y_max in boxes
        ],
    }
    write(root / "instances.json", json.dumps(content))
    write(root / "captions.json", json.dumps({"images": [], "annotations": []}))
    return {"boxes": "**.json"}


def table_writer(form, units, origin):
    """Return a writer of a spreadsheet's table of boxes, in one convention."""

    def format_box(x_min, y_min, x_max, y_max):
        if origin == "bottom-left":
            y_min, y_max = HEIGHT - y_max, HEIGHT - y_min
        size = (x_max - x_min, y_max - y_min)
        forms = {
            "xyxy": (x_min, y_min, x_max, y_max),
            "xywh": (x_min, y_min, *size),
            "centre": ((x_min + x_max) / 2, (y_min + y_max) / 2, *size),
        }
        numbers = np.array(forms[form], float)
        if units == "normalised":
            numbers /= [WIDTH, HEIGHT, WIDTH, HEIGHT]
        return ";".join(map(str, numbers)).replace(".", ",")

    def write_table(root, images):
        lines = ["Boxes", "File;Label;A;B;C;D"]
        for n, boxes in images.items():
            for class_id, *corners in boxes:
                lines.append(f"{n}.png;{NAMES[class_id]};{format_box(*corners)}")
        write(root / "boxes.csv", "\n".join(lines))
        convention = {"form": form, "units": units, "origin": origin, "columns": list("ABCD")}
        return {"boxes": "boxes.csv", "convention": convention}

    return write_table


def use_boxes(work, writer=write_voc, count=30):
    """Set up a detection benchmark, and return each image's objects."""
    save(work.raw, {f"images/{n}.png": picture(n, size=(WIDTH, HEIGHT)) for n in range(count)})
    images = {n: objects(n) for n in range(count)}
    source = writer(work.raw, images)
    work.dataset = {"sources": [{"images": "images/*", **source}]}
    work.task = "detection"
    work.split = {"protocol": "holdout", "test": 0.5}
    return images


def boxes_of(work, name="set"):
    return (
        read_csv(work.root / f"data/manifests/{name}/boxes.csv")
        .set_index("sample_id")
        .astype(float)
    )


@pytest.mark.parametrize(
    "writer",
    [
        write_voc,
        write_yolo,
        write_coco,
        table_writer("xyxy", "pixels", "top-left"),
        table_writer("xywh", "pixels", "bottom-left"),
        table_writer("centre", "normalised", "bottom-left"),
    ],
)
def test_every_format_gives_one_table_and_empty_images_are_kept(work, writer):
    images = use_boxes(work, writer, 8)
    output = work.run("manifest")
    table = boxes_of(work)[["class_id", *CORNERS]]
    assert table.to_numpy().tolist() == [list(box) for boxes in images.values() for box in boxes]
    assert set(work.table().excluded) == {""} and "[no-objects] 2 images" in output


def test_a_table_needs_its_convention(work):
    use_boxes(work, table_writer("xyxy", "pixels", "top-left"), 3)
    del work.dataset["sources"][0]["convention"]
    assert "expected the source's `convention`" in work.run("convert", status=2)


def test_each_faulty_box_is_a_finding(work):
    use_boxes(work, count=12)
    # By code: the image, its annotation, and the reason for excluding it, if any.
    faults = {
        "empty-box": (1, voc([(0, 9, 9, 10, 50), (0, 5, 5, 20, 20)]), ""),
        "inverted-box": (2, voc([(0, 50, 9, 10, 50)]), "a box is inverted"),
        "box-out-of-frame": (3, voc([(0, 150, 9, 230, 50)]), ""),
        "box-size-mismatch": (4, voc(objects(4), (400, 320)), "annotation states another size"),
    }
    for n, text, _ in faults.values():
        write(work.raw / f"Annotations/{n}.xml", text)
    (work.raw / "Annotations/6.xml").rename(work.raw / "Annotations/66.xml")
    work.run("check")
    for code, (n, _, reason) in faults.items():
        assert work.findings[code]["samples"] == [f"images/{n}.png"]
        assert work.table().excluded[f"images/{n}.png"] == reason
    assert work.findings["missing-annotation"]["samples"] == ["images/6.png"]
    assert work.findings["orphan-annotation"]["samples"] == ["Annotations/66.xml"]
    assert boxes_of(work).loc[["images/1.png", "images/3.png"], "x_max"].tolist() == [20, WIDTH]

    work.command("audit", work.raw)
    codes = {finding["code"] for finding in work.json("foldproof-audit/findings.json")["findings"]}
    assert codes >= set(faults)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_boxes_turn_as_pillow_turns_their_image(orientation):
    image = Image.new("L", (30, 20))
    box = (2, 3, 9, 8)
    image.paste(255, box)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    annotation = ImageBoxes([RawBox("cat", box)], (30, 20))
    placed = place_boxes(annotation, orientation, (30, 20), None if orientation > 4 else "stored")
    assert placed.corners.tolist() == [list(ImageOps.exif_transpose(image).getbbox())]
    assert placed.findings == ["boxes-turned"]
    unsized = annotation._replace(size=None)
    assert place_boxes(unsized, orientation, (30, 20), None).findings == ["box-orientation-unknown"]
    assert place_boxes(unsized, orientation, (30, 20), "upright").corners.tolist() == [list(box)]


def noisy_results(truth, seed=0):
    """Return COCO results with misses, doubles, wrong classes and tied scores."""
    rng = np.random.default_rng(seed)
    category_ids = [category["id"] for category in truth["categories"]]
    results = []
    for annotation in truth["annotations"]:
        for _ in range(rng.integers(0, 3)):
            is_right = rng.random() < 0.8
            category_id = annotation["category_id"] if is_right else int(rng.choice(category_ids))
            results.append(
                {
                    "image_id": annotation["image_id"],
                    "category_id": category_id,
                    "bbox": (annotation["bbox"] * rng.normal(1, 0.08, 4)).tolist(),
                    "score": round(rng.random(), 1),
                }
            )
    return results


def assert_agrees_with_pycocotools(work):
    work.command("export", "set", "--format", "coco", "--out", "coco")
    path = work.root / "coco/fold0/annotations/test.json"
    results = write(
        work.root / "results.json", json.dumps(noisy_results(json.loads(path.read_text())))
    )
    coco = COCO(path)
    evaluation = COCOeval(coco, coco.loadRes(str(results)), "bbox")
    for step in (evaluation.evaluate, evaluation.accumulate, evaluation.summarize):
        step()
    metrics = foldproof.load("set").score(results, "noisy")
    names = ["map", "map_50", "map_75", "map_small", "map_medium", "map_large"]
    scores = [metrics["pooled"].get(name, -1) for name in names]
    assert scores == pytest.approx(evaluation.stats[:6], abs=1e-6) and 0.05 < scores[0] < 0.9
    assert metrics["headline"]["value"] == scores[0]
    return metrics


def test_map_is_that_of_pycocotools(work):
    use_boxes(work, count=60)
    work.run("check")
    headline = assert_agrees_with_pycocotools(work)["headline"]
    assert headline["ci_low"] < headline["value"] < headline["ci_high"]


def test_real_coco_with_its_crowd_and_its_gaps_scores_as_in_pycocotools(work, real_data):
    options = ["--from", real_data / "coco", "--set", "split.test=0.8"]
    work.command("add", "set", "--recipe", "coco", *options)
    for stage in ("convert", "manifest", "split", "check"):
        work.command("stage", stage, "set")
    assert len(boxes_of(work)) == 197
    assert boxes_of(work).crowd.sum() == 1
    assert len(work.table("classes")) == 80
    assert_agrees_with_pycocotools(work)
    assert work.table().coco_id["train_2017_small/000000391895.jpg"] == "391895"


def test_a_weight_counts_as_that_many_copies_of_an_image():
    rng = np.random.default_rng(0)
    weights = np.array([2, 0, 1, 3, 1])
    truths = [np.array([[0, 0, 20, 20, 0, 400, 0], [30, 30, 60, 60, 0, 900, 0.0]])] * 5
    predictions = [
        np.column_stack([truth[:, :4] + rng.normal(0, 2, (2, 4)), rng.random(2), [0, 0]])
        for truth in truths
    ]
    matches = [by_size["all"] for by_size in match_boxes(truths, predictions, 100)]
    repeated = average_precision_function(np.repeat(matches, weights).tolist())(np.ones(7))
    assert average_precision_function(matches)(weights)[0] == pytest.approx(repeated[0])


def test_the_truth_scores_one_in_every_form(work):
    use_boxes(work)
    crowded = [(0, x, y, x + 8, y + 8) for x in range(0, 130, 10) for y in range(0, 100, 10)]
    for n in range(0, 30, 5):
        write(work.raw / f"Annotations/{n}.xml", voc(crowded if n % 2 else []))
    assert "scores exactly 1" in work.run()
    assert (work.root / "metrics/set/report.html").read_text().count('class="wide"') >= 24
    benchmark = foldproof.load("set")
    [fold] = benchmark.folds
    predictions = {
        item["sample_id"]: item["target"] | {"scores": np.ones(len(item["target"]["labels"]))}
        for item in fold.dataset("test")
    }
    fold.save_predictions("saved", predictions)
    work.command("export", "set", "--format", "yolo", "--out", "yolo")
    for path in (work.root / "yolo/fold0/labels/test").iterdir():
        if lines := path.read_text():
            write(work.root / "text" / path.name, lines.replace("\n", " 0.9\n"))
    for source in (predictions, "saved", "text", pd.read_csv("saved/fold0/predictions.csv")):
        metrics = benchmark.score(source)
        assert (metrics["headline"]["value"], metrics["pooled"]["max_detections"]) == (1, 130)

    resized = fold.dataset("test", size=50)
    assert max(resized[index]["target"]["boxes"].sum(0).max() for index in range(len(resized))) > 0
    assert all((resized[index]["target"]["boxes"] <= 50).all() for index in range(len(resized)))
    normalised = {
        id_: target | {"boxes": target["boxes"] / 200} for id_, target in predictions.items()
    }
    with pytest.raises(foldproof.InputError, match="expected boxes in pixels"):
        benchmark.score(normalised)


def test_a_difficult_object_need_not_be_found(work):
    use_boxes(work)
    for n in range(0, 30, 5):
        write(
            work.raw / f"Annotations/{n}.xml",
            voc(objects(1), extra_tags="<difficult>1</difficult>"),
        )
    scores = []
    for rule in ("ignore", "count"):
        work.scoring = {"difficult": rule}
        work.run("check")
        benchmark = foldproof.load("set")
        easy = benchmark.boxes.query("difficult == 0").assign(score=1)
        scores.append(benchmark.score(easy[easy.sample_id.isin(benchmark.folds[0].ids("test"))]))
    assert scores[0]["headline"]["value"] == 1 > scores[1]["headline"]["value"]


@pytest.mark.parametrize("form", ["coco", "yolo"])
def test_a_round_trip_keeps_boxes_within_half_a_pixel(work, form):
    use_boxes(work)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture(4, size=(WIDTH, HEIGHT)).save(work.raw / "images/4.png", exif=exif)
    work.run("check")
    work.command("export", "set", "--format", form, "--out", "out")
    work.command("add", "back", "--recipe", form, "--from", "out/fold0")
    for stage in ("convert", "manifest"):
        work.command("stage", stage, "back")
    before, after = (
        boxes_of(work, name)
        .rename(lambda id_: id_.replace("-", "/").rpartition("/")[2])
        .sort_index(kind="stable")
        for name in ("set", "back")
    )
    assert before.index.equals(after.index)
    assert (before - after)[["class_id", *CORNERS]].abs().max().max() < 0.01
    assert len(read_csv(work.root / "data/manifests/back/samples.csv")) == 30


def test_a_changed_box_needs_a_new_version_and_breaks_the_trace(work):
    use_boxes(work, write_coco)
    work.run()
    work.command("trace", "set")
    write_coco(work.raw, {n: objects(n + (n == 3)) for n in range(30)})
    assert "instances.json" in work.command("trace", "set", status=1)
    assert "1 sample with another annotation" in work.run("split", status=1)


def test_the_manuals_example_scores_the_truth(work):
    use_boxes(work)
    work.run("check")
    run_example("# detection.py")
    assert work.json("metrics/set/results/truth.json")["result"]["status"] == "verified"


@pytest.mark.parametrize(
    ("files", "source", "message"),
    [
        ({"b.csv": "path,class,x,y,w,h\n0,cat,.1,.1,.5,.5"}, {}, "expected `units: pixels`"),
        (
            {"b.csv": "path,width,height,class,xmin,ymin,xmax,ymax\n0,200,160,cat,5,5,9,9"},
            {},
            "xyxy",
        ),
        ({"labels/0.txt": "0 .5 .5 .2 .2 .9"}, {}, "confidences"),
        ({"labels/0.txt": "0 .5 .5 .4 .4 .45 .45 .55 .55"}, {}, "fit both"),
        ({"labels/0.txt": "0 .5 .5 .2 .2 .1 .1", "a.yml": "kpt_shape: [2, 2]"}, {}, "a.yml says"),
        (
            {"labels/0.txt": "0 .5 .5 .2 .2"},
            {"names": ["Platelets"], "class_map": {"Platelet": "ignore"}},
            "Did you mean 'Platelets'",
        ),
    ],
)
def test_boxes_that_would_be_misread_are_refused(work, files, source, message):
    use_boxes(work, count=2)
    for name, text in files.items():
        write(work.raw / name, text)
    convention = {"form": "xywh", "units": "pixels"}
    boxes = "**" + next(iter(files))[-4:]
    work.dataset["sources"][0] |= {"boxes": boxes, "convention": convention, **source}
    assert message in work.run("convert", status=2)


def test_patients_variants_and_unlabelled_folders(work):
    names = ["a/0", "a/1", "a/2_jpg.rf.ab12", "a/2_jpg.rf.cd34", "a/3", "unlabelled/4"]
    save(work.raw, {f"{name}.png": picture(name) for name in names})
    rows = (
        f"{name}.png,cat,1,1,9,9,{patient}\n"
        for name, patient in zip(names, ["p", "p", "", ""], strict=False)
    )
    write(work.raw / "b.csv", "path,class,x1,y1,x2,y2,PatientID\n" + "".join(rows))
    convention = {"form": "xyxy", "units": "pixels"}
    work.dataset = {"sources": [{"images": "**", "boxes": "b.csv", "convention": convention}]}
    work.run("manifest")
    assert pd.factorize(work.table().group)[0].tolist() == [0, 0, 1, 1, 2, 3]
    assert work.table().excluded.tolist() == [""] * 5 + ["no annotation"]


def test_a_repeated_box_is_one_object_and_a_table_has_one_class(work):
    images = {number: objects(number) * 2 for number in range(1, 20) if number % 5}
    save(work.raw, {f"images/{n}.png": picture(n, size=(WIDTH, HEIGHT)) for n in images})
    work.dataset = {"sources": [{"images": "images/{id}", **write_yolo(work.raw, images)}]}
    work.task = "detection"
    work.split = {"protocol": "holdout"}
    work.run("check")
    assert work.findings["repeated-box"]["count"] == len(images)
    benchmark = foldproof.load("set")
    rows = [(id_, *box, 0.9) for id_ in benchmark.folds[0].ids("test") for box in objects(int(id_))]
    table = pd.DataFrame(rows, columns=["sample_id", "class_id", *CORNERS, "score"])
    assert benchmark.score(table)["headline"]["value"] == 1
    with pytest.raises(foldproof.InputError, match="--column"):
        benchmark.score(table.assign(output="dog"))
    assert benchmark.score(table.assign(pred_class="dog"))["headline"]["value"] < 0.6
    with pytest.raises(foldproof.InputError, match="one box in each row"):
        benchmark.score(table.assign(pred_x_min=1))
    with pytest.raises(foldproof.InputError, match="whole number"):
        benchmark.score(table.assign(class_id=0.9))
