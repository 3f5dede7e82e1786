"""Recall and precision on copies, pieces and stills planted among real videos.

    LOKY_MAX_CPU_COUNT=1 python copied_videos.py FOLDER PLANTED --half report [--sources SOURCES]

FOLDER holds upright MP4 files, at any depth. The planted files are written to PLANTED, and kept
for the next run. Each video gets one edit, in turn. SOURCES lists the address of each recording,
followed by a line `name: ...` for each clip that was cut from it.
"""

import argparse
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pandas as pd

from foldproof.data.modalities.image.scan import scan
from foldproof.data.modalities.video.copies import as_stills
from foldproof.data.modalities.video.decode import open_video
from foldproof.data.modalities.video.scan import as_clips, scan_videos
from foldproof.data.raw_files import RawFile
from foldproof.links.videos.continuations import continued_videos
from foldproof.links.videos.search import copied_videos, stills_in_videos
from foldproof.utils.hashing import hash_file
from planted import is_in_half, print_scores

EDITS = ["re-encoded", "resized", "trimmed", "overlapping", "consecutive", "still", "all, 12 fps"]


def write_clip(source, target, start, end, scale=1.0, rate=None, codec="libx264", quality=26):
    """Encode the frames between two times, each at its own time or else at a fixed `rate`."""
    if target.exists():
        return target
    with open_video(source) as video, av.open(target, "w") as container:
        stream = container.add_stream(codec, rate or 30)
        context = stream.codec_context
        context.width, context.height = (2 * round(side * scale / 2) for side in video.size)
        context.time_base, context.thread_count = Fraction(1, 1000), 1
        if codec == "libx264":
            context.options = {"crf": str(quality), "preset": "veryfast"}
        else:
            context.bit_rate = context.width * context.height
        if rate:
            times = np.arange(start, end, 1 / rate)
            timed = zip(times, video.frames_at(times), strict=True)
        else:
            timed = ((each.start, each) for each in video.frames() if start <= each.start < end)
        for seconds, frame in timed:
            picture = frame.picture.reformat(context.width, context.height, "yuv420p", threads=1)
            picture.pict_type = av.video.frame.PictureType.NONE
            picture.pts, picture.time_base = round(1000 * (seconds - start)), context.time_base
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return target


def plant(edit, source, seconds, stem, rng):
    """Return the original and its copy. New files' paths start with `stem`."""
    start, cut, end = seconds * rng.uniform([0.1, 0.4, 0.7], [0.3, 0.6, 0.9])
    first, copy = Path(f"{stem}-{edit}-a.mp4"), Path(f"{stem}-{edit}.mp4")
    match edit:
        case "re-encoded":
            return source, write_clip(source, copy, 0, seconds, codec="mpeg4")
        case "resized":
            return source, write_clip(source, copy, 0, seconds, scale=0.4)
        case "trimmed":
            return source, write_clip(source, copy, start, end)
        case "overlapping":
            return write_clip(source, first, 0, end), write_clip(source, copy, start, seconds)
        case "consecutive":
            return write_clip(source, first, 0, cut), write_clip(source, copy, cut, seconds)
        case "still":
            with open_video(source) as video:
                image = video.image(next(video.frames_at([cut])))
            image.resize((224, 224)).save(copy.with_suffix(".jpg"), quality=75)
            return source, copy.with_suffix(".jpg")
        case _:
            return source, write_clip(source, copy, start, end, 0.5, 12, quality=30)


def search(paths, store):
    """Return the linked pairs, and print the CPU time of each step."""
    is_still = np.array([path.suffix == ".jpg" for path in paths])
    stills, videos = np.flatnonzero(is_still), np.flatnonzero(~is_still)
    start = time.process_time()
    clips = as_clips([RawFile(paths[n], hash_file(paths[n])) for n in videos], store)
    records = scan(Path("/"), [str(paths[n]) for n in stills], store)
    pictures = as_stills([record.sha for record in records], store)
    scanned = time.process_time()
    pairs = [
        videos[[a, b]]
        for a, b, *_ in (*copied_videos(clips, store), *continued_videos(clips, store))
    ]
    pairs += [(stills[a], videos[b]) for a, b, *_ in stills_in_videos(pictures, clips, store)]
    footage = sum(len(clip.ticks) for clip in clips) / 10
    print(f"{footage:.0f} s of video, decoded in {scanned - start:.1f} s of CPU")
    return pairs, time.process_time() - scanned


def read_sources(path):
    """Return the recording of each clip, by the clip's file name without its suffix."""
    recordings = {}
    for line in path.read_text().splitlines():
        if line.startswith("http"):
            recording = line.strip()
        else:
            recordings[line.partition(":")[0]] = recording
    return recordings


def main(folder, planted, half, sources, skip, limit, shrink) -> None:
    folder, planted = folder.resolve(), planted.resolve()
    planted.mkdir(exist_ok=True)
    names = {"-".join(path.relative_to(folder).parts): path for path in folder.rglob("*.mp4")}
    recordings = read_sources(sources) if sources else {}
    rows, paths = [], []
    chosen = sorted(name for name in names if is_in_half(name, half))[skip:][:limit]
    for number, name in enumerate(chosen):
        video, recording = names[name], recordings.get(names[name].stem, name)
        if shrink:
            video = write_clip(video, planted / name, 0, np.inf, 1 / shrink, quality=20)
        [record] = scan_videos([RawFile(video, hash_file(video))], planted)
        if record.err:
            print("left out:", name, record.err)
            continue
        edit = EDITS[number % len(EDITS)]
        paths += plant(edit, video, record.seconds, planted / name, np.random.default_rng(number))
        rows += [{"origin": name, "source": recording, "edit": each} for each in ("", edit)]
    with tempfile.TemporaryDirectory() as store:
        print_scores(pd.DataFrame(rows), *search(paths, Path(store)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("planted", type=Path)
    parser.add_argument("--half", choices=["tune", "report"], required=True)
    parser.add_argument("--sources", type=Path)
    parser.add_argument("--shrink", type=float, help="first divide each side by this")
    parser.add_argument("--limit", type=int, help="take only this many videos")
    parser.add_argument("--skip", type=int, default=0, help="leave out this many videos first")
    main(**vars(parser.parse_args()))
