"""How a cold audit's time, memory and recall change with ten times the images.

    python growth.py TILES

TILES comes from tiles.py. The first recall is of the copies that both sets hold.
"""

import argparse
import json
import tempfile
from pathlib import Path

import pandas as pd

from foldproof.utils.store import list_store_files
from tools import run_audit


def measures(tiles: Path, size: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as store:
        audit = run_audit(tiles / size, store=Path(store))
        stored = sum(file.size for file in list_store_files(Path(store)))
    copies = pd.DataFrame(json.loads((tiles / "truth.json").read_text())["copies"])
    group = audit.samples.dup_group
    copies = copies[copies.original.isin(group.index)]
    found = copies.original.map(group) == copies["copy"].map(group)
    in_both = copies.original.isin([path.name for path in (tiles / "small").iterdir()])
    return {
        "images": len(group),
        "seconds": audit.seconds,
        "CPU seconds": audit.cpu_seconds,
        "peak GB, all processes": audit.peak_bytes / 1e9,
        "store GB": stored / 1e9,
        "links": len(audit.links),
        "recall, same copies": found[in_both].mean(),
        "recall, all copies": found.mean(),
    }


def growth(tiles: Path) -> None:
    table = pd.DataFrame({size: measures(tiles, size) for size in ("small", "large")})
    print(table.assign(ratio=table.large / table.small).round(3).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tiles", type=Path)
    growth(**vars(parser.parse_args()))
