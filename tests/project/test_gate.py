"""`load`, `score` and `export` use a split only if the current inputs have passed its check."""

import os
import shutil

import pytest

import foldproof
from helpers import draw, grid, write


@pytest.fixture
def fold(work):
    draw(work.raw, *grid())
    work.split = {"protocol": "holdout"}
    work.run("check")
    return foldproof.load("set").folds[0]


def declare_pair(work, train, test):
    write(work.curated / "pairs.csv", f"a,b,verdict\n{train},{test},same\n")


def declare_group(work, train, test):
    write(work.curated / "groups.csv", f"id,group\n{train},p\n{test},p\n")


def exclude(work, train, test):
    write(work.curated / "exclusions.csv", f"id\n{test}\n")


def copy_over_test_file(work, train, test):
    """Replace a test file with a training file, and keep its modification time."""
    times = (work.raw / test).stat()
    shutil.copyfile(work.raw / train, work.raw / test)
    os.utime(work.raw / test, ns=(times.st_atime_ns, times.st_mtime_ns))


def add_file(work, train, test):
    draw(work.raw, "a/cat/new.png")


def assert_all_refuse(work, sample_ids):
    """Assert that `load`, `score` and `export` all refuse the split."""
    with pytest.raises(foldproof.CheckError, match="dvc repro"):
        foldproof.load("set")
    table = write(work.root / "p.csv", "id,label\n" + "".join(f"{id_},cat\n" for id_ in sample_ids))
    work.command("score", "set", table, status=1)
    work.command("export", "set", "--format", "csv", "--out", "out", status=1)


@pytest.mark.parametrize(
    "change", [declare_pair, declare_group, exclude, copy_over_test_file, add_file]
)
def test_a_change_after_the_check_closes_the_gate(work, fold, change):
    loaded = foldproof.load("set")
    change(work, fold.ids("train")[0], fold.ids("test")[0])
    assert_all_refuse(work, fold.ids("test"))
    with pytest.raises(foldproof.CheckError):
        loaded.score(dict.fromkeys(fold.ids("test"), "cat"))


def test_a_new_manifest_without_a_new_check_closes_the_gate(work, fold):
    declare_pair(work, fold.ids("train")[0], fold.ids("test")[0])
    work.run("manifest")
    assert_all_refuse(work, fold.ids("test"))
    work.run("cache", status=1, first="cache")


@pytest.mark.parametrize("change", [declare_pair, declare_group, exclude])
def test_without_the_raw_data_the_curated_tables_still_count(work, fold, change):
    shutil.rmtree(work.raw)
    assert foldproof.load("set").version == "v1"
    change(work, fold.ids("train")[0], fold.ids("test")[0])
    assert_all_refuse(work, fold.ids("test"))


def test_an_edited_list_closes_the_gate(work):
    draw(work.raw, *grid())
    write(work.curated / "train.txt", "\n".join(grid("ab")))
    write(work.curated / "test.txt", "\n".join(grid("c")))
    work.split = {"protocol": "lists", "lists": {"train": "train.txt", "test": "test.txt"}}
    work.run("check")
    write(work.curated / "train.txt", "\n".join(grid()))
    assert_all_refuse(work, grid("c"))


def test_touching_a_file_or_undoing_a_change_leaves_the_gate_open(work, fold):
    declare_pair(work, fold.ids("train")[0], fold.ids("test")[0])
    (work.curated / "pairs.csv").unlink()
    (work.raw / fold.ids("test")[0]).touch()
    assert foldproof.load("set").folds[0].ids("test") == fold.ids("test")
