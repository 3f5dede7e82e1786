"""Tests of the classification baselines, and of the caching and training that all models share."""

import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from foldproof.baselines import baseline_class
from foldproof.baselines.settings import ModelSettings
from foldproof.baselines.weights import load_weights
from helpers import TINY, draw, grid, picture, snapshot, write

BASELINES = {
    "tiny": TINY,
    "probe": {"model": "linear-probe", "backbone": "vit", "size": 32, "steps": 60},
    "resnet": {**TINY, "backbone": "resnet", "size": 32, "learning_rate": 0.01},
}


@pytest.fixture
def use_baseline(work, small_backbones):
    """Draw a dataset, and return a function that chooses one of `BASELINES` for it."""
    shutil.copytree(small_backbones, work.root, dirs_exist_ok=True)
    draw(work.raw, *grid())

    def choose(name, **changes):
        work.baseline = {**BASELINES[name], "normalization": "fitted", **changes}

    return choose


def train_from_scratch(work):
    """Train with an empty store, and return the bytes of fold `a`'s cache and model files."""
    for folder in (".foldproof", "data/splits", "metrics"):
        shutil.rmtree(work.root / folder, ignore_errors=True)
    work.run("train")
    return snapshot(work.root / "data/caches/set/a", work.root / "data/models/set/a")


def replace_by_noise(work, ids):
    for seed, id_ in enumerate(ids):
        noise = np.random.default_rng(seed).integers(0, 256, (40, 60, 3), dtype=np.uint8)
        Image.fromarray(noise).save(work.raw / id_)


def test_the_switches_for_a_gpu_train_the_same_network(work, use_baseline, monkeypatch):
    use_baseline("tiny")
    plain = train_from_scratch(work)
    real_compile = torch.compile
    backends = []

    def recording_compile(network, backend):
        backends.append(backend)
        return real_compile(network, backend=backend)

    monkeypatch.setattr(torch, "compile", recording_compile)
    monkeypatch.setenv("FOLDPROOF_COMPILE", "eager")
    monkeypatch.setenv("FOLDPROOF_DETERMINISTIC", "0")
    assert train_from_scratch(work) == plain
    assert set(backends) == {"eager"}


@pytest.mark.parametrize("name", BASELINES)
def test_canary_test_images_cannot_reach_cache_statistics_or_weights(work, use_baseline, name):
    use_baseline(name)
    before = train_from_scratch(work)
    fold = work.folds()["a"]
    assert {path.rpartition("/")[2] for path in before} >= {"statistics.json", "seed0.safetensors"}
    replace_by_noise(work, fold["test"])
    assert train_from_scratch(work) == before

    # The check is sensitive: one training image is enough to change all three.
    replace_by_noise(work, [*fold["test"], fold["train"][0]])
    after = train_from_scratch(work)
    changed = {path.rpartition("/")[2] for path in before if after[path] != before[path]}
    assert changed >= {"cache.json", "statistics.json", "seed0.safetensors"}


@pytest.mark.parametrize("name", BASELINES)
def test_each_baseline_learns(work, use_baseline, name):
    use_baseline(name, steps=60, learning_rate=0.01)
    work.run()
    assert work.metrics["headline"]["value"] > 0.9
    assert (work.root / "metrics/set/plots/confusion-a.csv").read_text().count("\n") == 21


def test_normalisation_is_fixed_or_fitted_on_training_alone(work, use_baseline):
    def mean_in_weights():
        work.run("train")
        return load_weights(work.root / "data/models/set/a/seed0.safetensors")[0]["0.mean"]

    use_baseline("tiny", size=48)
    fitted = mean_in_weights()
    pixels = np.array([Image.open(work.raw / id_) for id_ in work.folds()["a"]["train"]]) / 255
    assert fitted == pytest.approx(pixels.mean(axis=(0, 1, 2)))
    statistics = work.json("data/caches/set/a/statistics.json")
    assert statistics["std"] == pytest.approx(pixels.std(axis=(0, 1, 2)))
    use_baseline("tiny", normalization="fixed")
    assert mean_in_weights() == pytest.approx([0.485, 0.456, 0.406])


def test_features_are_computed_once_for_all_folds_and_versions(work, use_baseline):
    use_baseline("probe")
    assert "60 images; 60 were not yet in the store" in work.run("cache")
    draw(work.raw, "a/cat/new.png")
    work.split["version"] = "v2"
    assert "61 images; 1 were not yet in the store" in work.run("cache")


def test_the_saved_checkpoint_is_the_best_on_validation(work, use_baseline):
    use_baseline("tiny", seeds=[0, 1], learning_rate=0.05)
    work.run()
    runs = work.json("data/models/set/a/training.json")["seeds"]
    for run in runs.values():
        best = max(run["history"], key=lambda entry: (entry["val_score"], -entry["val_loss"]))
        assert run["selected"] == best
    assert runs["0"] != runs["1"]
    assert "standard_error" in work.metrics["headline"]


def test_a_class_that_training_lacks_is_reported_apart(work, use_baseline):
    use_baseline("tiny")
    draw(work.raw, *grid("a", ["owl"]))
    work.dataset["class_sets"] = "all"
    work.run()
    assert work.metrics["unseen_classes"]["samples"] == 10
    assert work.metrics["folds"]["a"]["samples"] == 20


def test_weights_from_another_split_are_refused(work, use_baseline):
    use_baseline("tiny")
    work.run()
    work.split |= {"version": "v2", "seed": 1}
    work.run("check")
    assert "expected weights from" in work.run(status=1, first="evaluate")
    assert "expected a cache of" in work.run("train", status=1, first="train")


def test_a_file_changed_behind_the_manifest_is_refused(work, use_baseline):
    use_baseline("tiny")
    work.run("check")
    picture("other").save(work.raw / "b/dog/3.png")
    assert "b/dog/3.png: expected the hash" in work.run("cache", status=1, first="cache")


def test_a_backbone_that_cannot_be_downloaded_gives_one_line(work, use_baseline):
    use_baseline("probe", backbone="nobody/nothing")
    assert "could not be downloaded" in work.run("cache", status=2).splitlines()[-1]


def test_a_model_may_live_outside_the_package(tmp_path, monkeypatch):
    class OutsideSettings(ModelSettings):
        module = "outside_models.mine"

    write(tmp_path / "outside_models/mine.py", "class Mine: ...\nBASELINE = Mine\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert baseline_class(OutsideSettings(model="mine")).__name__ == "Mine"
