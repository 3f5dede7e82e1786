"""Converted texts and signals, end to end in one file: DVC is slow with many small ones."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from foldproof.data.raw_files import RawFile
from foldproof.utils.errors import CheckError
from foldproof.utils.hashing import hash_bytes

_DATA, _INDEX = "contents.bin", "contents.npy"
_ROW = np.dtype([("sha", "S32"), ("start", "<i8"), ("size", "<i8")])


@contextmanager
def content_writer(folder: Path) -> Iterator[Callable[[bytes], str]]:
    """A function that keeps some bytes, and gives their hash."""
    spans: dict[str, tuple[int, int]] = {}
    with (folder / _DATA).open("wb") as file:

        def keep(data: bytes) -> str:
            if (sha := hash_bytes(data)) not in spans:
                spans[sha] = (file.tell(), file.write(data))
            return sha

        yield keep
    np.save(folder / _INDEX, np.array([(sha, *spans[sha]) for sha in sorted(spans)], _ROW))


def content_files(folder: Path, shas: Sequence[str]) -> list[RawFile]:
    index, wanted = np.load(folder / _INDEX, mmap_mode="r"), np.array(shas, "S32")
    rows = index[np.searchsorted(index["sha"], wanted).clip(max=len(index) - 1)]
    if (rows["sha"] != wanted).any():
        raise CheckError(
            f"{folder}: expected the manifest's samples, found others. Run `dvc repro`."
        )
    path = folder / _DATA
    return [
        RawFile(path, sha, span)
        for sha, span in zip(shas, rows[["start", "size"]].tolist(), strict=True)
    ]
