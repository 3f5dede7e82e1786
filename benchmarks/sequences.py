"""Finding videos with nothing declared.

    python sequences.py CLINICDB [--camvid FOLDER] [--stills FOLDER...]

CLINICDB holds Original/ and sequences.csv. That table is used only to mark the result.
"""

import argparse
import hashlib
import random
import shutil
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.metrics import adjusted_rand_score

from foldproof.data.layouts.walk import walk
from foldproof.data.manifest.build import build_manifest
from foldproof.data.manifest.labelling import read_labels
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.splits.protocols import KFold
from tools import run_audit


def read_videos(folder: Path) -> pd.Series:
    """Return the video of each frame, by its file's name."""
    table = pd.read_csv(folder / "sequences.csv")
    return pd.Series(table.sequence.to_numpy(), table.frame.astype(str) + ".png")


def clinicdb(folder: Path, scratch: Path) -> None:
    video = read_videos(folder)
    frames, settings = folder / "Original", DatasetSettings(sources=[{"images": "*"}])
    manifest = build_manifest(
        read_labels(settings, walk(frames), scratch), settings, frames, scratch, scratch
    )
    group = manifest.by_id.group[video.index]
    print(f"ClinicDB: {group.nunique()} groups for {video.nunique()} videos")
    print(f"  adjusted Rand index {adjusted_rand_score(video, group):.3f}")
    for seed in range(5):
        folds = KFold(seed=seed).draw(manifest).values()
        shared = sum(video[fold.test].isin(video[fold.train]).sum() for fold in folds)
        print(f"  five folds, seed {seed}: {shared / len(video):.1%} share a video with training")

    numbers, options = list(range(1, 613)), []
    random.Random(42).shuffle(numbers)
    for part, ids in (("train", numbers[:392]), ("val", numbers[392:490]), ("test", numbers[490:])):
        (scratch / f"{part}.txt").write_text("\n".join(map(str, ids)))
        options += [f"--{part}", scratch / f"{part}.txt"]
    audit = run_audit(folder / "Original", *options)
    flagged = {id_ for code, ids in audit.findings.items() if "across" in code for id_ in ids}
    count = (audit.samples.split[list(flagged)] == "test").sum()
    print(f"  the usual 392/98/122 split: {count} of 122 test frames flagged")


def clinicdb_without_order(folder: Path, scratch: Path) -> None:
    """Each frame is named by a hash, and every fifth is a test frame."""
    frames = read_videos(folder).to_frame("video")
    numbers = frames.index.str.removesuffix(".png")
    names = [hashlib.md5(number.encode()).hexdigest() + ".png" for number in numbers]
    for frame, name in zip(frames.index, names, strict=True):
        shutil.copyfile(folder / "Original" / frame, scratch / name)
    frames["group"] = run_audit(scratch).samples.group[names].to_numpy()
    is_test = numbers.astype(int) % 5 == 0
    keys = pd.MultiIndex.from_frame(frames)
    n_tied = keys[is_test].isin(keys[~is_test]).sum()
    print(f"ClinicDB with hashed names: {frames.group.nunique()} groups")
    print(f"  adjusted Rand index {adjusted_rand_score(frames.video, frames.group):.3f}")
    print(f"  {n_tied} of {is_test.sum()} test frames are tied to training frames of their video")


def camvid(folder: Path) -> None:
    group = run_audit(folder).samples.group
    agreement = adjusted_rand_score(group.index.str.extract(r"/(\w+?)_")[0], group)
    print(f"CamVid: groups of {group.value_counts().tolist()}, adjusted Rand index {agreement:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clinicdb", type=Path)
    parser.add_argument("--camvid", type=Path)
    parser.add_argument("--stills", type=Path, nargs="*", default=[])
    options = parser.parse_args()
    for measure in (clinicdb, clinicdb_without_order):
        with tempfile.TemporaryDirectory() as temporary:
            measure(options.clinicdb, Path(temporary))
    if options.camvid:
        camvid(options.camvid)
    for stills in options.stills:
        print(f"{stills.name}: {(run_audit(stills).links.kind == 'sequence').sum()} sequence links")
