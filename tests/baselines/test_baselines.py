import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from foldproof.baselines.augment import augment_images
from foldproof.baselines.weights import load_weights
from helpers import TINY, draw, grid, picture, snapshot

BASELINES = {
    "tiny": TINY,
    "probe": {"model": "linear-probe", "backbone": "vit", "size": 32, "steps": 60},
    "resnet": {**TINY, "backbone": "resnet", "size": 32, "learning_rate": 0.01},
}


@pytest.fixture
def use(work, small_backbones):
    shutil.copytree(small_backbones, work.root, dirs_exist_ok=True)
    draw(work.raw, *grid())

    def choose(name, **changes):
        work.baseline = {**BASELINES[name], "normalization": "fitted", **changes}

    return choose


def from_nothing(work):
    """What a run with an empty store leaves for fold `a`."""
    for folder in (".foldproof", "data/splits", "metrics"):
        shutil.rmtree(work.root / folder, ignore_errors=True)
    work.run("train")
    return snapshot(work.root / "data/caches/set/a", work.root / "data/models/set/a")


def replace_by_noise(work, ids):
    for seed, id_ in enumerate(ids):
        noise = np.random.default_rng(seed).integers(0, 256, (40, 60, 3), dtype=np.uint8)
        Image.fromarray(noise).save(work.raw / id_)


def test_the_switches_for_a_gpu_train_the_same_network(work, use, monkeypatch):
    use("tiny")
    plain, compile_, backends = from_nothing(work), torch.compile, []

    def watched(network, backend):
        backends.append(backend)
        return compile_(network, backend=backend)

    monkeypatch.setattr(torch, "compile", watched)
    monkeypatch.setenv("FOLDPROOF_COMPILE", "eager")
    monkeypatch.setenv("FOLDPROOF_DETERMINISTIC", "0")
    assert from_nothing(work) == plain
    assert set(backends) == {"eager"}


@pytest.mark.parametrize("name", BASELINES)
def test_canary_test_images_cannot_reach_cache_statistics_or_weights(work, use, name):
    use(name)
    before, fold = from_nothing(work), work.folds()["a"]
    assert {path.rpartition("/")[2] for path in before} >= {"statistics.json", "seed0.safetensors"}
    replace_by_noise(work, fold["test"])
    assert from_nothing(work) == before

    # The canary can die: one training image is enough to change all three.
    replace_by_noise(work, [*fold["test"], fold["train"][0]])
    after = from_nothing(work)
    changed = {path.rpartition("/")[2] for path in before if after[path] != before[path]}
    assert changed >= {"cache.json", "statistics.json", "seed0.safetensors"}


@pytest.mark.parametrize("name", BASELINES)
def test_each_baseline_learns(work, use, name):
    use(name, steps=60, learning_rate=0.01)
    work.run()
    assert work.metrics["headline"]["value"] > 0.9
    assert (work.root / "metrics/set/plots/confusion-a.csv").read_text().count("\n") == 21


def test_normalisation_is_fixed_or_fitted_on_training_alone(work, use):
    def mean_in_weights():
        work.run("train")
        return load_weights(work.root / "data/models/set/a/seed0.safetensors")[0]["0.mean"]

    use("tiny", size=48)
    fitted = mean_in_weights()
    pixels = np.array([Image.open(work.raw / id_) for id_ in work.folds()["a"]["train"]]) / 255
    assert fitted == pytest.approx(pixels.mean(axis=(0, 1, 2)))
    statistics = work.json("data/caches/set/a/statistics.json")
    assert statistics["std"] == pytest.approx(pixels.std(axis=(0, 1, 2)))
    use("tiny", normalization="fixed")
    assert mean_in_weights() == pytest.approx([0.485, 0.456, 0.406])


def test_features_are_computed_once_for_all_folds_and_versions(work, use):
    use("probe")
    assert "60 images; 60 were not yet in the store" in work.run("cache")
    draw(work.raw, "a/cat/new.png")
    work.split["version"] = "v2"
    assert "61 images; 1 were not yet in the store" in work.run("cache")


def test_the_saved_checkpoint_is_the_best_on_validation(work, use):
    use("tiny", seeds=[0, 1], learning_rate=0.05)
    work.run()
    runs = work.json("data/models/set/a/training.json")["seeds"]
    for run in runs.values():
        assert run["selected"] == max(
            run["history"], key=lambda c: (c["val_score"], -c["val_loss"])
        )
    assert runs["0"] != runs["1"]
    assert "standard_error" in work.metrics["headline"]


def test_a_class_that_training_lacks_is_reported_apart(work, use):
    use("tiny")
    draw(work.raw, *grid("a", ["owl"]))
    work.dataset["class_sets"] = "all"
    work.run()
    assert work.metrics["unseen_classes"]["samples"] == 10
    assert work.metrics["folds"]["a"]["samples"] == 20


def test_weights_from_another_split_are_refused(work, use):
    use("tiny")
    work.run()
    work.split |= {"version": "v2", "seed": 1}
    work.run("check")
    assert "expected weights from" in work.run(status=1, first="evaluate")
    assert "expected a cache of" in work.run("train", status=1, first="train")


def test_a_file_changed_behind_the_manifest_is_refused(work, use):
    use("tiny")
    work.run("check")
    picture("other").save(work.raw / "b/dog/3.png")
    assert "b/dog/3.png: expected the hash" in work.run("cache", status=1, first="cache")


def test_a_backbone_that_cannot_be_had_gives_one_line(work, use):
    use("probe", backbone="nobody/nothing")
    assert "could not be downloaded" in work.run("cache", status=2).splitlines()[-1]


def test_augmentation_is_seeded_and_stays_in_range():
    images = torch.from_numpy(np.array([picture(n) for n in range(8)]))
    first, again, other = (
        augment_images(images, torch.Generator().manual_seed(s))[0] for s in (0, 0, 1)
    )
    assert first.shape == images.shape and first.min() >= 0 and first.max() <= 255
    assert torch.equal(first, again) and not torch.equal(first, other)
