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

WIDTH, HEIGHT, NAMES = 200, 160, ["cat", "dog"]


def objects(number):
    random = np.random.default_rng(number)
    starts, sizes = (
        random.integers(0, 50, (number % 5, 2)),
        random.integers(8, 110, (number % 5, 2)),
    )
    return [
        (at % 2, *start, *start + size)
        for at, (start, size) in enumerate(zip(starts, sizes, strict=True))
    ]


def voc(boxes, size=(WIDTH, HEIGHT), more=""):
    parts = (
        f"<object><name>{NAMES[c]}</name>{more}<bndbox><xmin>{a + 1}</xmin><ymin>{b + 1}</ymin>"
        f"<xmax>{x}</xmax><ymax>{y}</ymax></bndbox></object>"
        for c, a, b, x, y in boxes
    )
    stated = "<size><width>{}</width><height>{}</height></size>".format(*size)
    return f"<annotation>{stated}{''.join(parts)}</annotation>"


def write_voc(root, images):
    for n, boxes in images.items():
        write(root / f"Annotations/{n}.xml", voc(boxes))
    return {"boxes": "**.xml"}


def write_yolo(root, images):
    write(root / "data.yaml", "names: [cat, dog]")
    for n, boxes in images.items():
        lines = (
            f"{c} {(a + x) / 2 / WIDTH} {(b + y) / 2 / HEIGHT} "
            f"{(x - a) / WIDTH} {(y - b) / HEIGHT}\r\n"
            for c, a, b, x, y in boxes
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
                "category_id": (17, 90)[c],
                "bbox": list(map(int, (a, b, x - a, y - b))),
            }
            for n, boxes in images.items()
            for c, a, b, x, y in boxes
        ],
    }
    write(root / "instances.json", json.dumps(content))
    write(root / "captions.json", json.dumps({"images": [], "annotations": []}))
    return {"boxes": "**.json"}


def table_writer(form, units, origin):
    def write_table(root, images):
        lines = ["Boxes", "File;Label;A;B;C;D"]
        for n, (c, a, b, x, y) in ((n, box) for n, boxes in images.items() for box in boxes):
            b, y = (b, y) if origin == "top-left" else (HEIGHT - y, HEIGHT - b)
            first = ((a + x) / 2, (b + y) / 2) if form == "centre" else (a, b)
            numbers = np.array([*first, *((x, y) if form == "xyxy" else (x - a, y - b))], float)
            numbers /= [WIDTH, HEIGHT] * 2 if units == "normalised" else 1
            lines.append(f"{n}.png;{NAMES[c]};" + ";".join(map(str, numbers)).replace(".", ","))
        write(root / "boxes.csv", "\n".join(lines))
        convention = {"form": form, "units": units, "origin": origin, "columns": list("ABCD")}
        return {"boxes": "boxes.csv", "convention": convention}

    return write_table


def use(work, writer=write_voc, count=30):
    save(work.raw, {f"images/{n}.png": picture(n, size=(WIDTH, HEIGHT)) for n in range(count)})
    source = writer(work.raw, images := {n: objects(n) for n in range(count)})
    work.dataset = {"sources": [{"images": "images/*", **source}]}
    work.task, work.split = "detection", {"protocol": "holdout", "test": 0.5}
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
        *(write_voc, write_yolo, write_coco),
        table_writer("xyxy", "pixels", "top-left"),
        table_writer("xywh", "pixels", "bottom-left"),
        table_writer("centre", "normalised", "bottom-left"),
    ],
)
def test_every_format_gives_one_table_and_empty_images_are_kept(work, writer):
    images = use(work, writer, 8)
    output = work.run("manifest")
    found = boxes_of(work)[["class_id", *CORNERS]]
    assert found.to_numpy().tolist() == [list(box) for boxes in images.values() for box in boxes]
    assert set(work.table().excluded) == {""} and "[no-objects] 2 images" in output


