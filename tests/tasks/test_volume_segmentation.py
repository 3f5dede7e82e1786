"""Volume segmentation, from NIfTI files and their grids to scores that agree with MONAI."""

import nibabel
import numpy as np
import pytest
import torch

import foldproof
from helpers import run_example, write

SHAPE = (20, 18, 10)
SPACING = (0.8, 0.8, 3.0)
AFFINE = np.diag([*SPACING, 1])


def organs(seed):
    """Return a mask of a liver with a tumour inside it."""
    x, y = np.random.default_rng(seed).integers(1, 6, 2)
    ids = np.zeros(SHAPE, np.uint8)
    ids[x : x + 10, y : y + 9, 2:8] = 1
    ids[x + 2 : x + 6, y + 2 : y + 5, 3:6] = 2
    return ids


def save_nifti(path, voxels, affine=AFFINE):
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(voxels, affine), path)


@pytest.fixture
def scans(work):
    """A project of 18 scans from three centres. Patient p0 was scanned at two of them."""
    for n in range(18):
        name = f"{'abc'[n % 3]}/p{n if n < 17 else 0}_{n}.nii.gz"
        noise = np.random.default_rng(n).integers(0, 40, SHAPE)
        save_nifti(work.raw / "images" / name, (organs(n) * 100 + noise).astype(np.int16))
        save_nifti(work.raw / "masks" / name, organs(n))
    source = {"files": "images/{centre}/{patient}_*", "masks": "masks/**"}
    work.dataset = {"sources": [source], "classes": ["background", "liver", "tumour"]}
    work.task = "volume-segmentation"
    return work


def test_geometry_is_recorded_and_a_patient_at_two_centres_stays_on_one_side(scans):
    assert "scores exactly 1" in scans.run()
    row = scans.table().iloc[0]
    assert (row["shape"], row.spacing, row.channels) == ("20 18 10", "0.8 0.8 3", "1")
    assert list(scans.folds()["a"]["withheld"]) == ["images/c/p0_17.nii.gz"]
    item = foldproof.load("set").fold("a").dataset("test")[0]
    assert item["input"].shape == (1, *SHAPE) and np.array_equal(item["target"], organs(0))
    assert item["spacing"].tolist() == list(SPACING)
    scans.command("trace", "set")


def test_image_and_mask_must_agree(scans):
    masks = scans.raw / "masks"
    shifted = AFFINE.copy()
    shifted[0, 3] = 4
    save_nifti(masks / "a/p3_3.nii.gz", organs(3)[:-1])
    save_nifti(masks / "a/p6_6.nii.gz", organs(6), shifted)
    save_nifti(masks / "a/p9_9.nii.gz", organs(9), np.eye(4))
    write(masks / "a/p12_12.nii.gz", "<html>")
    reoriented = nibabel.Nifti1Image(organs(1), AFFINE).as_reoriented([[1, -1], [2, 1], [0, -1]])
    nibabel.save(reoriented, masks / "b/p1_1.nii.gz")
    scans.run("check")
    counts = [
        scans.findings[code]["count"]
        for code in ("mask-size-mismatch", "mask-grid-mismatch", "broken-mask")
    ]
    assert counts == [1, 2, 1]
    converted = nibabel.load(scans.root / "data/masks/set/images/b/p1_1.nii.gz")
    assert np.array_equal(converted.dataobj, organs(1))

    del scans.dataset["classes"]
    assert "[several-labels]" in scans.run("convert", status=2)


def test_dice_and_hd95_in_millimetres_agree_with_monai(monai, scans):
    scans.run("check")
    benchmark = foldproof.load("set")
    expected = []
    for fold in benchmark.folds:
        predictions = {}
        for item in fold.dataset("test"):
            prediction = item["target"].roll((2, 1), (0, 2))
            predictions[item["sample_id"]] = prediction
            one_hot = [
                torch.nn.functional.one_hot(mask).movedim(-1, 0)[None]
                for mask in (prediction, item["target"])
            ]
            hd95 = monai.compute_hausdorff_distance(*one_hot, percentile=95, spacing=SPACING)
            expected.append(
                [monai.compute_dice(*one_hot, include_background=False).mean(), hd95.mean()]
            )
        fold.save_predictions("out", predictions)
    pooled = benchmark.score("out", "mine")["pooled"]
    assert [pooled["dice"], pooled["hd95"]] == pytest.approx(np.mean(expected, axis=0), abs=1e-4)
    assert pooled["hd95"] > 3

    path = next((scans.root / "out/a").rglob("*.nii.gz"))
    save_nifti(path, organs(0), np.eye(4))
    assert "[wrong-size]" in scans.command("score", "set", "out", status=2)


def test_an_nnunet_export_keeps_the_grid_and_its_predictions_come_back(scans):
    scans.run("check")
    scans.command("export", "set", "--format", "nnunet", "--out", "raw")
    first_fold = scans.root / "raw/Dataset001_set-a"
    assert scans.json(first_fold / "dataset.json")["file_ending"] == ".nii.gz"
    assert len(list((first_fold / "imagesTs").iterdir())) == 6
    assert len(list((first_fold / "labelsTr").iterdir())) == 11
    scan = nibabel.load(first_fold / "imagesTr/images-b-p1-1_0000.nii.gz")
    mask = nibabel.load(first_fold / "labelsTr/images-b-p1-1.nii.gz")
    assert np.allclose(scan.affine, AFFINE)
    assert np.array_equal(np.asarray(scan.dataobj) // 100, mask.dataobj)
    for dataset in (scans.root / "raw").iterdir():
        write(
            scans.root / "found" / dataset.name / "dataset.json",
            (dataset / "dataset.json").read_text(),
        )
        for path in (dataset / "imagesTs").iterdir():
            ids = (np.asarray(nibabel.load(path).dataobj) // 100).astype(np.uint8)
            save_nifti(scans.root / "found" / dataset.name / path.name.replace("_0000", ""), ids)
    metrics = foldproof.load("set").score("found")
    assert (metrics["headline"]["value"], metrics["result"]["status"]) == (1, "verified")


def test_the_manuals_example_scores_the_truth(scans):
    scans.run("check")
    run_example("# volumes.py")
    assert scans.json("metrics/set/results/truth.json")["result"]["status"] == "verified"
