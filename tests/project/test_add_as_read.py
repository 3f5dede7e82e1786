"""`add` without a recipe stores the reading, and the pipeline asks before an id can leak."""

import json

import pandas as pd
import pytest
import yaml

import foldproof
from helpers import draw, draw_pairs, grid, write

QUICK = ("--set", "baseline.model=none", "links.near=false", "links.sequences=false")


def add(work, *options, status=0):
    return work.command(
        "add", "own", "--from", "download", "--freeze", *options, *QUICK, status=status
    )


def fold_of(work):
    [fold] = json.loads((work.root / "data/splits/own/v1.json").read_text())["folds"].values()
    return fold


def dataset_of(work):
    return yaml.safe_load((work.root / "params.yaml").read_text())["datasets"]["own"]


def draw_people(work, column, **others):
    """A table of four pictures each of 15 people."""
    table = pd.DataFrame(
        {"path": [f"{n * 7 % 60}.png" for n in range(60)], "label": [n // 4 % 2 for n in range(60)]}
    )
    table = table.assign(**{column: [f"K{n // 4}" for n in range(60)]}, **others)
    draw(work.root / "download", *table.path)
    table.to_csv(work.root / "download/labels.csv", index=False)
    return table.set_index("path")[column]


def test_the_reading_goes_into_params_and_the_downloads_split_is_frozen(work):
    paths = [
        f"{part}/imgs/{'ab'[person % 2]}/patient{person}_{view}.png"
        for part, people in (("seg_train", range(20)), ("seg_test", range(19, 24)))
        for person in people
        for view in (part, f"{part}2")
    ]
    draw(work.root / "download", *paths)
    add(work)
    [source] = dataset_of(work)["sources"]
    assert source["parts"] == {"train": ["seg_train"], "test": ["seg_test"]}
    assert (source["class"], source["group"]) == ("{folder1}", ["{patient#}"])
    fold = fold_of(work)
    assert fold["test"] == sorted(paths[40:]) and sorted(fold["withheld"]) == paths[38:40]
    assert foldproof.load("own").classes.canonical_name.tolist() == ["a", "b"]


def test_lists_from_elsewhere_are_frozen_as_they_are(work):
    paths = grid(["x"], numbers=range(8))
    draw(work.root / "download", *paths)
    parts = {"train": paths[::2], "val": paths[1::4], "test": paths[3:-1:4]}
    for part, own in parts.items():
        write(work.root / f"{part}.txt", "\n".join(own))
    add(work, *(option for part in parts for option in (f"--{part}", f"{part}.txt")))
    fold = fold_of(work)
    assert {part: fold[part] for part in parts} == parts and list(fold["withheld"]) == paths[-1:]


def test_masks_are_found_and_paired(work):
    draw_pairs(work.root / "download", range(20))
    (work.root / "download/masks").rename(work.root / "download/Wahrheit")
    add(work)
    assert dataset_of(work)["sources"][0]["masks"] == "**/Wahrheit/**"
    assert len(list((work.root / "data/masks/own").rglob("*.png"))) == 20


def test_nothing_is_added_while_a_table_is_not_understood(work):
    draw(work.root / "download", *grid(["x"]))
    (work.root / "download/patients.xls").write_bytes(bytes(9))
    assert "--ignore patients.xls" in add(work, status=2)
    assert "own" not in (work.root / "params.yaml").read_text()


@pytest.mark.parametrize("recipe", [(), ("--recipe", "table")])
def test_a_possible_id_is_asked_about_before_the_split_is_frozen(work, recipe):
    people = draw_people(work, "proband")
    holdout = ("--set", "split.protocol=holdout")
    assert "foldproof add own --group proband" in add(work, *recipe, *holdout, status=2)
    assert not (work.root / "data/splits/own/v1.json").exists()
    work.command("add", "own", "--group", "proband", "--freeze")
    fold = fold_of(work)
    assert set(people[fold["test"]]).isdisjoint(people[fold["train"] + fold["val"]])


def test_every_kind_of_id_stays_whole(work):
    people = draw_people(work, "patient", group=[f"visit{n}" for n in range(60)])
    add(work, "--recipe", "table", "--set", "split.protocol=holdout")
    fold = fold_of(work)
    assert set(people[fold["test"]]).isdisjoint(people[fold["train"] + fold["val"]])


def test_a_frozen_split_that_a_new_possible_id_crosses_is_undecided(work):
    draw_people(work, "proband")
    add(work, "--not-group", "proband", "--set", "split.protocol=holdout")
    work.command("add", "own", "--set", "not_group=[]")
    assert "[possible-id]" in work.command("add", "own", "--freeze", status=2)
    assert work.json("metrics/own/findings.json")["verdict"] == "undecided"
    with pytest.raises(foldproof.CheckError, match="possible-id"):
        foldproof.load("own")
