"""Cut real images into tiles that do not overlap, and plant edited copies among them.

    python tiles.py --out DIR FOLDER_OR_GLOB...

DIR/small holds a random tenth of DIR/large, so the two differ in size alone. One image in ten
is a planted copy.
"""

import argparse
import json
import random
import sys
from collections import defaultdict
from itertools import cycle, product
from pathlib import Path

from PIL import Image

from edits import EDITS, jpeg_quality
from foldproof.data.modalities.image.decode import decode
from plant import images_in

SIDE = 112


def corners(path: Path) -> list[tuple[int, int]]:
    with Image.open(path) as image:
        return list(product(*(range(0, side - SIDE + 1, SIDE) for side in image.size)))


def main(sources: list[str], out: Path, count: int, seed: int) -> None:
    chance = random.Random(seed)
    tiles = [(path, at) for each in sources for path in images_in(each) for at in corners(path)]
    if len(tiles) < (originals := count - count // 10):
        sys.exit(f"Expected {originals:,} tiles, found {len(tiles):,}. Add sources.")
    # Names are drawn at random, so that neither name nor order gives a copy away.
    names = iter(f"{n:06x}.jpg" for n in chance.sample(range(16**6), count))
    by_source, kinds, copies = defaultdict(list), cycle(EDITS), []
    for number, (path, corner) in enumerate(chance.sample(tiles, originals)):
        by_source[path].append((number, corner))
    for size in ("small", "large"):
        (out / size).mkdir(parents=True)
    for path, chosen in by_source.items():
        image = decode(path.read_bytes()).rgb
        for number, (left, top) in chosen:
            tile, written = image.crop((left, top, left + SIDE, top + SIDE)), [next(names)]
            tile.save(out / "large" / written[0], quality=90)
            if number % 9 == 0:
                kind = next(kinds)
                written.append(next(names))
                copy = EDITS[kind](tile, chance)
                copy.save(out / "large" / written[1], quality=jpeg_quality(kind, chance))
                copies.append({"original": written[0], "copy": written[1], "kind": kind})
            for name in written if number < originals // 10 else ():
                (out / "small" / name).hardlink_to(out / "large" / name)
    (out / "truth.json").write_text(json.dumps({"copies": copies}, indent=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--count", type=int, default=100_000, help="images in the large set")
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
