"""The modality of videos whose every file is a sample. Still pictures may lie among them."""

import math
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from foldproof.data.inputs import StoredArrays
from foldproof.data.modalities.base import Modality
from foldproof.data.modalities.image.modality import ImageModality
from foldproof.data.modalities.video.decode import open_video, spread_frames
from foldproof.data.modalities.video.files import container_of
from foldproof.data.raw_files import RawFile
from foldproof.data.readers.ids import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from foldproof.links.discover import LinkSearches
from foldproof.utils.errors import InputError
from foldproof.utils.hashing import hash_file
from foldproof.utils.parallel import map_chunks
from foldproof.utils.text import format_count
lazy from foldproof.data.modalities.image.scan import ImageRecord
lazy from foldproof.data.modalities.video.copies import VideoSamples
lazy from foldproof.data.modalities.video.scan import scan_videos

N_LOADED_FRAMES = 16
_PREVIEW_SIDE = 200
_FILES_PER_CHUNK = 4


class VideoFiles(ImageModality):
    """What the two ways to read videos share. A sample with no `seconds` is a still."""

    suffixes = (*VIDEO_SUFFIXES, *IMAGE_SUFFIXES)
    is_known_by_content = True
    read_as = "image"
    default_group_scope = "global"
    gaps = (
        "cropped or mirrored videos, and clips of one recording with a gap between them, are not "
        "searched for",
    )

    def recognises(self, path: Path) -> bool:
        return container_of(path) is not None

    def describe_files(self, paths: Sequence[str]) -> str:
        n_stills = sum(path.lower().endswith(IMAGE_SUFFIXES) for path in paths)
        return f"{format_count(n_stills, 'still picture')} among them" if n_stills else ""

    def plain_values(self, path: Path) -> np.ndarray | None:
        return None if is_video(path) else super().plain_values(path)

    def link_search(self, raw: Path, converted: Path, store: Path) -> LinkSearches:
        of_images = super().link_search(raw, converted, store)

        def among(search: Any, pictures: pd.DataFrame, *others: Any) -> list[pd.DataFrame]:
            return [search(pictures, *others)] if len(pictures) > 1 else []

        def near(samples: pd.DataFrame, rejected: Any) -> pd.DataFrame:
            is_still = samples.seconds == ""
            links = VideoSamples(samples[~is_still], raw, store).copy_links(samples[is_still])
            return pd.concat([*among(of_images.near, samples[is_still], rejected), links])

        def sequences(samples: pd.DataFrame) -> pd.DataFrame:
            is_still = samples.seconds == ""
            links = VideoSamples(samples[~is_still], raw, store).sequence_links()
            return pd.concat([*among(of_images.sequences, samples[is_still]), links])

        def related(samples: pd.DataFrame, known: pd.DataFrame, *others: Any) -> pd.DataFrame:
            stills = samples[samples.seconds == ""]
            known = known[known.a.isin(stills.sample_id) & known.b.isin(stills.sample_id)]
            return pd.concat([known[:0], *among(of_images.related, stills, known, *others)])

        return LinkSearches(near, sequences, related)


class VideoModality(VideoFiles):
    """Baselines read a video's middle frame."""

    noun = "video"

    def scan_dataset(
        self, samples: pd.DataFrame, raw: Path, converted: Path, store: Path
    ) -> pd.DataFrame:
        root = raw.resolve()
        is_video_file = (samples.err == "") & samples.rel_path.map(lambda p: is_video(root / p))
        paths = [root / path for path in samples.rel_path[is_video_file]]
        chunks = map_chunks(_hash_files, paths, "Hashing files", _FILES_PER_CHUNK, "threads")
        files = list(map(RawFile, paths, chain.from_iterable(chunks), strict=True))
        scanned = scan_videos(files, store)
        records = [
            ImageRecord(file.sha, file.path.stat().st_size, own.err, own.width, own.height, "RGB")
            for file, own in zip(files, scanned, strict=True)
        ]
        videos = pd.DataFrame(records, samples.index[is_video_file], ImageRecord._fields)
        videos["seconds"] = [f"{own.seconds:.2f}" for own in scanned]
        tables = [samples[is_video_file].drop(columns="err").join(videos)] if files else []
        if len(stills := samples[~is_video_file]):
            own = super().scan_dataset(stills.reset_index(drop=True), raw, converted, store)
            tables.append(own.set_axis(stills.index).assign(seconds=""))
        return pd.concat(tables).sort_index()

    def manifest_columns(self, samples: pd.DataFrame) -> list[str]:
        return [*super().manifest_columns(samples), "seconds"]

    def load(self, file: RawFile) -> np.ndarray:
        """Return evenly spaced frames as [3, frames, height, width], from 0 to 1."""
        if is_video(file.path):
            file.verify()
            images = [image for _, image in spread_frames(file.path, N_LOADED_FRAMES)]
        else:
            images = [file.image()] * N_LOADED_FRAMES
        return np.divide(np.moveaxis(np.array(images), -1, 0), 255, dtype=np.float32, order="C")

    def item_fields(self, sample: Any) -> dict[str, Any]:
        return super().item_fields(sample) | {"seconds": float(sample.seconds or 0)}

    def resized(self, files: Sequence[RawFile], size: int, store: Path) -> StoredArrays:
        raise InputError("Expected images for `size`, found videos. Resize them in `transform`.")

    def preview(self, file: RawFile, at: int | None = None) -> Image.Image:
        """Draw the frame at `at` milliseconds, or by default four frames."""
        if not is_video(file.path):
            return super().preview(file)
        if at is None:
            return _draw_frames(spread_frames(file.path, 4, _PREVIEW_SIDE // 2))
        with open_video(file.path) as video:
            [frame] = video.frames_at([at / 1000])
            return video.image(frame)

    def large_preview(self, file: RawFile, side: int) -> Image.Image:
        if not is_video(file.path):
            return super().large_preview(file, side)
        return _draw_frames(spread_frames(file.path, 9, side // 3))

    def profile(self, samples: pd.DataFrame) -> dict[str, Any]:
        sizes = samples[["width", "height"]].assign(seconds=pd.to_numeric(samples.seconds))
        return {f"median_{name}": round(size, 1) for name, size in sizes.median().dropna().items()}

    profile_table = Modality.profile_table  # type: ignore[assignment]

    def export_suffix(self, file: RawFile, sample: Any, with_mask: bool) -> str:
        exporter = Modality if sample.seconds else ImageModality
        return exporter.export_suffix(self, file, sample, with_mask)

    def export_file(self, file: RawFile, sample: Any, with_mask: bool, path: Path) -> None:
        exporter = Modality if sample.seconds else ImageModality
        exporter.export_file(self, file, sample, with_mask, path)


def is_video(path: Path) -> bool:
    """Say whether a sample is meant to be a video, though it may be damaged."""
    return path.name.lower().endswith(VIDEO_SUFFIXES) or container_of(path) is not None


def _hash_files(paths: Sequence[Path]) -> list[str]:
    return list(map(hash_file, paths))


def _draw_frames(frames: Sequence[tuple[float, Image.Image]]) -> Image.Image:
    """Lay frames in a square, each with its time."""
    n_columns = math.isqrt(len(frames))
    width, height = frames[0][1].size
    sheet = Image.new("RGB", (n_columns * width, n_columns * height))
    draw = ImageDraw.Draw(sheet)
    for number, (seconds, image) in enumerate(frames):
        left, top = number % n_columns * width, number // n_columns * height
        sheet.paste(image, (left, top))
        draw.text((left + 3, top + 1), f"{seconds:.1f} s", stroke_width=1, stroke_fill="black")
    return sheet
