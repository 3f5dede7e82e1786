"""Decode a video one frame at a time, upright and by its own timestamps."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
lazy import av
lazy from av.video.reformatter import VideoReformatter

from foldproof.data.modalities.video.files import container_of
from foldproof.utils.errors import UnreadableError

MAX_HOURS = 6
# Enough for 8K.
MAX_FRAME_PIXELS = 40_000_000
_TOO_LONG = f"longer than the limit of {MAX_HOURS} hours"
_DAMAGED = "damaged or cut short"
_DEFAULT_FRAME_RATE = 25
# A video may end this many seconds, and this share of its length, before its header says.
_MAX_SHORTFALL = 0.5
_MAX_SHORTFALL_SHARE = 0.05
# Decoding up to a frame is quicker than seeking it, if it is less than this many seconds ahead.
_SECONDS_WORTH_SEEKING = 10
# Timestamps are rounded, to a millisecond at worst.
TIME_TOLERANCE = 0.001


class Frame(NamedTuple):
    """A decoded frame, and the seconds from the first frame between which it is shown."""

    start: float
    end: float
    picture: Any


class Video:
    """An open video. `open_video` gives one."""

    def __init__(self, container: Any) -> None:
        self._container = container
        streams = container.streams.video
        cover_art = av.stream.Disposition.attached_pic
        stream = next((each for each in streams if cover_art not in each.disposition), None)
        if stream is None:
            raise UnreadableError("holds no video")
        self._stream = stream
        codec = self._stream.codec_context
        if codec is None:
            raise UnreadableError("compressed in a way that cannot be decoded")
        # Videos are decoded side by side, so each gets one thread.
        codec.thread_count = 1
        self.stated_seconds = self._read_duration()
        if max(self.stated_seconds, (container.duration or 0) / av.time_base) > 3600 * MAX_HOURS:
            raise UnreadableError(_TOO_LONG)
        _check_size(codec.width, codec.height)
        self._usual_step = 1 / float(self._stream.guessed_rate or _DEFAULT_FRAME_RATE)
        self._reformatter = VideoReformatter()
        self._decoded = container.decode(self._stream)
        self._first = next(self._decoded, None)
        if self._first is None:
            raise UnreadableError(_DAMAGED)
        self._origin = self._time_of(self._first) or 0.0
        self._turn = _read_turn(self._first)
        stretch = float(self._stream.sample_aspect_ratio or 1)
        self._stored_size = max(1, round(self._first.width * stretch)), self._first.height
        _check_size(*self._stored_size)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height that a player shows."""
        width, height = self._stored_size
        return (height, width) if self._turn[0, 1] else (width, height)

    def frames(self) -> Iterator[Frame]:
        """Yield every frame, and raise if they end before the header says. Call this once."""
        for frame in self._timed(self._first, 0.0):
            yield frame
        if self.stated_seconds - frame.end > max(_MAX_SHORTFALL, _MAX_SHORTFALL_SHARE * frame.end):
            raise UnreadableError(_DAMAGED)

    def frames_at(self, times: Iterable[float]) -> Iterator[Frame]:
        """Yield the frame that is shown at each of the rising `times`, or else the last one."""
        frames = self._timed(self._first, 0.0)
        frame = next(frames)
        # A stream without an index cannot be entered at a given time.
        can_seek = self._container.format.name.startswith(("mov", "matroska", "avi"))
        for time in times:
            if can_seek and time - frame.end > _SECONDS_WORTH_SEEKING:
                offset = int((self._origin + time - 1) / self._stream.time_base)
                self._container.seek(offset, stream=self._stream)
                self._decoded = self._container.decode(self._stream)
                if first := next(self._decoded, None):
                    frames = self._timed(first, (self._time_of(first) or 0) - self._origin)
                    frame = next(frames)
            while frame.end <= time + TIME_TOLERANCE and (following := next(frames, None)):
                frame = following
            yield frame

    def grey(self, frame: Frame, side: int) -> np.ndarray:
        """Return a frame squeezed into a square."""
        return self._upright(frame, (side, side), "gray")

    def image(self, frame: Frame) -> Image.Image:
        return Image.fromarray(self._upright(frame, self._stored_size, "rgb24"))

    def _upright(self, frame: Frame, size: tuple[int, int], mode: str) -> np.ndarray:
        resized = self._reformatter.reformat(
            frame.picture, *size, mode, interpolation="AREA", threads=1
        )
        pixels = resized.to_ndarray()
        if self._turn[0, 1]:
            pixels = pixels.swapaxes(0, 1)
        x_step, y_step = self._turn.sum(axis=0)
        return np.ascontiguousarray(pixels[::y_step, ::x_step])

    def _timed(self, picture: Any, start: float) -> Iterator[Frame]:
        """Yield `picture` and those after it, each of which lasts until the next."""
        for following in self._decoded:
            if following.is_corrupt:
                raise UnreadableError(_DAMAGED)
            _check_size(following.width, following.height)
            time = self._time_of(following)
            end = start + self._usual_step if time is None else max(start, time - self._origin)
            if end > 3600 * MAX_HOURS:
                raise UnreadableError(_TOO_LONG)
            yield Frame(start, end, picture)
            picture, start = following, end
        step = float((picture.duration or 0) * self._stream.time_base) or self._usual_step
        yield Frame(start, start + step, picture)

    def _time_of(self, picture: Any) -> float | None:
        stamp = picture.best_effort_timestamp
        return None if stamp is None else float(stamp * self._stream.time_base)

    def _read_duration(self) -> float:
        """Return the seconds that the header gives the pictures alone, or 0 if it gives none."""
        stream, container = self._stream, self._container
        name = container.format.name
        if name == "avi":
            # FFmpeg shortens an AVI's duration to fit the file, but not its count of frames.
            return float(stream.frames * stream.time_base)
        if name.startswith("mov"):
            return float((stream.duration or 0) * stream.time_base)
        if name.startswith("matroska"):
            start = float((stream.start_time or 0) * stream.time_base)
            if stated := stream.metadata.get("DURATION"):
                hours, minutes, seconds = map(float, stated.split(":"))
                return 3600 * hours + 60 * minutes + seconds - start
            if len(container.streams) == 1:
                return (container.duration or 0) / av.time_base - start
        return 0


