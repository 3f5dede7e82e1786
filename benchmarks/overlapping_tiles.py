"""Cut four overlapping tiles from each photograph, for real_leaks.py to score.

    python overlapping_tiles.py --half tune|report --overlap 0.5 --out DIR FOLDER_OR_GLOB

It writes DIR/images and DIR/truth.csv, whose groups are all in that half.
"""

import argparse
import random
from itertools import product
from pathlib import Path

import pandas as pd

from foldproof.data.modalities.image.decode import decode
from plant import images_in
from planted import is_in_half


def main(source: str, half: str, overlap: float, most: int, out: Path) -> None:
    photos = [path for path in images_in(source) if is_in_half(path.name, half)][:most]
    # Names are drawn at random, so that neither name nor order gives a neighbour away.
    names = iter(f"{n:06x}.jpg" for n in random.Random(0).sample(range(16**6), 4 * len(photos)))
    (out / "images").mkdir(parents=True)
    rows = []
    for path in photos:
        image = decode(path.read_bytes()).rgb
        side = min(image.size) // 2
        for left, top in product([0, round(side * (1 - overlap))], repeat=2):
            rows.append({"path": (name := next(names)), "group": path.name})
            image.crop((left, top, left + side, top + side)).save(out / "images" / name, quality=90)
    pd.DataFrame(rows).to_csv(out / "truth.csv", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("--half", choices=["tune", "report"], required=True)
    parser.add_argument("--overlap", type=float, default=0.5, help="as a share of a tile's side")
    parser.add_argument("--most", type=int, default=150, help="photographs")
    parser.add_argument("--out", type=Path, required=True)
    main(**vars(parser.parse_args()))