def test_a_table_needs_its_convention(work):
    use(work, table_writer("xyxy", "pixels", "top-left"), 3)
    del work.dataset["sources"][0]["convention"]
    assert "expected the source's `convention`" in work.run("convert", status=2)


def test_each_faulty_box_is_a_finding(work):
    use(work, count=12)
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
    codes = {each["code"] for each in work.json("foldproof-audit/findings.json")["findings"]}
    assert codes >= set(faults)


@pytest.mark.parametrize("turn", range(2, 9))
def test_boxes_turn_as_pillow_turns_their_image(turn):
    image = Image.new("L", (30, 20))
    image.paste(255, box := (2, 3, 9, 8))
    image.getexif()[ExifTags.Base.Orientation] = turn
    marked = ImageBoxes([RawBox("cat", box)], (30, 20))
    placed = place_boxes(marked, turn, (30, 20), None if turn > 4 else "stored")
    assert placed.corners.tolist() == [list(ImageOps.exif_transpose(image).getbbox())]
    assert placed.findings == ["boxes-turned"]
    unsized = marked._replace(size=None)
    assert place_boxes(unsized, turn, (30, 20), None).findings == ["box-orientation-unknown"]
    assert place_boxes(unsized, turn, (30, 20), "upright").corners.tolist() == [list(box)]


def noisy_results(truth, seed=0):
    """With misses, doubles, wrong classes and tied scores."""
    random, ids = np.random.default_rng(seed), [each["id"] for each in truth["categories"]]
    return [
        {
            "image_id": each["image_id"],
            "category_id": each["category_id"]
            if random.random() < 0.8
            else int(random.choice(ids)),
            "bbox": (each["bbox"] * random.normal(1, 0.08, 4)).tolist(),
            "score": round(random.random(), 1),
        }
        for each in truth["annotations"]
        for _ in range(random.integers(0, 3))
    ]


def assert_agrees_with_pycocotools(work):
    work.command("export", "set", "--format", "coco", "--out", "coco")
    path = work.root / "coco/fold0/annotations/test.json"
    results = write(
        work.root / "results.json", json.dumps(noisy_results(json.loads(path.read_text())))
    )
    evaluation = COCOeval(coco := COCO(path), coco.loadRes(str(results)), "bbox")
    for step in (evaluation.evaluate, evaluation.accumulate, evaluation.summarize):
        step()
    metrics = foldproof.load("set").score(results, "noisy")
    names = ["map", "map_50", "map_75", "map_small", "map_medium", "map_large"]
    found = [metrics["pooled"].get(name, -1) for name in names]
    assert found == pytest.approx(evaluation.stats[:6], abs=1e-6) and 0.05 < found[0] < 0.9
    assert metrics["headline"]["value"] == found[0]
    return metrics


def test_map_is_that_of_pycocotools(work):
    use(work, count=60)
    work.run("check")
    headline = assert_agrees_with_pycocotools(work)["headline"]
    assert headline["ci_low"] < headline["value"] < headline["ci_high"]


def test_real_coco_with_its_crowd_and_its_gaps_scores_as_in_pycocotools(work, real_data):
    options = ["--from", real_data / "coco", "--set", "split.test=0.8"]
    work.command("add", "set", "--recipe", "coco", *options)
    for stage in ("convert", "manifest", "split", "check"):
        work.command("stage", stage, "set")
    assert (len(boxes_of(work)), boxes_of(work).crowd.sum(), len(work.table("classes"))) == (
        197,
        1,
        80,
    )
    assert_agrees_with_pycocotools(work)
    assert work.table().coco_id["train_2017_small/000000391895.jpg"] == "391895"


