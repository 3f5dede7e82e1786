"""What the reading adds to a cold audit, and how it grows with the files and the rows.

    python reading_speed.py PACS

The reading is everything before the first sample is scanned: listing the files, giving each file
and field its role, and finding the split. All times are CPU seconds.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

import pandas as pd
from PIL import Image

from foldproof.data.reading.location import locate
from foldproof.data.reading.options import ReadOptions
from foldproof.data.reading.reader import read_dataset
from tools import run_audit

SIZES = (10_000, 100_000)


def time_reading(folder: Path) -> float:
    with tempfile.TemporaryDirectory() as curated:
        started = time.process_time()
        read_dataset(locate(folder, ReadOptions()), ReadOptions(), Path(curated))
        return time.process_time() - started


def draw_visits(n_rows: int) -> pd.DataFrame:
    """Four visits for each patient, with columns that the reader must tell from ids."""
    rng = random.Random(0)
    return pd.DataFrame(
        {
            "record": f"R{row // 4:06}",
            "usage": "test" if row // 4 % 5 == 0 else "train",
            "finding": ("benign", "malignant")[row // 4 % 2],
            "age": rng.randint(20, 90),
            "weight": round(rng.gauss(75, 12), 1),
            "pressure": round(rng.gauss(120, 15), 2),
        }
        for row in range(n_rows)
    )


def write_rows(folder: Path, n_rows: int) -> None:
    draw_visits(n_rows).to_csv(folder / "visits.csv", index=False)


def write_files(folder: Path, n_files: int) -> None:
    """Write one small picture under many names, and a table about them."""
    visits = draw_visits(n_files)
    visits["file"] = visits.finding + "/" + visits.record + "_" + visits.index.astype(str) + ".png"
    for finding in visits.finding.unique():
        (folder / finding).mkdir()
    first, *others = (folder / name for name in visits.file)
    Image.effect_noise((8, 8), 64).save(first)
    content = first.read_bytes()
    for path in others:
        path.write_bytes(content)
    visits.to_csv(folder / "visits.csv", index=False)


def reading_speed(pacs: Path) -> None:
    reading, audit = time_reading(pacs), run_audit(pacs).cpu_seconds
    print(f"PACS: reading {reading:.2f} s, cold audit {audit:.1f} s, share {reading / audit:.3f}")
    for name, write in (("files with a table", write_files), ("rows", write_rows)):
        seconds = []
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder), size)
                seconds.append(time_reading(Path(folder)))
        times = ", ".join(f"{size:,} in {s:.2f} s" for size, s in zip(SIZES, seconds, strict=True))
        print(f"{name}: {times}, ratio {seconds[1] / seconds[0]:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pacs", type=Path)
    reading_speed(**vars(parser.parse_args()))
