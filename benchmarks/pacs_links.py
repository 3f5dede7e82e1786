"""What foldproof and its peers link in the full PACS, and how long they take.

python pacs_links.py PACS OFFICIAL_LISTS [--peers PYTHON]
"""

import argparse
from pathlib import Path

import pandas as pd

from foldproof.links.groups import connected_sets
from tools import copy_links, run_audit


def main(pacs: Path, lists: Path, peers: str | None) -> None:
    train, val = (sorted(lists.glob(f"*_{part}_kfold.txt")) for part in ("train", "crossval"))
    audit = run_audit(pacs, "--train", *train, "--val", *val)
    samples, table = audit.samples, {}
    for tool, (links, seconds) in copy_links(pacs, peers).items():
        table[tool] = {
            "links": len(links),
            "across classes": (
                links.a.map(samples.class_id) != links.b.map(samples.class_id)
            ).sum(),
            "largest group": pd.Series(connected_sets(samples.index, links)).value_counts().max(),
            "seconds": round(seconds, 1),
        }
    print(pd.DataFrame(table).to_string())
    print("sequence links:", (audit.links.kind == "sequence").sum())
    twins = samples.dup_group[samples.split == "val"].isin(
        samples.dup_group[samples.split == "train"]
    )
    print(f"official validation images with a twin in training: {twins.sum()} of {len(twins):,}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pacs", type=Path)
    parser.add_argument("lists", type=Path)
    parser.add_argument("--peers", help="a Python that has cleanvision and ImageHash")
    main(**vars(parser.parse_args()))
