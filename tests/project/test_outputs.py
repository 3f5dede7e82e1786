"""foldproof, and DVC on its behalf, replace only what foldproof wrote."""

import shutil

import pytest
import yaml

from foldproof.project.setup import TEMPLATES
from helpers import TINY, draw, grid, shell, snapshot, write

STAGE_BY_PATH = {
    "data/masks/set/keep.txt": "convert",
    "data/masks/set/labels.json": "convert",
    "data/manifests/set/samples.csv": "manifest",
    "data/manifests/set/README.md": "manifest",
    "data/splits/set/draft.json": "split",
    "metrics/set/findings.json": "split",
    "data/caches/set/a/cache.json": "cache",
    "data/models/set/a/seed0.safetensors": "train",
    "metrics/set.json": "evaluate",
    "metrics/set/scores.csv": "evaluate",
    "metrics/set/report.html": "evaluate",
    "metrics/set/provenance.json": "evaluate",
    "metrics/set/plots/loss.png": "evaluate",
    "metrics/set/tables/final.csv": "evaluate",
}


@pytest.mark.parametrize("path", STAGE_BY_PATH)
def test_a_file_of_the_users_stops_the_first_run(work, path):
    draw(work.raw, *grid(numbers=range(4)))
    work.split["version"] = "draft"
    user_file = write(work.root / path, '{"mine": 1}')
    assert path in work.run(STAGE_BY_PATH[path], status=2)
    assert user_file.read_text() == '{"mine": 1}'


def test_a_file_put_among_earlier_outputs_stops_the_next_run(work):
    draw(work.raw, *grid(numbers=range(4)))
    work.baseline = TINY | {"steps": 2}
    work.run()
    added = {
        "data/masks/set/corrected/1.png": "convert",
        "data/manifests/set/notes.md": "manifest",
        "data/caches/set/a/mine.npz": "cache",
        "data/models/set/best/seed0.safetensors": "train",
        "metrics/set/plots/loss.csv": "evaluate",
    }
    for path, stage in added.items():
        user_file = write(work.root / path, "mine")
        before = snapshot(work.root / "data", work.root / "metrics")
        assert path in work.run(stage, status=2, first=stage)
        assert snapshot(work.root / "data", work.root / "metrics") == before
        user_file.unlink()
    write(work.root / "data/models/set/.DS_Store", "")
    work.run()


def test_a_named_result_replaces_only_an_earlier_one(work):
    draw(work.raw, *grid())
    work.run("check")
    table = write(work.root / "p.csv", "id,label\n" + "".join(f"{id_},cat\n" for id_ in grid()))
    for _ in range(2):
        work.command("score", "set", table, "--name", "mine")
    user_file = write(work.root / "metrics/set/results/mine/plots/roc.svg", "mine")
    assert "roc.svg" in work.command("score", "set", table, "--name", "mine", status=2)
    assert user_file.exists()


def test_dvc_deletes_nothing_for_a_benchmark_written_by_hand(tmp_path, preloaded):
    shell(tmp_path, "foldproof", "init")
    draw(tmp_path / "data/raw/set", *grid(numbers=range(4)))
    write(tmp_path / "data/curated/set/README.md", "")
    params = yaml.safe_load((tmp_path / "params.yaml").read_text())
    params["datasets"]["set"] = {"sources": [{"images": "{domain}/{class}/*"}]}
    params["benchmarks"]["set"] = {
        "dataset": "set",
        "task": "classification",
        "split": {"protocol": "holdout"},
        "baseline": {"model": "none"},
        "scoring": {},
    }
    write(tmp_path / "params.yaml", yaml.safe_dump(params))
    user_file = write(tmp_path / "data/masks/set/keep.txt", "the only copy")
    assert "keep.txt" in shell(tmp_path, "dvc", "repro", status=1)
    assert user_file.read_text() == "the only copy"


def outputs_in(path):
    """Return every output of every stage in a dvc.yaml."""
    stages = yaml.safe_load(path.read_text())["stages"].values()
    sections = (
        stage["do"].get(name, []) for stage in stages for name in ("outs", "metrics", "plots")
    )
    return [output for section in sections for output in section]


def test_every_output_persists():
    outputs = outputs_in(TEMPLATES / "dvc.yaml")
    assert len(outputs) == 13
    assert all(flags["persist"] for output in outputs for flags in output.values())


@pytest.mark.parametrize("command", [["init"], ["add", "set", "--recipe", "domain-folders"]])
def test_an_older_pipeline_is_given_persist(work, command):
    draw(work.raw, *grid(numbers=range(4)))
    text = (TEMPLATES / "dvc.yaml").read_text()
    without_persist = text.replace(": {persist: true}", "").replace(", persist: true", "")
    write(work.root / "dvc.yaml", without_persist)
    shutil.copyfile(TEMPLATES / "params.yaml", work.root / "params.yaml")
    work.command(*command)
    assert outputs_in(work.root / "dvc.yaml") == outputs_in(TEMPLATES / "dvc.yaml")
