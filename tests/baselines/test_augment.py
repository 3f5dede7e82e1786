"""Tests of the augmentation of batches and of episodes."""

import numpy as np
import pytest
import torch

from foldproof.baselines.augment import augment_episode_image, augment_images
from foldproof.data.annotations.masks import IGNORE_ID
from helpers import picture


def augment(mask, size, max_degrees, seed):
    image = picture(0, size=mask.shape[::-1])
    return augment_episode_image(image, mask, size, max_degrees, np.random.RandomState(seed))


def test_augmentation_is_seeded_and_stays_in_range():
    images = torch.from_numpy(np.array([picture(number) for number in range(8)]))
    first, again, other = (
        augment_images(images, torch.Generator().manual_seed(seed))[0] for seed in (0, 0, 1)
    )
    assert first.shape == images.shape
    assert first.min() >= 0 and first.max() <= 255
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


@pytest.mark.parametrize("object_pixel", [(0, 0), (299, 7), (150, 399)])
def test_a_crop_never_empties_a_support(object_pixel):
    mask = np.zeros((300, 400), np.uint8)
    mask[object_pixel] = 1
    for seed in range(60):
        _, augmented_mask = augment(mask, 32, 20, seed)
        assert (augmented_mask == 1).any()


def test_an_episode_is_scaled_and_rotated_within_its_ranges():
    # A level bar, half as long as the image is wide.
    mask = np.zeros((200, 200), np.uint8)
    mask[95:105, 50:150] = 1
    scales, angles = [], []
    for seed in range(100):
        rows, columns = np.nonzero(augment(mask, 200, 20, seed)[1] == 1)
        scales.append(np.sqrt(len(rows) / mask.sum()))
        angles.append(np.degrees(np.arctan(np.polyfit(columns, rows, 1)[0])))
    assert (min(scales), max(scales)) == pytest.approx((0.8, 1.25), abs=0.03)
    assert (min(angles), max(angles)) == pytest.approx((-20, 20), abs=1.5)


def test_an_episode_is_the_same_whatever_the_threads_and_autocast():
    mask = np.ones((375, 500), np.uint8)
    expected_image, expected_mask = augment(mask, 473, 10, seed=0)
    n_threads = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        with torch.autocast("cpu", torch.bfloat16):
            image, augmented_mask = augment(mask, 473, 10, seed=0)
    finally:
        torch.set_num_threads(n_threads)
    assert np.array_equal(image, expected_image)
    assert np.array_equal(augmented_mask, expected_mask)
    assert set(np.unique(augmented_mask)) == {1, IGNORE_ID}
