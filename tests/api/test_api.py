"""Tests of `foldproof.load`, and of the torch datasets that its folds give."""

import sys

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from torch.utils.data import DataLoader

import foldproof
from helpers import COLOURS, draw, draw_classes, draw_pairs, grid, picture, shell, write


@pytest.fixture
def fold(work):
    """The fold of a classification benchmark that tests on domain `a`."""
    draw(work.raw, *grid())
    work.run("check")
    return foldproof.load("set").fold("a")


@pytest.fixture
def episodes(work):
    """The first fold of a few-shot segmentation benchmark."""
    draw_classes(work.raw)
    work.use_episodes()
    work.run("check")
    return foldproof.load("set").folds[0]


def test_datasets_hold_exactly_the_split_whole_or_by_domain(work, fold):
    for part in ("train", "val", "test"):
        assert [item["sample_id"] for item in fold.dataset(part)] == work.folds()["a"][part]
    assert fold.domains("train") == ["b", "c"]
    item = fold.dataset("train", ImageOps.mirror, domain="c")[-1]
    pixels = np.array(Image.open(work.raw / item["sample_id"]))[:, ::-1] / 255
    assert item["input"].permute(1, 2, 0).numpy() == pytest.approx(pixels)
    assert fold.classes[item["target"]] == "dog"
    assert item["domain"] == "c"
    assert item["group"] == item["sample_id"]
    with pytest.raises(foldproof.InputError, match="expected a domain of the train part"):
        fold.dataset("train", domain="a")


def test_statistics_come_from_training_alone(work, fold):
    pixels = np.array([Image.open(work.raw / id_) for id_ in fold.ids("train")]) / 255
    assert fold.statistics.mean == pytest.approx(pixels.mean(axis=(0, 1, 2)))
    assert fold.statistics.std == pytest.approx(pixels.std(axis=(0, 1, 2)))


@pytest.mark.parametrize("size", [None, 16])
def test_a_changed_file_is_refused_even_when_its_pixels_are_stored(work, fold, size):
    list(fold.dataset("test", size=size))
    picture("other").save(work.raw / "a/cat/3.png")
    with pytest.raises(foldproof.CheckError, match=r"a/cat/3\.png: expected the hash"):
        list(fold.dataset("test", size=size))


def test_a_split_that_failed_its_check_cannot_be_loaded(work):
    draw(work.raw, *grid())
    write(work.curated / "all.txt", "\n".join(grid()))
    work.split = {"protocol": "lists", "lists": {"train": "all.txt", "test": "all.txt"}}
    work.run("check", status=1)
    with pytest.raises(foldproof.CheckError, match="expected a passed check"):
        foldproof.load("set")


def test_loading_and_scoring_do_not_import_torch(work, fold):
    script = (
        "import sys, foldproof; b = foldproof.load('set', 'project/data'); b.folds[0].statistics;"
        "b.score(dict.fromkeys(b.samples.sample_id, 'cat')); assert 'torch' not in sys.modules"
    )
    shell(work.root.parent, sys.executable, "-c", script)


def test_a_transform_moves_image_and_mask_together(work):
    draw_pairs(work.raw, range(10))
    work.use_masks()
    work.run("check")
    fold = foldproof.load("set").folds[0]
    item = fold.dataset("train", lambda image, mask: (ImageOps.flip(image), ImageOps.flip(mask)))[0]
    assert np.array_equal(item["target"], work.mask(item["sample_id"])[::-1])
    batch = next(iter(DataLoader(fold.dataset("test", size=32), 2)))
    assert (batch["input"].shape, batch["target"].shape) == ((2, 3, 32, 32), (2, 32, 32))
    assert batch["size"].tolist() == [[40, 48]] * 2


def test_a_dataset_works_in_spawned_workers(fold):
    dataset = fold.dataset("test", ImageOps.mirror, size=16)
    in_workers = DataLoader(dataset, None, num_workers=1, multiprocessing_context="spawn")
    for from_worker, item in zip(in_workers, dataset, strict=True):
        assert torch.equal(from_worker["input"], item["input"])


def test_episodes_have_the_usual_shapes_and_normalisation(work, episodes):
    dataset = episodes.dataset("test", shots=3, size=473)
    batch = next(iter(DataLoader(dataset, 2)))
    shapes = [batch[key].shape for key in ("support_input", "support_target", "input", "target")]
    assert shapes == [(2, 3, 3, 473, 473), (2, 3, 1, 473, 473), (2, 3, 473, 473), (2, 1, 473, 473)]
    assert set(batch["support_target"].unique().tolist()) == {0, 1, 255}
    row = episodes.episodes().set_index("episode_id").loc[batch["episode_id"][0]]
    image = np.array(Image.open(work.raw / f"images/{row.supports[2]}.png").resize((473, 473)))
    expected = (image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    assert np.allclose(batch["support_input"][0, 2].permute(1, 2, 0), expected, atol=1e-5)
    assert torch.equal(dataset[1]["input"], dataset[1]["input"])
    assert len(dataset) == 60


def test_training_episodes_are_seeded_and_keep_masks_on_their_objects(episodes):
    dataset = episodes.dataset("train", size=64, length=12, seed=0, rotate=15)
    other_seed = episodes.dataset("train", size=64, length=12, seed=1, rotate=15)
    in_workers = DataLoader(dataset, None, num_workers=2, multiprocessing_context="spawn")
    n_padding_pixels = 0
    for item, again, different in zip(dataset, in_workers, other_seed, strict=True):
        assert torch.equal(item["input"], again["input"])
        assert not torch.equal(item["input"], different["input"])
        is_bright_channel = np.array(list(COLOURS.values())[item["class_id"] - 1]) > 128
        object_pixels = item["support_input"][0][:, item["support_target"][0, 0] == 1]
        bright, dark = object_pixels[is_bright_channel], object_pixels[~is_bright_channel]
        assert (bright.amin(0) > dark.amax(0)).float().mean() > 0.9
        is_padding = item["input"].abs().amax(0) < 0.02
        n_padding_pixels += is_padding.sum()
        assert (item["target"][0][is_padding] != 255).sum() <= 3
    assert n_padding_pixels > 100


def test_a_transform_gets_augmented_episodes_as_pil_images(episodes):
    received = set()

    def transform(image, mask):
        received.add((image.mode, image.size, mask.mode, mask.size))
        return image, mask

    episodes.dataset("train", transform, size=32)[0]
    assert received == {("RGB", (32, 32), "L", (32, 32))}
