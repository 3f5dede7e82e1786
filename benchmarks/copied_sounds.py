"""Recall and precision on copies planted among real sounds.

    LOKY_MAX_CPU_COUNT=1 python copied_sounds.py FOLDER --half report [--limit N]

FOLDER holds the WAV files of the Free Spoken Digit Dataset or of ESC-50. Every third sound gets a
copy. ESC-50 cuts several clips from one source recording, and those may truly overlap, so
`precision by source` counts them as right.
"""

import argparse
import io
import re
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import soundfile
from scipy.signal import resample_poly

from foldproof.links.signals.search import shared_stretches
from planted import is_in_half, print_scores

RATE = 16000


class Sound(NamedTuple):
    key: str
    values: np.ndarray

    def read(self) -> np.ndarray:
        return self.values[:, None]


def encoded(values: np.ndarray, rate: int, file_format: str, **options: object) -> np.ndarray:
    buffer = io.BytesIO()
    soundfile.write(buffer, values.clip(-1, 1), rate, format=file_format, **options)
    return soundfile.read(io.BytesIO(buffer.getvalue()))[0]


def edit_sound(
    edit: str, values: np.ndarray, rate: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the original and its copy. Cuts are placed within the part that is not padding."""
    first, last = np.flatnonzero(np.abs(values) > np.abs(values).max() / 100)[[0, -1]]
    start, end = (first + (last - first) * rng.uniform([0.05, 0.8], [0.2, 0.95])).astype(int)
    match edit:
        case "quieter":
            return values, encoded(values * rng.uniform(0.1, 0.5), rate, "WAV")
        case "trimmed":
            return values, values[start:end]
        case "resampled":
            return values, resample_poly(resample_poly(values, 6000, rate), rate, 6000)
        case "ogg" | "mp3":
            return values, encoded(values, rate, edit.upper(), compression_level=0.8)
        case "overlapping":
            quarter = (last - first) // 4
            return values[: last - quarter], values[first + quarter :]
        case _:
            return values, encoded(values[start:end] / 2, rate, "OGG")


def source_of(path: Path) -> str:
    clip = re.fullmatch(r"\d-(\d+)-[A-Z]-\d+", path.stem)
    return clip[1] if clip else path.stem


def main(folder: Path, half: str, limit: int | None) -> None:
    edits = [
        "quieter",
        "trimmed",
        "resampled",
        "ogg",
        "mp3",
        "overlapping",
        "trimmed, quieter, ogg",
    ]
    paths = [path for path in sorted(folder.glob("*.wav")) if is_in_half(source_of(path), half)]
    rng = np.random.default_rng(0)
    rows, sounds = [], []
    for number, path in enumerate(paths[:limit]):
        values, rate = soundfile.read(path)
        versions = {"": values}
        if number % 3 == 0:
            edit = edits[number // 3 % len(edits)]
            versions[""], versions[edit] = edit_sound(edit, values, rate, rng)
        for edit, version in versions.items():
            rows.append({"origin": path.stem, "source": source_of(path), "edit": edit})
            uniform = resample_poly(version, RATE, rate).astype(np.float32)
            sounds.append(Sound(str(len(sounds)), uniform))
    with tempfile.TemporaryDirectory() as store:
        start = time.process_time()
        pairs = [(pair.a, pair.b) for pair in shared_stretches(sounds, RATE, Path(store))]
        print_scores(pd.DataFrame(rows), pairs, time.process_time() - start)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=["tune", "report"], required=True)
    parser.add_argument("--limit", type=int, help="take only this many sounds")
    main(**vars(parser.parse_args()))
