"""The modality of videos that are cut into frames at a fixed rate, each of which is an image."""

import io
import math
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from foldproof.data.modalities.base import SampleInput, ScannedSample
from foldproof.data.modalities.video.decode import TIME_TOLERANCE, Frame, Video, open_video
from foldproof.data.modalities.video.modality import VideoFiles, is_video
from foldproof.data.raw_files import RawFile
from foldproof.utils.errors import InputError, UnreadableError
from foldproof.utils.hashing import hash_bytes, hash_file
lazy from foldproof.links.videos.ticks import BLANK_DEVIATION, TICK_SIDE

_DEFAULT_RATE = 1
_MAX_RATE = 1000
_JPEG_QUALITY = 95


class VideoFramesModality(VideoFiles):
    """A frame's id is its video's, followed by its time in milliseconds."""

    noun = "frame"
    scans_when_converting = True
    cuts_files = True
    columns: ClassVar[Mapping[str, Any]] = {"seconds": "", "video_sha": ""}

    @property
    def listed_noun(self) -> str:
        return "video"

    def scan_sample(self, sample: SampleInput) -> list[ScannedSample]:
        if not is_video(sample.path):
            return super().scan_sample(sample)
        rate, video_sha = _parse_rate(sample.rate), hash_file(sample.path)
        # The frames wait on disk, since a long video's would not fit in memory.
        spool_path = sample.scratch / uuid.uuid4().hex
        scans = []
        with open_video(sample.path) as video, spool_path.open("wb") as spool:
            for frame in _frames_at_rate(video, rate):
                buffer = io.BytesIO()
                video.image(frame).save(buffer, "JPEG", quality=_JPEG_QUALITY)
                data = buffer.getvalue()
                sha = hash_bytes(data)
                scan = ScannedSample(
                    sha,
                    len(data),
                    content_key=sha,
                    columns={"seconds": f"{frame.start:.3f}", "video_sha": video_sha},
                    converted=RawFile(spool_path, sha, (spool.tell(), len(data))),
                    id_suffix=f"#{round(1000 * frame.start):08}",
                    file_sha=video_sha,
                )
                spool.write(data)
                scans.append(scan)
        if not scans:
            raise UnreadableError("all of its frames are blank")
        return scans

    def scan_dataset(
        self, samples: pd.DataFrame, raw: Path, converted: Path, store: Path
    ) -> pd.DataFrame:
        listed = samples.drop(columns=["sha", "file_size", "content_key"])
        scanned = super().scan_dataset(listed, raw, converted, store)
        # A video that cannot be decoded keeps the hash and the size of its file.
        return scanned.assign(sha=samples.sha, file_size=samples.file_size)


def _parse_rate(stated: str) -> float:
    try:
        rate = float(stated or _DEFAULT_RATE)
    except ValueError:
        rate = math.nan
    if not 0 < rate <= _MAX_RATE:
        raise InputError(
            f"params.yaml: expected a `rate` of up to {_MAX_RATE} frames a second, found "
            f"'{stated}'."
        )
    return rate


def _frames_at_rate(video: Video, rate: float) -> Iterator[Frame]:
    """Yield the frame that is shown at each multiple of 1 / `rate` seconds, each at most once.

    Blank frames are left out: they would be exact copies, and join every video that fades.
    """
    due = 0.0
    for frame in video.frames():
        end = frame.end - TIME_TOLERANCE
        if end > max(due, frame.start):
            due = math.ceil(end * rate) / rate
            if video.grey(frame, TICK_SIDE).std() >= BLANK_DEVIATION:
                yield frame
