"""Store converted texts and signals end to end in one file: DVC is slow with many small ones."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from foldproof.data.raw_files import RawFile
from foldproof.utils.errors import CheckError
from foldproof.utils.hashing import hash_bytes

_DATA_FILE = "contents.bin"
# The index is sorted by hash, and says where each content lies in the data file.
_INDEX_FILE = "contents.npy"
_INDEX_ROW = np.dtype([("sha", "S32"), ("start", "<i8"), ("size", "<i8")])


@contextmanager
def content_writer(folder: Path) -> Iterator[Callable[[bytes], str]]:
    """Yield a function that stores bytes once and returns their hash. Write the index on exit."""
    spans: dict[str, tuple[int, int]] = {}
    with (folder / _DATA_FILE).open("wb") as file:

        def store(data: bytes) -> str:
            sha = hash_bytes(data)
            if sha not in spans:
                spans[sha] = (file.tell(), len(data))
                file.write(data)
            return sha

        yield store
    index = np.array([(sha, *spans[sha]) for sha in sorted(spans)], _INDEX_ROW)
    np.save(folder / _INDEX_FILE, index)


def locate_contents(folder: Path, shas: Sequence[str]) -> list[RawFile]:
    """Return the span of the data file that holds the content with each of these hashes."""
    index = np.load(folder / _INDEX_FILE, mmap_mode="r")
    keys = np.array(shas, _INDEX_ROW["sha"])
    rows = index[np.searchsorted(index["sha"], keys).clip(max=len(index) - 1)]
    if (rows["sha"] != keys).any():
        raise CheckError(
            f"{folder}: expected the manifest's samples, found others. Run `dvc repro`."
        )
    path = folder / _DATA_FILE
    spans = rows[["start", "size"]].tolist()
    return [RawFile(path, sha, span) for sha, span in zip(shas, spans, strict=True)]
