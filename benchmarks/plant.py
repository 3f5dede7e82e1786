"""Plant edited copies among real images.

    python plant.py --half tune|report --out DIR [--edits augmented] [--siblings] FOLDER_OR_GLOB...

A file's hash decides its half, so the images that settings are tuned on are never reported on.
With --siblings, each original that has a copy is itself replaced by an edit of the same kind.
"""

import argparse
import glob
import json
import random
import shutil
from pathlib import Path

from augmentations import AUGMENTATIONS
from edits import EDITS, jpeg_quality
from foldproof.data.modalities.image.decode import decode
from foldproof.data.readers.ids import is_image
from foldproof.utils.hashing import hash_file


def images_in(pattern: str) -> list[Path]:
    pattern = f"{pattern}/**/*" if Path(pattern).is_dir() else pattern
    return [Path(p) for p in sorted(glob.glob(pattern, recursive=True)) if is_image(p)]  # noqa: PTH207


def half_of(pattern: str, half: str) -> list[Path]:
    paths = images_in(pattern)
    return [path for path in paths if int(hash_file(path), 16) % 2 == (half == "report")]


def plant(
    sources: list[str],
    half: str,
    out: Path,
    most: int,
    per_kind: int,
    seed: int,
    edits: str,
    siblings: bool,
) -> None:
    edit_of_kind = AUGMENTATIONS if edits == "augmented" else EDITS
    chance = random.Random(seed)
    originals = []
    for source in sources:
        paths = half_of(source, half)
        originals += chance.sample(paths, min(most, len(paths)))
    chance.shuffle(originals)
    kinds = [kind for kind in edit_of_kind for _ in range(per_kind)]
    # Names are drawn at random, so that neither name nor order gives a copy away.
    names = iter(f"{n:06x}" for n in chance.sample(range(16**6), len(originals) + len(kinds)))
    (out / "images").mkdir(parents=True)
    copies, origins = [], {}
    for number, path in enumerate(originals):
        shutil.copyfile(path, out / "images" / (name := next(names) + path.suffix))
        origins[name] = str(path)
        if number < len(kinds):
            kind, copy = kinds[number], f"{next(names)}.jpg"
            for target in (copy, name) if siblings else (copy,):
                image = edit_of_kind[kind](decode(path.read_bytes()).rgb, chance)
                image.save(out / "images" / target, quality=jpeg_quality(kind, chance))
            copies.append({"original": name, "copy": copy, "kind": kind})
    (out / "truth.json").write_text(json.dumps({"copies": copies, "origins": origins}, indent=1))
    print(f"{len(originals):,} images and {len(copies):,} copies in {out}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--half", choices=["tune", "report"], required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--most", type=int, default=1500, help="images from each source")
    parser.add_argument("--per-kind", type=int, default=150)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--edits", choices=["simple", "augmented"], default="simple")
    parser.add_argument("--siblings", action="store_true")
    plant(**vars(parser.parse_args()))
