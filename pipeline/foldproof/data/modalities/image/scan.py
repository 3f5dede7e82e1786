"""Reading, hashing and decoding each file, once."""

import json
import platform
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import chain, tee
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
import PIL
from PIL.Image import Resampling

from foldproof.data.modalities.image.decode import DECODER_VERSION, decode
from foldproof.links.groups import connected_sets
from foldproof.links.thumbnails import SIDE, Thumbnail, Thumbnails
from foldproof.utils.errors import InputError, UnreadableError
from foldproof.utils.hashing import hash_bytes
from foldproof.utils.parallel import map_chunks
from foldproof.utils.store import StoreTable
lazy from foldproof.links.near import near_links

_RECORD_VERSION = 1
_PROBES = 64


class Record(NamedTuple):
    sha: str = ""
    file_size: int = 0
    err: str = ""
    width: int = 0
    height: int = 0
    mode: str = ""
    camera: str = ""
    red: float = 0
    green: float = 0
    blue: float = 0
    grey_deviation: float = 0
    saturation: float = 0
    sharpness: float = 0


def scan(root: Path, rel_paths: Sequence[str], store: Path) -> list[Record]:
    """A record for each file. The thumbnails of the readable ones are left in the store."""
    records = _record_shelf(store)
    root, thumbnails = root.resolve(), open_thumbnails(store).table
    stored = partial(_stored, root, records, thumbnails)
    # Workers never see the store, so asking it costs a pass of its own, which new data is spared.
    found = stored(rel_paths) if stored(rel_paths[:: len(rel_paths) // _PROBES + 1]) else {}
    missing = [path for path in rel_paths if path not in found]
    unanswered = iter(missing)
    for chunk in map_chunks(partial(_scan_chunk, root), missing, "Scanning images"):
        fresh = [(record, thumbnail) for record, thumbnail in chunk if record.sha]
        thumbnails.put((record.sha, thumbnail) for record, thumbnail in fresh)
        records.put((record.sha, json.dumps(record).encode()) for record, _ in fresh)
        found.update((next(unanswered), record) for record, _ in chunk)
    return [found[path] for path in rel_paths]


def find_stored_copies(
    old: Collection[str], new: Collection[str], store: Path
) -> dict[str, list[str]]:
    """For each hash in `old`, return the hashes in `new` that are copies of the same picture.

    The old files may be gone, so this compares the thumbnails that scans have left in the store.
    An old hash that could not be compared with every new one is absent from the result.
    """
    shas, thumbnails = sorted({*old, *new}), open_thumbnails(store)
    stored = zip(_record_shelf(store).get(shas), thumbnails.table.get(shas), strict=True)
    records = [Record(*json.loads(r)) for r, thumbnail in stored if r and thumbnail is not None]
    scanned = {record.sha for record in records}
    readable = [record for record in records if not record.err]
    if not scanned.issuperset(new) or scanned.isdisjoint(old) or len(readable) < 2:
        return {}
    images = pd.DataFrame(readable).assign(sample_id=lambda table: table.sha)
    ids = pd.Index(images.sha)
    picture = dict(zip(ids, connected_sets(ids, near_links(images, thumbnails, ())), strict=True))
    copies = defaultdict(list)
    for sha in sorted(picture.keys() & new):
        copies[picture[sha]].append(sha)
    return {sha: copies[picture[sha]] for sha in picture.keys() & old}


def open_thumbnails(store: Path) -> Thumbnails:
    return Thumbnails(store, DECODER_VERSION)


def _record_shelf(store: Path) -> StoreTable:
    return StoreTable(store, "scan", [_RECORD_VERSION, DECODER_VERSION, PIL.__version__])


def _stored(
    root: Path, records: StoreTable, thumbnails: StoreTable, rel_paths: Sequence[str]
) -> dict[str, Record]:
    if not records.path.exists():
        return {}
    chunks = map_chunks(partial(_hash_chunk, root), rel_paths, "Hashing files", 256, "threads")
    for_records, for_thumbnails = tee(chain.from_iterable(chunks))
    entries = zip(rel_paths, records.get(for_records), thumbnails.get(for_thumbnails), strict=True)
    return {
        path: Record(*json.loads(record))
        for path, record, thumbnail in entries
        if record and thumbnail is not None
    }


def _hash_chunk(root: Path, rel_paths: Sequence[str]) -> list[str]:
    return ["" if data is None else hash_bytes(data) for data in _contents(root, rel_paths)]


def _scan_chunk(root: Path, rel_paths: Sequence[str]) -> list[tuple[Record, bytes]]:
    return [
        (Record(err="cannot be read"), b"") if data is None else _examine(hash_bytes(data), data)
        for data in _contents(root, rel_paths)
    ]


def _contents(root: Path, rel_paths: Sequence[str]) -> Iterator[bytes | None]:
    if not root.is_dir():
        raise InputError(
            f"Expected {root} on {platform.node()}, found nothing there. Every worker must see "
            "the data at the same path."
        )
    for rel_path in rel_paths:
        try:
            yield (root / rel_path).read_bytes()
        except OSError:
            yield None


def _examine(sha: str, data: bytes) -> tuple[Record, bytes]:
    try:
        image = decode(data)
    except UnreadableError as error:
        return Record(sha, len(data), str(error)), b""
    # Profiles are measured at one size, so that domains of different resolution compare.
    small = np.asarray(image.rgb.resize((SIDE, SIDE), Resampling.BILINEAR, reducing_gap=3))
    thumbnail = Thumbnail.of(small)
    red, green, blue, _ = cv2.mean(small)
    record = Record(
        sha,
        len(data),
        width=image.rgb.width,
        height=image.rgb.height,
        mode=image.mode,
        camera=image.camera,
        red=red,
        green=green,
        blue=blue,
        grey_deviation=cv2.meanStdDev(thumbnail.grey)[1].item(),
        saturation=cv2.mean(cv2.cvtColor(small, cv2.COLOR_RGB2HSV))[1] / 255,
        sharpness=cv2.meanStdDev(cv2.Laplacian(thumbnail.grey, cv2.CV_16S))[1].item() ** 2,
    )
    return record, thumbnail.to_bytes()
