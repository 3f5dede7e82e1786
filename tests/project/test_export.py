"""Each export, read back as its consumer reads it."""

import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import foldproof
from helpers import draw, draw_classes, draw_pairs, grid, save, snapshot, write

PARTS = ("train", "val", "test")


def export(work, name, out="out", status=0):
    return work.command("export", "set", "--format", name, "--out", out, status=status)


@pytest.fixture
def pets(work):
    """Check a classification benchmark with a rare class and two file names that look alike."""
    draw(work.raw, *grid(), "b/owl/1.png", "a/cat/a b.png", "a/cat/a-b.png")
    work.dataset["class_sets"] = "all"
    work.run("check")
    return work


@pytest.fixture
def spots(work):
    """Check a segmentation benchmark with two images a patient, and ignored pixels in one mask."""
    draw_pairs(work.raw, range(24))
    mask = np.array(Image.open(work.raw / "masks/0.png"), np.uint8)
    mask[0] = 255
    save(work.raw, {"masks/0.png": Image.fromarray(mask)})
    work.use_masks(mask_values={0: "background", 1: "spot", 255: "ignore"})
    write(
        work.curated / "groups.csv", "id,patient\n" + "".join(f"{n},{n // 2}\n" for n in range(24))
    )
    work.split |= {"protocol": "k-fold", "folds": 2}
    work.run("check")
    return work


def test_lists_name_each_part_and_pass_an_audit(pets):
    export(pets, "lists")
    for name, fold in pets.folds().items():
        files = {part: pets.root / f"out/{name}/{part}.txt" for part in PARTS}
        assert all(files[part].read_text().splitlines() == fold[part] for part in PARTS)
        options = [option for part in PARTS for option in (f"--{part}", files[part])]
        assert "No leaks" in pets.command("audit", pets.raw, *options, "--groups", "out/groups.csv")


def test_csv_rows_can_come_back_as_verified_predictions(pets):
    export(pets, "csv")
    table = pd.read_csv("out/samples.csv")
    ids = table.groupby(["fold", "split"]).sample_id.agg(list)
    assert all(
        ids[name, part] == fold[part] for name, fold in pets.folds().items() for part in PARTS
    )
    table[table.fold == "a"].to_csv("a.csv", index=False)
    pets.command("audit", pets.raw, "--train", "a.csv", "--val", "a.csv", "--test", "a.csv")
    result = foldproof.load("set").score(table[table.split == "test"].assign(label="cat"))
    assert result["result"]["status"] == "verified" and result["folds"]["c"]["accuracy"] == 0.5


def test_csv_holds_the_episodes(work):
    draw_classes(work.raw)
    work.use_episodes()
    work.run("check")
    export(work, "csv")
    rows = pd.read_csv("out/episodes.csv", dtype=str).query("fold == 'fold1' and split == 'test'")
    expected = foldproof.load("set").folds[1].episodes()
    assert rows["query"].tolist() == expected["query"].tolist()
    supports = [row.dropna().tolist() for _, row in rows.filter(like="support").iterrows()]
    assert supports == expected.supports.tolist()
    assert "Use --format csv" in export(work, "folders", "other", status=2)


def test_folders_number_their_classes_alike_in_every_domain(pets):
    export(pets, "domain-folders")
    for name, fold in pets.folds().items():
        for part in PARTS:
            root = pets.root / "out" / name / part
            for domain in root.iterdir():
                assert sorted(folder.name for folder in domain.iterdir()) == ["cat", "dog", "owl"]
            exported = [
                (path.parent.relative_to(root).as_posix(), path.read_bytes())
                for path in root.glob("*/*/*")
            ]
            expected = [
                (id_.rpartition("/")[0], (pets.raw / id_).read_bytes()) for id_ in fold[part]
            ]
            assert sorted(exported) == sorted(expected)
    assert "No leaks" in pets.command("audit", "out/a", "--groups", "out/a/groups.csv")
    predictions = {path.name: path.parent.name for path in pets.root.glob("out/*/test/*/*/*")}
    assert foldproof.load("set").score(predictions)["headline"]["value"] == 1


def test_folders_of_masks(spots):
    export(spots, "folders")
    id_ = spots.folds()["fold1"]["val"][0]
    assert np.array_equal(Image.open(f"out/fold1/val/all/masks/{id_}.png"), spots.mask(id_))
    assert "No leaks" in spots.command("audit", "out/fold1", "--groups", "out/fold1/groups.csv")


def case_names(folder):
    return sorted(path.name.removesuffix(".png").removesuffix("_0000") for path in folder.iterdir())


def test_nnunet_gets_no_test_case_to_fit_on_and_its_predictions_come_back(spots):
    export(spots, "nnunet")
    for number, (name, fold) in enumerate(spots.folds().items(), 1):
        root = spots.root / f"out/Dataset00{number}_set-{name}"
        dataset = json.loads((root / "dataset.json").read_text())
        cases = {folder.name: case_names(folder) for folder in root.glob("*T[rs]")}
        seen_ids = sorted(fold["train"] + fold["val"])
        assert cases == {"imagesTr": seen_ids, "labelsTr": seen_ids, "imagesTs": fold["test"]}
        assert json.loads((root / "splits_final.json").read_text()) == [
            {"train": fold["train"], "val": fold["val"]}
        ]
        assert dataset["numTraining"] == len(seen_ids)
        assert dataset["labels"] == {"background": 0, "spot": 1, "ignore": 2}
        parts = ["--train", root / "imagesTr", "--test", root / "imagesTs"]
        assert "No leaks" in spots.command("audit", root, *parts, "--groups", root / "groups.csv")
        predictions = {f"{id_}.png": Image.fromarray(spots.mask(id_) % 255) for id_ in fold["test"]}
        prediction_folder = spots.root / "nn" / str(number)
        save(prediction_folder, predictions)
        shutil.copy(root / "dataset.json", prediction_folder)
    mask_with_ignored_pixels = Image.open(next(spots.root.glob("out/*/labelsTr/0.png")))
    assert np.unique(mask_with_ignored_pixels).tolist() == [0, 1, 2]
    result = foldproof.load("set").score("nn")
    assert (result["headline"]["value"], result["result"]["status"]) == (1, "verified")


@pytest.mark.parametrize("name", ["folders", "nnunet"])
def test_writing_to_an_export_changes_nothing_else(spots, name):
    before = snapshot(spots.root / "data")
    export(spots, name)
    for path in (spots.root / "out").rglob("*.png"):
        path.write_bytes(b"resized in place")
    assert snapshot(spots.root / "data") == before


def test_an_export_goes_neither_over_files_nor_into_raw_data(pets, tmp_path):
    write(pets.root / "out/notes.txt", "mine")
    assert "expected a new or empty folder" in export(pets, "lists", status=2)
    download = pets.raw.rename(tmp_path / "download")
    pets.raw.symlink_to(download)
    assert "never written to" in export(pets, "lists", download / "lists", status=2)
    pets.raw.unlink()
    shutil.copytree(download, pets.raw / "download", copy_function=os.symlink)
    assert "never written to" in export(pets, "lists", download / "lists", status=2)


def test_csv_gives_no_test_class_as_a_training_label(work):
    draw_classes(work.raw)
    work.use_episodes(test=0.4, novel_pixels="background")
    work.run("check")
    export(work, "csv")
    rows = pd.read_csv("out/samples.csv").query("fold == 'fold0' and split != 'test'")
    paths = ("data/masks/set/" + rows["mask"]).fillna("out/" + rows.exported_mask)
    assert np.unique([Image.open(path) for path in paths]).tolist() == [0, 4, 5, 6, 255]
