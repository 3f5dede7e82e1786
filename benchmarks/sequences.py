"""Finding videos with nothing declared.

    python sequences.py CLINICDB [--camvid FOLDER] [--stills FOLDER...]

CLINICDB holds Original/ and sequences.csv. That table is used only to mark the result.
"""

import argparse
import random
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


def clinicdb(folder: Path, scratch: Path) -> None:
    table = pd.read_csv(folder / "sequences.csv")
    video = pd.Series(table.sequence.to_numpy(), table.frame.astype(str) + ".png")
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
    with tempfile.TemporaryDirectory() as temporary:
        clinicdb(options.clinicdb, Path(temporary))
    if options.camvid:
        camvid(options.camvid)
    for stills in options.stills:
        print(f"{stills.name}: {(run_audit(stills).links.kind == 'sequence').sum()} sequence links")
