"""What each release has stored still opens, whole. Never make an archive in stored/ again."""

import json
import shutil
import tarfile

import pytest

import foldproof
from foldproof.project.history.stored import load_result
from foldproof.project.paths import Project
from foldproof.project.setup.add import DEMOS
from foldproof.project.stages import STAGES
from foldproof.utils.yaml_files import read_yaml
from helpers import REPOSITORY, snapshot

RELEASES = sorted((REPOSITORY / "tests/stored").glob("*.tar.xz"))


def unpacked(work, release):
    with tarfile.open(release) as archive:
        archive.extractall(work.root, filter="data")
    params = read_yaml(work.root / "params.yaml")
    for name in params["datasets"]:
        if (DEMOS / name).is_dir():
            shutil.copytree(DEMOS / name, work.root / "data/raw" / name)
    return params


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_params_manifests_splits_and_results_open(work, release):
    params = unpacked(work, release)
    splits = snapshot(work.root / "data/splits")
    for name in params["benchmarks"]:
        stored = work.json(f"metrics/{name}.json")
        assert foldproof.load(name).fingerprint == stored["split"]["fingerprint"]
        assert "Every link that is here holds" in work.command("trace", name)
        for result in ["baseline"] * ("headline" in stored) + [
            path.stem for path in work.root.glob(f"metrics/{name}/results/*.json")
        ]:
            found = load_result(Project.find(), name, result, None, result)
            assert found.task.score(found.rows) == pytest.approx(
                found.metrics["headline"]["value"], abs=1e-5
            )

    # Today's code reads the raw data as that release did.
    for name in params["datasets"]:
        for stage in ("convert", "manifest"):
            work.command("stage", stage, name)
    for name in params["benchmarks"]:
        assert "was not drawn again" in work.command("stage", "split", name)
        work.command("stage", "check", name)
    assert snapshot(work.root / "data/splits") == splits


@pytest.mark.parametrize(
    "name",
    [
        "data/manifests/demo/manifest.json",
        "data/splits/demo/v1.json",
        "metrics/demo.json",
        "metrics/demo/findings.json",
        "metrics/demo/provenance.json",
    ],
)
def test_a_newer_format_is_refused(work, name):
    unpacked(work, RELEASES[0])
    (work.root / name).write_text(json.dumps(work.json(name) | {"format": 99}))
    with pytest.raises(foldproof.InputError, match=r"found format 99\. Install a newer foldproof"):
        foldproof.load("demo")
        load_result(Project.find(), "demo", "baseline", None, "workspace")


@pytest.mark.parametrize("manifests_kept", [True, False])
def test_a_stored_project_keeps_its_class_ids_and_scores(work, manifests_kept):
    unpacked(work, REPOSITORY / "tests/stored/0.2.0-dvc.tar.xz")
    classes, stored = (
        foldproof.load("numbers").classes,
        work.json("metrics/numbers/results/mine.json"),
    )
    assert classes.canonical_name[2] == "10"
    splits = snapshot(work.root / "data/splits")
    if not manifests_kept:
        shutil.rmtree(work.root / "data/manifests")
    for stage in STAGES:
        for name in ("numbers", "twice"):
            work.command("stage", stage, name)
    benchmark = foldproof.load("numbers")
    assert benchmark.classes.equals(classes) and snapshot(work.root / "data/splits") == splits
    assert benchmark.score("numbers.csv")["pooled"] == stored["pooled"]
    assert "Every link" in work.command("trace", "numbers", "--result", "mine")
    # Each of its YOLO rows is there twice.
    assert len(foldproof.load("twice").boxes) == 12
