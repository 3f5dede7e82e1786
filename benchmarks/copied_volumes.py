"""Recall and precision on copies planted among real volumes.

    LOKY_MAX_CPU_COUNT=1 python copied_volumes.py FOLDER --half report [--limit N]

FOLDER holds NIfTI scans, such as the Medical Segmentation Decathlon's hippocampi. Each gets a copy.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage

from foldproof.data.modalities.volume.nifti import read_volume
from foldproof.links.volumes.search import Scan, copied_volumes
from planted import is_in_half, print_scores

EDITS = [
    "flipped",
    "reoriented",
    "resampled",
    "resized without its header",
    "cropped",
    "normalised",
    "cropped, resampled, reoriented, normalised",
]


def edit_volume(
    edit: str, voxels: np.ndarray, spacing: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    match edit:
        case "flipped":
            return np.flip(voxels, rng.integers(3)), spacing
        case "reoriented":
            axes = np.roll([0, 1, 2], rng.integers(1, 3))
            return np.flip(voxels.transpose(axes), rng.integers(3)), spacing[axes]
        case "resampled" | "resized without its header":
            resized = ndimage.zoom(voxels, rng.uniform(0.6, 1.6, 3), order=1)
            ratio = (np.array(voxels.shape) - 1) / (np.array(resized.shape) - 1)
            return resized, spacing * ratio if edit == "resampled" else spacing
        case "cropped":
            # Each axis loses up to 15% at either end.
            starts, ends = (rng.uniform([0, 0.85], [0.15, 1], (3, 2)).T * voxels.shape).astype(int)
            return voxels[*map(slice, starts, ends, strict=True)], spacing
        case "normalised":
            clipped = voxels.clip(*np.percentile(voxels, [1, 99]))
            return (255 * (clipped - clipped.min()) / np.ptp(clipped)).round(), spacing
    for step in edit.split(", "):
        voxels, spacing = edit_volume(step, voxels, spacing, rng)
    return voxels, spacing


def main(folder: Path, half: str, limit: int | None) -> None:
    paths = [path for path in sorted(folder.glob("*.nii*")) if is_in_half(path.name, half)]
    rng = np.random.default_rng(0)
    rows, scans = [], []
    for number, path in enumerate(paths[:limit]):
        volume = read_volume(path)
        original = volume.voxels_by_channel[..., 0].astype(np.float32), volume.spacing
        edit = EDITS[number % len(EDITS)]
        for name, (voxels, spacing) in {
            "": original,
            edit: edit_volume(edit, *original, rng),
        }.items():
            rows.append({"origin": path.name, "source": path.name, "edit": name})
            scans.append(Scan(str(len(scans)), voxels.copy, spacing))
    with tempfile.TemporaryDirectory() as store:
        start = time.process_time()
        pairs = [(pair.a, pair.b) for pair in copied_volumes(scans, Path(store))]
        print_scores(pd.DataFrame(rows), pairs, time.process_time() - start)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=["tune", "report"], required=True)
    parser.add_argument("--limit", type=int, help="take only this many scans")
    main(**vars(parser.parse_args()))
