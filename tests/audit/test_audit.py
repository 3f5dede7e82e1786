"""`foldproof audit` finds each kind of leak in a folder, and leaves the data untouched."""

import json
import shutil
import sys

import pytest
from PIL import Image, ImageDraw

from foldproof.utils.csv_files import read_csv
from helpers import draw, film, grid, save, scene, shell, snapshot, write

FILES = grid(["x"], numbers=range(6))
TRAIN, VAL, TEST = FILES[::3], FILES[1::3], FILES[2::3]


@pytest.fixture
def data(work):
    draw(work.root / "data", *FILES)
    return work.root / "data"


def audit(work, *arguments, status=0, **lists):
    """Audit data/ with a list file for each part in `lists`, and return the samples by code."""
    for part, lines in lists.items():
        arguments += (f"--{part}", write(work.root / f"{part}.txt", "\n".join(lines)))
    work.command("audit", "data", *arguments, status=status)
    findings = json.loads((work.root / "foldproof-audit/findings.json").read_text())["findings"]
    assert all(finding["advice"] and finding["count"] for finding in findings)
    return {finding["code"]: finding["samples"] for finding in findings}


def test_a_sound_split_passes_and_the_data_is_untouched(work, data):
    before = snapshot(data)
    assert audit(work, train=TRAIN, val=VAL, test=TEST) == {}
    assert snapshot(data) == before
    samples = read_csv(work.root / "foldproof-audit/samples.csv").set_index("sample_id")
    assert samples.loc[VAL[0], ["split", "class_name"]].tolist() == ["val", "cat"]


@pytest.mark.parametrize(
    ("changes", "code", "samples"),
    [
        ({"train": TRAIN + TEST[:1]}, "id-overlap", TEST[:1]),
        ({"train": TRAIN + VAL, "val": TEST}, "validation-is-test", TEST),
        ({"test": FILES}, "test-is-everything", FILES),
        ({"test": []}, "no-test-part", []),
        ({"test": [*TEST, "x/cat/gone.png 1"]}, "missing-file", ["x/cat/gone.png"]),
        ({"test": TEST + TEST[:1]}, "repeated-id", TEST[:1]),
        ({"test": [*TEST, "0.png"]}, "ambiguous-line", ["0.png"]),
    ],
)
def test_each_way_to_fail_has_its_code(work, data, changes, code, samples):
    lists = {"train": TRAIN, "val": VAL, "test": TEST} | changes
    assert audit(work, status=1, **lists)[code] == samples


def test_unlisted_files_and_no_validation_only_warn(work, data):
    assert audit(work, train=TRAIN, test=TEST) == {"unlisted-file": VAL, "no-validation-part": []}


def test_declared_groups_are_checked(work, data):
    groups = write(work.root / "g.csv", f"file;patient\n{TRAIN[0]};7\n{TEST[0]};7\n")
    findings = audit(work, "--groups", groups, status=1, train=TRAIN, val=VAL, test=TEST)
    assert findings["group-across-parts"] == [TRAIN[0], TEST[0]]


def test_one_table_can_hold_every_part(work, data):
    parts = {"Training": TRAIN, "valid": VAL, "test": TEST}
    rows = "".join(f"{path},{part}\n" for part, paths in parts.items() for path in paths)
    table = write(work.root / "all.csv", "image,split\n" + rows)
    assert audit(work, "--train", table, "--val", table, "--test", table) == {}


def test_part_folders_are_recognised_and_their_copies_found(work):
    data = work.root / "data"
    draw(data, *grid(["train", "Val", "test"], numbers=range(3)))
    save(data, {"train/cat/a.png": scene(0), "test/dog/b.jpg": scene(0).rotate(90)})
    shutil.copy(data / "train/cat/0.png", data / "Val/cat/copy.png")
    write(data / "test/cat/bad.jpg", "<html>")
    assert audit(work, status=1) == {
        "copy-across-parts": ["Val/cat/copy.png", "train/cat/0.png"],
        "near-copy-across-parts": ["test/dog/b.jpg", "train/cat/a.png"],
        "conflicting-labels": ["test/dog/b.jpg", "train/cat/a.png"],
        "broken-file": ["test/cat/bad.jpg"],
    }


def test_a_part_may_lie_outside_the_folder(work, data):
    draw(work.root / "outside", "1.png")
    shutil.copy(data / FILES[0], work.root / "outside/2.png")
    findings = audit(work, "--train", "data", "--test", "outside", status=1)
    assert findings["copy-across-parts"] == [f"data/{FILES[0]}", "outside/2.png"]


def test_labels_can_come_from_the_lists(work):
    save(work.root / "data", {"1.png": scene(0), "2.jpg": scene(0), "3.png": scene(1)})
    assert audit(work, train=["1.png 0", "2.jpg 1"], test=["3.png 1"])["conflicting-labels"]


@pytest.mark.parametrize(
    ("folder", "line"), [("Ground Truth", "{n}"), ("targets", "frames/{n}.png targets/{n}.png")]
)
def test_frames_of_one_video_are_caught_and_masks_set_aside(work, folder, line):
    frames = [image for video in range(4) for image in film(video)]
    mask = Image.new("L", (150, 150))
    ImageDraw.Draw(mask).ellipse((30, 30, 90, 90), 255)
    for number, image in enumerate(frames):
        save(work.root / "data", {f"frames/{number}.png": image, f"{folder}/{number}.png": mask})
    lines = [line.format(n=n) for n in range(80)]
    findings = audit(work, status=1, train=lines[:30], val=lines[60:], test=lines[30:60])
    assert findings == {"sequence-across-parts": [f"frames/{n}.png" for n in range(20, 40)]}


def test_a_class_called_mask_is_no_mask(work):
    draw(work.root / "data", "mask/1.png", "face/1.png")
    assert "2 classes: face, mask" in work.command("audit", "data")


def test_it_writes_neither_into_the_data_nor_over_other_files(work, data):
    assert "outside the data" in work.command("audit", "data", "--out", "data/out", status=2)
    write(work.root / "samples.csv", "mine")
    assert "found samples.csv" in work.command("audit", "data", "--out", ".", status=2)
    assert (work.root / "samples.csv").read_text() == "mine"


def test_it_needs_no_project_and_no_torch(tmp_path):
    draw(tmp_path / "data", *FILES)
    code = (
        "import os, sys, foldproof.cli.main as cli; os.environ['FOLDPROOF_STORE'] = 'store';"
        "print(cli.run(['audit', 'data']), 'torch' in sys.modules)"
    )
    assert shell(tmp_path, sys.executable, "-c", code).endswith("0 False\n")
