"""Turn what the search finds among videos and stills into links between their samples."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from foldproof.data.modalities.image.scan import open_thumbnails
from foldproof.data.modalities.video.scan import as_clips
from foldproof.data.raw_files import RawFile
from foldproof.links.table import LINK_COLUMNS, format_moments
from foldproof.links.videos.continuations import continued_videos
from foldproof.links.videos.search import SharedMoment, Still, copied_videos, stills_in_videos


class VideoSamples:
    """The videos that some samples are, or that they are the frames of."""

    def __init__(self, samples: pd.DataFrame, raw: Path, store: Path) -> None:
        self._store = store
        self._are_frames = "video_sha" in samples
        by_video = samples.groupby("video_sha" if self._are_frames else "sha")
        self._samples = [rows for _, rows in by_video]
        root = raw.resolve()
        files = [RawFile(root / rows.rel_path.iloc[0], sha) for sha, rows in by_video]
        self._clips = as_clips(files, store)

    def copy_links(self, stills: pd.DataFrame) -> pd.DataFrame:
        """Return the links among the videos, and between them and the `stills`."""
        links = [self._link(found) for found in copied_videos(self._clips, self._store)]
        pictures = as_stills(stills.sha.tolist(), self._store) if self._clips else []
        for found in stills_in_videos(pictures, self._clips, self._store):
            links.append(self._link(found, stills.sample_id.iloc[found.a]))
        return _as_table(links)

    def sequence_links(self) -> pd.DataFrame:
        return _as_table(map(self._link, continued_videos(self._clips, self._store)))

    def _link(self, found: SharedMoment, still_id: str = "") -> tuple[str, str, str, float, str]:
        (a, seconds_a), (b, seconds_b) = sorted(
            [
                (still_id or self._id_at(found.a, found.seconds_a), found.seconds_a),
                (self._id_at(found.b, found.seconds_b), found.seconds_b),
            ]
        )
        if self._are_frames:
            # The two frames are only near each other in time, so neither stands in for the other.
            return a, b, found.kind.replace("near", "overlap"), round(found.score, 2), ""
        return a, b, found.kind, round(found.score, 2), format_moments(seconds_a, seconds_b)

    def _id_at(self, video: int, seconds: float) -> str:
        """Return the video's own id, or that of its frame which is nearest to a time."""
        rows = self._samples[video]
        return rows.sample_id.iloc[np.abs(rows.seconds.astype(float) - seconds).argmin()]


def as_stills(shas: Sequence[str], store: Path) -> list[Still]:
    thumbnails = open_thumbnails(store).get(shas)
    return [Still(sha, each.grey.copy()) for sha, each in zip(shas, thumbnails, strict=True)]


def _as_table(links: Iterable[tuple[str, str, str, float, str]]) -> pd.DataFrame:
    return pd.DataFrame(list(links), columns=LINK_COLUMNS).astype({"score": float})
