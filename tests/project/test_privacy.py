"""A private project keeps sample ids out of git, and its clones keep its splits."""

import shutil

import pytest

import foldproof
from helpers import draw, grid, shell, write

# "MRN" stands for a medical record number, and is what the tests search for.
IDS = [id_.replace(".png", "MRN.png") for id_ in grid(numbers=range(5))]


@pytest.fixture
def private(work):
    """Make `work` a private project, and run every stage."""
    (work.root / "dvc.yaml").unlink()
    work.command("init", "--private")
    draw(work.raw, *IDS)
    work.split = {"version": "v1", "protocol": "holdout"}
    work.run()


def files_with_ids(work):
    """Stage everything in git, and return the staged files that hold a sample id."""
    shell(work.root, "git", "add", "-A")
    staged = shell(work.root, "git", "ls-files").splitlines()
    return [path for path in staged if b"MRN" in (work.root / path).read_bytes()]


def test_no_command_leaves_an_id_where_git_takes_it(work, private):
    for name in ("csv", "lists", "folders"):
        work.command("export", "set", "--format", name, "--out", name)
    write(work.root / "reports/notes.md", "")
    for options in ([], ["--out", "reports"]):
        work.command("audit", work.raw, *options)
    benchmark = foldproof.load("set")
    [fold] = benchmark.folds
    for _ in range(2):
        saved = fold.save_predictions("reports", dict.fromkeys(fold.ids("test"), "cat"))
    benchmark.score(saved, name="mine")
    assert files_with_ids(work) == []
    assert "reports/notes.md" in shell(work.root, "git", "ls-files")


def test_a_failed_check_leaves_no_id(work, private):
    shutil.copyfile(work.raw / IDS[0], work.raw / IDS[1])
    work.split = {"version": "v2", "protocol": "k-fold", "group_by": "none"}
    work.run("check", status=1)
    assert b"MRN" in (work.root / "metrics/set/findings.json").read_bytes()
    assert files_with_ids(work) == []


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("record", ["versions.json", "provenance.json"])
def test_a_clone_without_the_split_draws_no_other(work, private, version, record):
    shutil.rmtree(work.root / "data/splits")
    for path in (work.root / "metrics/set").glob("*.json"):
        if path.name != record:
            path.unlink()
    draw(work.raw, "a/cat/new.png")
    work.split["version"] = version
    assert "dvc pull" in work.run("split", status=1)
    assert not list(work.root.glob("data/splits/set/*"))


def test_a_clone_with_the_same_data_may_draw_the_same_split(work, private):
    folds = work.folds()
    shutil.rmtree(work.root / "data/splits")
    work.run("split")
    assert work.folds() == folds


def test_init_keeps_a_project_private_and_cannot_hide_committed_ids(work, private, tmp_path):
    before = (work.root / "dvc.yaml").read_text()
    work.command("init")
    assert (work.root / "dvc.yaml").read_text() == before
    public = tmp_path / "public"
    work.command("init", public)
    write(public / "data/splits/set/v1.json", "{}")
    shell(public, "git", "add", "-A")
    assert "history" in work.command("init", public, "--private", status=2)
