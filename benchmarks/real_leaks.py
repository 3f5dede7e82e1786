"""How much of a dataset's known leak the groups remove, beside pHash and DINOv2 neighbours.

    python real_leaks.py FOLDER TRUTH.csv --half tune|report [--peers PYTHON] [--min-purity 0.95]

TRUTH.csv gives the `path` of each image in FOLDER and its true `group`. A hash of the group decides
its half. Every tool searches the whole folder, and is scored on the images of one half.

Leak removed: split the found groups at random, with a fifth for testing, and take the expected
share of test images with a true mate in training. The figure is how much of that is gone, against
splitting single files. Purity: the share of images in the largest true group of their found group.

A peer's groups are the connected components at the threshold that removes most of the scored half's
leak at the required purity. No user could choose that threshold. foldproof has its defaults.
"""

import argparse
import hashlib
from bisect import bisect
from pathlib import Path

import numpy as np
import pandas as pd

from foldproof.links.groups import components
from planted import is_in_half
from tools import run_audit, run_peer

TEST_SHARE = 0.2


def read_truth(path: Path, hashed: bool) -> pd.Series:
    """Return the true group of each path."""
    table = pd.read_csv(path, dtype=str)
    if hashed:
        table["path"] = [
            Path(each).with_stem(hashlib.md5(each.encode()).hexdigest()[:16]).as_posix()
            for each in table.path
        ]
    return table.set_index("path").group


def score(true: pd.Series, found: pd.Series, is_scored: pd.Series) -> tuple[float, float]:
    """Return the leak removed and the purity, for the images that are scored."""
    n_pieces, n_files = (found.groupby(true).transform(count) for count in ("nunique", "size"))
    leak, random_leak = ((1 - TEST_SHARE ** (n - 1))[is_scored].mean() for n in (n_pieces, n_files))
    # A merger with the other half counts too. Groups that tie for the largest share the credit.
    n_mates = found.groupby([found, true]).transform("size")
    largest = n_mates.groupby(found).transform("max")
    is_largest = n_mates == largest
    credit = is_largest * largest / is_largest.groupby(found).transform("sum")
    return 1 - leak / random_leak, credit[is_scored].mean()


def best_score(
    true: pd.Series, pairs: pd.DataFrame, is_scored: pd.Series, min_purity: float
) -> tuple[float, float]:
    """Return `score` at the best threshold on the `distance` of a peer's pairs."""
    a, b = true.index.get_indexer(pairs.a), true.index.get_indexer(pairs.b)

    def score_at(threshold: float) -> tuple[float, float]:
        is_close = pairs.distance <= threshold
        found = pd.Series(components(len(true), a[is_close], b[is_close]), true.index)
        return score(true, found, is_scored)

    # As the threshold rises, more leak is removed and purity falls.
    thresholds = [-np.inf, *np.unique(pairs.distance)]
    n_pure = bisect(thresholds, False, key=lambda threshold: score_at(threshold)[1] < min_purity)
    return score_at(thresholds[n_pure - 1])


def main(
    folder: Path, truth: Path, half: str, hashed: bool, peers: str | None, min_purity: float
) -> None:
    true = read_truth(truth, hashed)
    is_scored = true.map(lambda group: is_in_half(group, half))
    audit = run_audit(folder)
    found = audit.samples.set_index("rel_path").group[true.index]
    table = {"foldproof": (*score(true, found, is_scored), audit.cpu_seconds)}
    for peer in ("phash-tree", "dinov2-tree") if peers else ():
        pairs, run = run_peer(str(peers), peer, folder)
        table[peer] = (*best_score(true, pairs, is_scored, min_purity), run.cpu_seconds)
    print(f"{folder.name}: {is_scored.sum():,} of {len(true):,} images are in the half to {half}")
    print(pd.DataFrame(table, ["leak removed", "purity", "CPU seconds"]).T.round(3).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("truth", type=Path)
    parser.add_argument("--half", choices=["tune", "report"], required=True)
    parser.add_argument(
        "--hashed",
        action="store_true",
        help="each file is named by the first 16 digits of the MD5 of its path in TRUTH.csv",
    )
    parser.add_argument("--peers", help="a Python that has ImageHash, torch and transformers")
    parser.add_argument("--min-purity", type=float, default=0.95)
    main(**vars(parser.parse_args()))
