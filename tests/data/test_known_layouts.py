"""Downloads as other tools lay them out: nnU-Net's channel files, and VLCS."""

import json

import nibabel
import numpy as np
import pytest
from PIL import Image

import foldproof
from foldproof.data.modalities.volume.nifti import Volume
from foldproof.data.readers.nnunet import read_label_names
from foldproof.project.stages import STAGES
from helpers import draw, write

LABELS = {"background": 0, "liver": 1, "tumour": 2}


def scan(case, channel):
    return np.random.default_rng([case, channel]).integers(0, 255, (8, 6, 1), dtype=np.uint8)


def mask(case):
    return scan(case, 9) % 3


def save(path, voxels, affine=None, dtype=np.uint8):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".png":
        Image.fromarray(voxels[..., 0].T).save(path)
    else:
        affine = np.eye(4) if affine is None else affine
        nibabel.save(nibabel.Nifti1Image(voxels, affine, dtype=dtype), path)


def add(work, recipe, last="manifest"):
    write(work.root / "params.yaml", f"foldproof: '{foldproof.__version__}'")
    settings = ["baseline.model=none", "links.near=false"]
    work.command("add", "set", "--recipe", recipe, "--from", work.raw, "--set", *settings)
    stages = STAGES[: STAGES.index(last) + 1]
    return "".join(work.command("stage", stage, "set") for stage in stages)


@pytest.mark.parametrize("suffix", [".nii.gz", ".png"])
def test_channel_files_are_one_case(work, suffix):
    for case in range(12):
        folder = "imagesTr" if case < 11 else "imagesTs"
        for channel in range(2):
            save(work.raw / f"{folder}/c{case}_{channel:04}{suffix}", scan(case, channel))
        if case < 11:
            save(work.raw / f"labelsTr/c{case}{suffix}", mask(case))
    (work.raw / f"imagesTr/c10_0001{suffix}").unlink()
    description = {"channel_names": {"0": "T1", "1": "T2"}, "labels": LABELS}
    write(work.raw / "dataset.json", json.dumps(description))
    add(work, "nifti", "check")
    assert work.table().err.tolist() == ["", "channel 0001 is missing", *[""] * 9]
    assert work.table("classes").canonical_name.tolist() == list(LABELS)

    benchmark = foldproof.load("set")
    for fold in benchmark.folds:
        for item in fold.dataset("test"):
            case = int(item["sample_id"].removeprefix("imagesTr/c").removesuffix(f"_0000{suffix}"))
            assert np.array_equal(item["input"], [scan(case, 0), scan(case, 1)])
            assert np.array_equal(item["target"], mask(case))
            save(work.root / f"out/{fold.name}/c{case}{suffix}", mask(case))
    assert benchmark.score("out", name="truth")["headline"]["value"] == 1

    save(work.raw / f"imagesTr/c0_0001{suffix}", scan(50, 1))
    with pytest.raises(foldproof.CheckError, match="c0_0001"):
        foldproof.load("set")


def test_masks_show_which_numbered_files_are_channels(work):
    for case in range(3):
        for channel in range(2):
            affine = np.diag([2, 2, 2, 1]) if (case, channel) == (2, 1) else None
            save(work.raw / f"images/c{case}_{channel:04}.nii", scan(case, channel), affine)
    work.dataset = {"sources": [{"files": "images/*"}]}
    work.run("manifest")
    assert work.table().channels.tolist() == ["1"] * 6

    for case in range(3):
        save(work.raw / f"masks/c{case}.nii", mask(case).astype(np.float32), dtype=np.int16)
    work.dataset = {"sources": [{"files": "images/*", "masks": "masks/*"}], "classes": [*LABELS]}
    work.run("manifest")
    assert work.table().channels.tolist() == ["2", "2", ""]
    assert work.table().err.iloc[2] == "its channels lie on different grids"
    converted = nibabel.load(work.root / "data/masks/set" / work.table()["mask"].iloc[0])
    assert np.array_equal(converted.get_fdata(), mask(0))


@pytest.mark.parametrize("values", [[0, 0.5, 1], [0, 0.2], [0, 1, np.nan]])
def test_soft_masks_are_not_rounded(values):
    voxels = np.reshape(values, (-1, 1, 1))
    assert Volume(voxels, np.eye(4)).with_whole_labels().voxels is voxels


def test_labels_of_both_versions_and_of_regions(tmp_path):
    def read(labels):
        return read_label_names(write(tmp_path / "dataset.json", json.dumps({"labels": labels})))

    assert read({"1": "liver", "0": "background"}) == {"0": "background", "1": "liver"}
    regions = {"background": 0, "whole": [1, 2], "core": 2}
    assert read(regions) == {"0": "background", "1": "whole 1", "2": "core"}


@pytest.mark.parametrize("parts", [("train", "crossval", "test", "full"), ("full", "test"), ("",)])
def test_vlcs_counts_each_picture_once(work, parts):
    draw(work.raw, *(f"{d}/{part}/{n}/0.png" for d in "AB" for part in parts for n in range(5)))
    add(work, "vlcs")
    assert work.json("data/manifests/set/manifest.json")["ignored_images"] == []
    samples = work.table()
    assert set(samples.domain_id) == {"A", "B"}
    assert len(samples) == 10 * min(len(parts), 3)
    assert (samples.class_id == samples.rel_path.str.split("/").str[-2]).all()
