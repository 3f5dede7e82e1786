"""Hash, decode and measure each image file once, and keep the results in the store."""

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
from foldproof.data.raw_files import RawFile
from foldproof.links.groups import connected_sets
from foldproof.links.thumbnails import SIDE, Thumbnail, Thumbnails
from foldproof.utils.errors import InputError, UnreadableError
from foldproof.utils.hashing import hash_bytes
from foldproof.utils.parallel import map_chunks
from foldproof.utils.store import StoreTable
lazy from foldproof.links.near import near_links

# Raise this whenever `ImageRecord` changes: it is part of the store's keys.
_RECORD_VERSION = 2
# About this many files are looked up to see whether the store knows a dataset at all.
_N_PROBES = 64
_HASHES_PER_CHUNK = 256

# A file's path from the raw folder, or the bytes of an image that was unpacked from a table.
type Location = str | RawFile


class ImageRecord(NamedTuple):
    """What a scan learns about one file. It is stored as a list, so its fields' order is fixed."""

    sha: str = ""
    file_size: int = 0
    # Why the file cannot be decoded, or "". With a reason, the fields below keep their defaults.
    err: str = ""
    width: int = 0
    height: int = 0
    mode: str = ""
    camera: str = ""
    # These are measured on a thumbnail, for the domain's profile.
    red: float = 0
    green: float = 0
    blue: float = 0
    grey_deviation: float = 0
    saturation: float = 0
    sharpness: float = 0
    # How many pages or frames the file has.
    pages: int = 1


def scan(root: Path, locations: Sequence[Location], store: Path) -> list[ImageRecord]:
    """Return a record for each file, and leave the thumbnails of readable ones in the store."""
    root = root.resolve()
    record_table = _open_records(store)
    thumbnail_table = open_thumbnails(store).table
    look_up = partial(_look_up_records, root, record_table, thumbnail_table)
    # Workers never see the store, so looking files up costs a pass of its own over them.
    # A few probes spare new data that pass.
    probes = locations[:: len(locations) // _N_PROBES + 1]
    records = look_up(locations) if look_up(probes) else {}

    missing = [path for path in locations if path not in records]
    pending_paths = iter(missing)
    for chunk in map_chunks(partial(_scan_chunk, root), missing, "Scanning images"):
        hashed = [(record, thumbnail) for record, thumbnail in chunk if record.sha]
        thumbnail_table.put((record.sha, thumbnail) for record, thumbnail in hashed)
        record_table.put((record.sha, json.dumps(record).encode()) for record, _ in hashed)
        for record, _ in chunk:
            records[next(pending_paths)] = record
    return [records[path] for path in locations]


def find_stored_copies(
    old: Collection[str], new: Collection[str], store: Path
) -> dict[str, list[str]]:
    """For each hash in `old`, return the hashes in `new` that are copies of the same picture.

    The old files may be gone, so this compares the thumbnails that scans have left in the store.
    An old hash that could not be compared with every new one is absent from the result.
    """
    shas = sorted({*old, *new})
    thumbnails = open_thumbnails(store)
    stored = zip(_open_records(store).get(shas), thumbnails.table.get(shas), strict=True)
    records = [
        ImageRecord(*json.loads(record))
        for record, thumbnail in stored
        if record and thumbnail is not None
    ]
    scanned = {record.sha for record in records}
    readable = [record for record in records if not record.err]
    if not scanned.issuperset(new) or scanned.isdisjoint(old) or len(readable) < 2:
        return {}
    images = pd.DataFrame(readable).assign(sample_id=lambda table: table.sha)
    ids = pd.Index(images.sha)
    links = near_links(images, thumbnails, ())
    copy_set = dict(zip(ids, connected_sets(ids, links), strict=True))
    copies = defaultdict(list)
    for sha in sorted(copy_set.keys() & new):
        copies[copy_set[sha]].append(sha)
    return {sha: copies[copy_set[sha]] for sha in copy_set.keys() & old}


def open_thumbnails(store: Path) -> Thumbnails:
    return Thumbnails(store, DECODER_VERSION)


def _open_records(store: Path) -> StoreTable:
    return StoreTable(store, "scan", [_RECORD_VERSION, DECODER_VERSION, PIL.__version__])


def _look_up_records(
    root: Path, records: StoreTable, thumbnails: StoreTable, locations: Sequence[Location]
) -> dict[Location, ImageRecord]:
    """Return, by path, the stored records of the files whose thumbnails are stored too."""
    if not records.path.exists():
        return {}
    chunks = map_chunks(
        partial(_hash_chunk, root), locations, "Hashing files", _HASHES_PER_CHUNK, "threads"
    )
    record_keys, thumbnail_keys = tee(chain.from_iterable(chunks))
    entries = zip(locations, records.get(record_keys), thumbnails.get(thumbnail_keys), strict=True)
    return {
        path: ImageRecord(*json.loads(record))
        for path, record, thumbnail in entries
        if record and thumbnail is not None
    }


def _hash_chunk(root: Path, locations: Sequence[Location]) -> list[str]:
    return ["" if data is None else hash_bytes(data) for data in _read_files(root, locations)]


def _scan_chunk(root: Path, locations: Sequence[Location]) -> list[tuple[ImageRecord, bytes]]:
    return [
        (ImageRecord(err="cannot be read"), b"") if data is None else _scan_image(data)
        for data in _read_files(root, locations)
    ]


def _read_files(root: Path, locations: Sequence[Location]) -> Iterator[bytes | None]:
    """Yield each file's bytes, or None if it cannot be read."""
    if not root.is_dir():
        raise InputError(
            f"Expected {root} on {platform.node()}, found nothing there. Every worker must see "
            "the data at the same path."
        )
    for location in locations:
        try:
            yield (
                location.read() if isinstance(location, RawFile) else (root / location).read_bytes()
            )
        except OSError:
            yield None


def _scan_image(data: bytes) -> tuple[ImageRecord, bytes]:
    """Return a file's record and its thumbnail, which is empty if it cannot be decoded."""
    sha = hash_bytes(data)
    try:
        image = decode(data)
    except UnreadableError as error:
        return ImageRecord(sha, len(data), str(error)), b""
    # Profiles are measured at one size, so that domains of different resolution compare.
    small = np.asarray(image.rgb.resize((SIDE, SIDE), Resampling.BILINEAR, reducing_gap=3))
    thumbnail = Thumbnail.of(small, np.asarray(image.rgb.convert("L")))
    red, green, blue, _ = cv2.mean(small)
    record = ImageRecord(
        sha,
        len(data),
        width=image.size[0],
        height=image.size[1],
        mode=image.mode,
        camera=image.camera,
        pages=image.n_pages,
        red=red,
        green=green,
        blue=blue,
        grey_deviation=cv2.meanStdDev(thumbnail.grey)[1].item(),
        saturation=cv2.mean(cv2.cvtColor(small, cv2.COLOR_RGB2HSV))[1] / 255,
        sharpness=cv2.meanStdDev(cv2.Laplacian(thumbnail.grey, cv2.CV_16S))[1].item() ** 2,
    )
    return record, thumbnail.to_bytes()
