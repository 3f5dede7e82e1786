"""Recall and precision on planted copies, beside the peers.

    python near_copies.py PLANTED [--peers PYTHON]

PLANTED comes from plant.py. Every two images of one group count as a reported pair, so chains are
paid for in full. For `precision`, a pair that was not planted is false even if it is a real twin.
The second precision leaves out the twins in twins.csv, which are model-labelled from the pictures.
"""

import argparse
import json
from pathlib import Path

import pandas as pd

from foldproof.links.groups import connected_sets
from tools import copy_links


def pair_count(groups: pd.Series) -> int:
    sizes = groups.value_counts()
    return int((sizes * (sizes - 1) // 2).sum())


def main(planted: Path, peers: str | None) -> None:
    truth = json.loads((planted / "truth.json").read_text())
    copies = pd.DataFrame(truth["copies"])
    origin = {name: "/".join(Path(path).parts[-3:]) for name, path in truth["origins"].items()}
    origin |= dict(zip(copies["copy"], copies.original.map(origin), strict=True))
    twins = pd.read_csv(Path(__file__).with_name("twins.csv"))
    originals = pd.Index(sorted({*origin.values(), *twins.a, *twins.b}))
    picture = pd.Series(origin).map(
        dict(zip(originals, connected_sets(originals, twins), strict=True))
    )
    names = pd.Index(sorted(path.name for path in (planted / "images").iterdir()))
    table = {}
    for tool, (links, seconds) in copy_links(planted / "images", peers).items():
        group = pd.Series(connected_sets(names, links), names)
        found = copies.original.map(group) == copies["copy"].map(group)
        false = pair_count(group) - pair_count(group + picture)
        table[tool] = {
            **found.groupby(copies.kind, sort=False).mean(),
            "recall": found.mean(),
            "precision": found.sum() / pair_count(group),
            "precision, without real twins": found.sum() / (found.sum() + false),
            "largest group": group.value_counts().max(),
            "seconds": seconds,
        }
    print(pd.DataFrame(table).round(3).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("planted", type=Path)
    parser.add_argument("--peers", help="a Python that has cleanvision and ImageHash")
    main(**vars(parser.parse_args()))