@contextmanager
def open_video(path: Path) -> Iterator[Video]:
    """Open a video. Any failure to decode it, then or later, becomes an `UnreadableError`."""
    container_name = container_of(path)
    if not container_name:
        raise UnreadableError("not a video")
    try:
        with av.open(str(path.absolute()), format=container_name) as container:
            yield Video(container)
    except av.FFmpegError, ValueError:
        raise UnreadableError(_DAMAGED) from None


def middle_frame(path: Path) -> Image.Image:
    return spread_frames(path, 1)[0][1]


def spread_frames(
    path: Path, count: int, side: int | None = None
) -> list[tuple[float, Image.Image]]:
    """Return the time and the picture of evenly spaced frames, none wider or higher than `side`."""
    with open_video(path) as video:
        seconds = video.stated_seconds or max(frame.end for frame in video.frames())
    spread = []
    with open_video(path) as video:
        for frame in video.frames_at((np.arange(count) + 0.5) * seconds / count):
            image = video.image(frame)
            if side:
                image.thumbnail((side, side))
            spread.append((frame.start, image))
    return spread


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise UnreadableError(f"larger than the limit of {MAX_FRAME_PIXELS:,} pixels in a frame")


def _read_turn(picture: Any) -> np.ndarray:
    """Return the 2 × 2 matrix of signs by which a player multiplies each point (x, y)."""
    stated = picture.side_data.get("DISPLAYMATRIX")
    if stated is None:
        return np.eye(2, dtype=int)
    matrix = np.frombuffer(bytes(stated), np.int32).reshape(3, 3)[:2, :2]
    turn = np.sign(matrix) * (np.abs(matrix) > np.abs(matrix).max() / 100)
    if (np.abs(turn).sum(axis=0) != 1).any() or (np.abs(turn).sum(axis=1) != 1).any():
        raise UnreadableError("shown at an angle other than a quarter turn")
    return turn
