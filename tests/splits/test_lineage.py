"""A trained sample is never tested in a later version, under any name or encoding."""

import shutil

import pytest
from PIL import Image

from helpers import TINY, save, scene, write

IDS = [f"{name}/{name}{chr(97 + n)}.png" for name in ("cat", "dog") for n in range(20)]


@pytest.fixture
def first_fold(work):
    """Freeze a holdout split as v1, and return its fold."""
    save(work.raw, {id_: scene(number, 96) for number, id_ in enumerate(IDS)})
    work.dataset = {"sources": [{"images": "{class}/*"}]}
    work.split = {"version": "v1", "protocol": "holdout"}
    work.run("split")
    return work.folds()["fold0"]


def resave_images(work, new_ids):
    """Save each image under its new id, in the format that the suffix names."""
    images = {new: Image.open(work.raw / old).copy() for old, new in new_ids.items()}
    for old in new_ids:
        (work.raw / old).unlink()
    save(work.raw, images)


def second_version(work):
    """Draw and check v2, and return its fold and what the stages printed."""
    work.split["version"] = "v2"
    output = work.run("check")
    return work.folds("v2")["fold0"], output


RENAMINGS = {
    "converted": {id_: id_.replace(".png", ".bmp") for id_ in IDS},
    "converted with loss, and renamed": {id_: f"{id_[:3]}/x{id_[-5]}y.jpg" for id_ in IDS},
    "numbered anew": dict(zip(IDS, IDS[19::-1] + IDS[:19:-1], strict=True)),
    "numbered anew, and converted": dict(
        zip(IDS, (id_.replace(".png", ".jpg") for id_ in IDS[19::-1] + IDS[:19:-1]), strict=True)
    ),
}


@pytest.mark.parametrize("renaming", RENAMINGS)
def test_every_picture_keeps_its_part(work, first_fold, renaming):
    resave_images(work, new_ids := RENAMINGS[renaming])
    second_fold, _ = second_version(work)
    for part in ("train", "val", "test"):
        assert set(second_fold[part]) == {new_ids[id_] for id_ in first_fold[part]}


def test_without_the_store_samples_are_recognised_by_name(work, first_fold):
    resave_images(work, new_ids := RENAMINGS["converted"])
    shutil.rmtree(work.root / ".foldproof")
    assert set(second_version(work)[0]["test"]) == {new_ids[id_] for id_ in first_fold["test"]}


def test_what_cannot_be_recognised_is_not_tested(work, first_fold):
    renaming = RENAMINGS["converted with loss, and renamed"]
    resave_images(work, {id_: renaming[id_] for id_ in IDS[::2] + first_fold["test"][:2]})
    shutil.rmtree(work.root / ".foldproof")
    second_fold, output = second_version(work)
    assert set(second_fold["test"]) < set(first_fold["test"]) and "will not be tested" in output


def test_new_pictures_are_tested_though_a_trained_one_is_gone(work, first_fold):
    (work.raw / first_fold["train"][0]).unlink()
    save(work.raw, {f"cat/new{chr(97 + n)}.png": scene(100 + n, 96) for n in range(20)})
    second_fold, output = second_version(work)
    assert any("new" in id_ for id_ in second_fold["test"]) and "will not be tested" not in output


def test_rounded_rows_are_not_tested(work):
    def write_table(digits):
        rows = (
            f"{round(n * 1.2345, digits if n % 2 else 4)},{n},{'ab'[n % 3 > 0]}" for n in range(60)
        )
        write(work.raw / "rows.csv", "\n".join(["x,y,class", *rows]))

    write_table(4)
    work.dataset = {"sources": [{"table": "rows.csv", "values": ["x", "y"]}]}
    work.split = {"version": "v1", "protocol": "holdout"}
    work.run("split")
    write_table(1)
    assert set(second_version(work)[0]["test"]) <= set(work.folds()["fold0"]["test"])


def test_kept_weights_know_their_converted_samples(work, first_fold):
    work.baseline = TINY | {"steps": 2}
    work.run("train")
    shutil.copytree(work.root / "data/models/set", work.root / "kept")
    resave_images(work, RENAMINGS["converted"])
    work.split |= {"version": "v2", "seed": 1}
    work.baseline["weights"] = "kept"
    assert "[weights-saw-test]" in work.run(status=1)