def test_a_weight_counts_as_that_many_copies_of_an_image():
    random, weights = np.random.default_rng(0), np.array([2, 0, 1, 3, 1])
    truths = [np.array([[0, 0, 20, 20, 0, 400, 0], [30, 30, 60, 60, 0, 900, 0.0]])] * 5
    answers = [
        np.column_stack([t[:, :4] + random.normal(0, 2, (2, 4)), random.random(2), [0, 0]])
        for t in truths
    ]
    matches = [each["all"] for each in match_boxes(truths, answers, 100)]
    repeated = average_precision_function(np.repeat(matches, weights).tolist())(np.ones(7))
    assert average_precision_function(matches)(weights)[0] == pytest.approx(repeated[0])


def test_the_truth_scores_one_in_every_form(work):
    use(work)
    crowded = [(0, x, y, x + 8, y + 8) for x in range(0, 130, 10) for y in range(0, 100, 10)]
    for n in range(0, 30, 5):
        write(work.raw / f"Annotations/{n}.xml", voc(crowded if n % 2 else []))
    assert "scores exactly 1" in work.run()
    assert (work.root / "metrics/set/report.html").read_text().count('class="wide"') >= 24
    benchmark = foldproof.load("set")
    [fold] = benchmark.folds
    answers = {
        item["sample_id"]: item["target"] | {"scores": np.ones(len(item["target"]["labels"]))}
        for item in fold.dataset("test")
    }
    fold.save_predictions("saved", answers)
    work.command("export", "set", "--format", "yolo", "--out", "yolo")
    for path in (work.root / "yolo/fold0/labels/test").iterdir():
        if lines := path.read_text():
            write(work.root / "text" / path.name, lines.replace("\n", " 0.9\n"))
    for given in (answers, "saved", "text", pd.read_csv("saved/fold0/predictions.csv")):
        metrics = benchmark.score(given)
        assert (metrics["headline"]["value"], metrics["pooled"]["max_detections"]) == (1, 130)

    small = fold.dataset("test", size=50)
    assert max(small[at]["target"]["boxes"].sum(0).max() for at in range(len(small))) > 0
    assert all((small[at]["target"]["boxes"] <= 50).all() for at in range(len(small)))
    shares = {id_: each | {"boxes": each["boxes"] / 200} for id_, each in answers.items()}
    with pytest.raises(foldproof.InputError, match="expected boxes in pixels"):
        benchmark.score(shares)


def test_a_difficult_object_need_not_be_found(work):
    use(work)
    for n in range(0, 30, 5):
        write(work.raw / f"Annotations/{n}.xml", voc(objects(1), more="<difficult>1</difficult>"))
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
    use(work)
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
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
    assert (
        before.index.equals(after.index)
        and (before - after)[["class_id", *CORNERS]].abs().max().max() < 0.01
    )
    assert len(read_csv(work.root / "data/manifests/back/samples.csv")) == 30


def test_a_changed_box_needs_a_new_version_and_breaks_the_trace(work):
    use(work, write_coco)
    work.run()
    work.command("trace", "set")
    write_coco(work.raw, {n: objects(n + (n == 3)) for n in range(30)})
    assert "instances.json" in work.command("trace", "set", status=1)
    assert "1 sample with another annotation" in work.run("split", status=1)


def test_the_manuals_example_scores_the_truth(work):
    use(work)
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
        ({"labels/0.txt": "0 .5 .5 .2 .2 .1 .1 2 .9 .9 2"}, {}, "key points"),
        ({"labels/0.txt": "0 .5 .5 .2 .2", "data.yaml": "kpt_shape: [2, 2]"}, {}, "key points"),
        (
            {"labels/0.txt": "0 .5 .5 .2 .2"},
            {"names": ["Platelets"], "class_map": {"Platelet": "ignore"}},
            "Did you mean 'Platelets'",
        ),
    ],
)
def test_boxes_that_would_be_misread_are_refused(work, files, source, message):
    use(work, count=2)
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
        f"{name}.png,cat,1,1,9,9,{who}\n"
        for name, who in zip(names, ["p", "p", "", ""], strict=False)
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
    work.task, work.split = "detection", {"protocol": "holdout"}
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
