"""Decode each video once, to its last frame, and keep its size and its ticks in the store."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foldproof.data.modalities.video.decode import open_video
from foldproof.data.raw_files import RawFile
from foldproof.links.stored_results import stored_results
from foldproof.links.thumbnails import SIDE
from foldproof.links.videos.search import Clip
from foldproof.links.videos.ticks import TICKS_VERSION, average_into_ticks
from foldproof.utils.errors import UnreadableError
from foldproof.utils.store import StoreTable

# Raise this whenever equal bytes would give other frames: it is part of the store's keys.
_DECODER_VERSION = 1


class VideoRecord(NamedTuple):
    """What a scan learns about one video."""

    # Why it cannot be decoded, or "".
    err: str = ""
    width: int = 0
    height: int = 0
    seconds: float = 0
    ticks: np.ndarray = np.zeros(0, np.uint8)


def scan_videos(files: Sequence[RawFile], store: Path) -> list[VideoRecord]:
    table = StoreTable(store, "video-ticks", [_DECODER_VERSION, TICKS_VERSION])
    paths = {file.sha: file.path for file in files}
    stored = stored_results(table, _scan_to_array, paths, "Scanning videos")
    return [VideoRecord(*stored[file.sha].item()) for file in files]


def as_clips(files: Sequence[RawFile], store: Path) -> list[Clip]:
    """Return readable videos as the search takes them."""
    return [
        Clip(file.sha, record.ticks, partial(_grey_frames, file.path))
        for file, record in zip(files, scan_videos(files, store), strict=True)
    ]


def _scan(path: Path) -> VideoRecord:
    try:
        with open_video(path) as video:
            timed = ((frame.end, video.grey(frame, SIDE)) for frame in video.frames())
            ticks, seconds = average_into_ticks(timed)
            return VideoRecord("", *video.size, seconds, ticks)
    except UnreadableError as error:
        return VideoRecord(str(error))


def _scan_to_array(path: Path) -> np.ndarray:
    record = _scan(path)
    arrays = {name: np.asarray(value) for name, value in record._asdict().items()}
    return np.array(
        tuple(record), [(name, each.dtype, each.shape) for name, each in arrays.items()]
    )


def _grey_frames(path: Path, times: Sequence[float]) -> dict[float, np.ndarray]:
    """Return the frames that are shown at `times`, by the time at which each starts."""
    with open_video(path) as video:
        return {frame.start: video.grey(frame, SIDE) for frame in video.frames_at(times)}
