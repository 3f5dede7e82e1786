"""Test that edited copies of volumes are linked, and that similar patients are not."""

import numpy as np
from scipy import ndimage

from foldproof.data.modalities.volume.nifti import Volume, write_volume
from foldproof.data.modalities.volume.preview import draw_middle_slices
from foldproof.links.volumes.search import Scan, copied_volumes


def blobs(seed, sigma, shape):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return (noise / noise.std()).astype(np.float32)


def patient(number, shape=(30, 36, 26), size=1):
    """All patients share one anatomy, and each has a grain of their own."""
    return blobs(999, 2.5 * size, shape) + 0.3 * blobs(number, 0.8, shape)


def test_edited_volumes_are_linked_and_other_patients_are_not(work):
    copies = {
        "0-flipped": (patient(0)[::-1], 1),
        "1-reoriented": (patient(1).transpose(2, 0, 1)[:, ::-1], 1),
        "2-resized": (ndimage.zoom(patient(2), (1.5, 0.8, 1.2)), 1),
        "3-cropped": (patient(3)[4:, 2:-5, :-3], 1),
        "4-normalised": (patient(4).clip(-2, 2) * 7 + 3, 1),
        "5-resampled-cropped": (
            ndimage.zoom(patient(5), 2, grid_mode=True, mode="nearest")[7:],
            0.5,
        ),
    }
    others = {f"{number}": (patient(number), 1) for number in range(7)}
    others |= {"empty": (np.zeros((9, 9, 9), np.float32), 1), "slice": (patient(8)[..., :1], 1)}
    for name, (voxels, step) in (copies | others).items():
        write_volume(work.raw / f"x/{name}.nii.gz", Volume(voxels, np.diag([step] * 3 + [1.0])))
    work.dataset = {"sources": [{"files": "{class}/*"}]}
    work.run("manifest")
    links = work.table("links").replace(r"x/|\.nii\.gz", "", regex=True)
    assert set(zip(links.a, links.b, links.kind, strict=True)) == {
        (name, name[0], "near") for name in copies
    }


def test_large_volumes_must_agree_in_detail_that_a_coarse_grid_does_not_show(tmp_path):
    first, second = (patient(number, (150, 150, 20), size=3) for number in range(2))
    volumes = [first, second, first[11:, ::-1]]
    scans = [Scan(str(n), voxels.copy, np.array([1, 1, 4.0])) for n, voxels in enumerate(volumes)]
    assert [(pair.a, pair.b) for pair in copied_volumes(scans, tmp_path)] == [(0, 2)]


def test_a_flipped_copy_shows_the_same_slices():
    original, flipped = (
        np.asarray(draw_middle_slices(voxels, 200)) for voxels in (patient(0), patient(0)[::-1])
    )
    assert (original[:99, :99] == flipped[:99, :99]).all()


def test_one_shape_is_no_copy_unless_its_noise_agrees(tmp_path):
    box = np.pad(np.full((10, 9, 6), 100.0), [(5, 5), (4, 5), (2, 2)])
    noisy = [box + np.random.default_rng(seed).integers(0, 40, box.shape) for seed in range(6)]
    volumes = [*noisy, noisy[0][::-1], box, box + 1]
    scans = [Scan(str(n), voxels.copy, np.ones(3)) for n, voxels in enumerate(volumes)]
    assert [(pair.a, pair.b) for pair in copied_volumes(scans, tmp_path)] == [(0, 6)]
