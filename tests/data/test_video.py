"""Videos are decoded upright and by their own clock, and their copies and pieces are found."""

import json
import re
import shutil
import tracemalloc
from fractions import Fraction
from functools import cache

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw

import foldproof
from foldproof.data.modalities.base import SampleInput
from foldproof.data.modalities.signal.settings import SignalSettings
from foldproof.data.modalities.video import decode
from foldproof.data.modalities.video.decode import open_video
from foldproof.data.modalities.video.frames import VideoFramesModality
from foldproof.data.modalities.video.scan import _scan, scan_videos
from foldproof.data.raw_files import RawFile
from foldproof.utils.csv_files import read_csv
from foldproof.utils.hashing import hash_file
from helpers import add_and_run, scene, write

STATUS = {"leaks": 1, "undecided": 2, "clear": 0}
CODECS = {".webm": "libvpx-vp9", ".avi": "mpeg4", ".mpg": "mpeg2video", ".wmv": "wmv2"}
world = cache(lambda seed: scene(seed, 256))


def shot(seed, seconds, wall=None):
    """A wandering camera, or with `wall` a fixed one in front of which a disc wanders."""
    rates, phases = np.random.default_rng(seed).uniform(0.5, 2, (2, 2, 2))
    x, y = np.sin(rates * seconds + 4 * phases).mean(axis=1)
    if wall is None:
        left, top = 64 + 60 * x, 80 + 70 * y
        return world(seed).resize((128, 96), box=(left, top, left + 128, top + 96))
    image = world(wall).resize((128, 96))
    ImageDraw.Draw(image).circle((64 + 50 * x, 48 + 36 * y), 9, "white")
    return image


def encode(path, timed_images, rate=25, prepare=lambda stream: None, **options):
    with av.open(write(path, ""), "w", options=options) as container:
        stream = container.add_stream(CODECS.get(path.suffix, "libx264"), rate)
        context = stream.codec_context
        context.bit_rate = 300_000
        context.time_base = Fraction(1, rate if path.suffix in (".avi", ".mpg") else 1000)
        prepare(stream)
        for number, (seconds, image) in enumerate(timed_images):
            if not number:
                context.width, context.height = image.size
            frame = av.VideoFrame.from_image(image)
            frame.pts, frame.time_base = round(seconds / context.time_base), context.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def record(path, seed, start=0, end=3, size=(128, 96), wall=None, rate=25, **options):
    times = np.arange(start, end - 1e-6, 1 / rate)
    timed = ((time - start, shot(seed, time, wall).resize(size)) for time in times)
    return encode(path, timed, rate, **options)


def scanned(path):
    return scan_videos([RawFile(path, hash_file(path))], path.parent / "store")[0]


def audit(work, verdict, *options):
    output = work.command("audit", "data", *options, status=STATUS[verdict])
    assert (
        json.loads((work.root / "foldproof-audit/findings.json").read_text())["verdict"] == verdict
    )
    return output, read_csv(work.root / "foldproof-audit/samples.csv").set_index("sample_id")


@pytest.fixture(scope="module")
def sound_split(tmp_path_factory):
    """Six recordings of other scenes, and six takes of one fixed camera."""
    root = tmp_path_factory.mktemp("videos")
    for seed in range(12):
        part, label = "test" if seed % 3 == 2 else "train", ["walk", "stand"][seed % 2]
        record(
            root / f"{part}/{label}/{'qwertzuiopas'[seed]}.mp4", seed, wall=99 if seed % 2 else None
        )
    return root


@pytest.fixture
def data(work, sound_split):
    return shutil.copytree(sound_split, work.root / "data")


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".webm", ".avi", ".mpg", ".ts", ".flv", ".wmv"])
def test_each_container_is_known_by_its_bytes_and_gives_the_same_ticks(tmp_path, suffix):
    expected = scanned(record(tmp_path / "a.mov", 0, end=1))
    found = scanned(record(tmp_path / f"b{suffix}", 0, end=1).rename(tmp_path / "b"))
    assert (found.err, found.width, round(found.seconds, 1)) == ("", 128, 1)
    assert np.abs(found.ticks.astype(int) - expected.ticks).mean() < 2


@pytest.mark.parametrize("degrees", [90, 180, -90])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_a_video_is_shown_as_its_rotation_says(tmp_path, degrees, is_mirrored):
    stored = shot(0, 0)
    turn = lambda stream: stream.set_display_rotation(degrees, hflip=is_mirrored)  # noqa: E731
    with open_video(encode(tmp_path / "a.mp4", [(0, stored)], prepare=turn)) as video:
        image = video.image(next(video.frames()))
    expected = np.rot90(np.array(stored), degrees // 90)[:, :: -1 if is_mirrored else 1]
    assert video.size == image.size == expected.shape[1::-1]
    assert np.abs(expected.astype(int) - image).mean() < 12


def test_frames_are_taken_by_the_clock_when_the_rate_varies(work):
    times = [*np.arange(0, 1, 0.02), 1, 2.2, *np.arange(2.4, 14, 0.4)]
    path = encode(work.raw / "a/uneven.mkv", ((time, shot(0, time)) for time in times))
    with open_video(path) as video:
        found = [frame.start for frame in video.frames_at([0.51, 2, 13.3, 99])]
    assert found == pytest.approx([0.5, 1, 13.2, 13.6])
    work.dataset = {"sources": [{"files": "{class}/*", "input": "video-frames", "rate": "2"}]}
    output = work.run("manifest")
    assert f"Found {len(work.table())} frames" in output
    assert work.table().seconds[:5].tolist() == ["0.000", "0.500", "1.000", "2.400", "2.800"]
    assert work.table().group.nunique() == 1


def test_damaged_and_overlong_videos_get_a_row_and_a_question(work, data, monkeypatch):
    for suffix in (".mp4", ".mkv", ".avi"):
        path = record(
            data / f"test/walk/cut{suffix}",
            20,
            end=4,
            **({"movflags": "faststart"} if suffix == ".mp4" else {}),
        )
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    encode(data / "test/walk/long.mp4", [(0, shot(0, 0)), (7 * 3600, shot(0, 1))])
    record(data / "test/walk/large.mp4", 21, end=0.1, size=(640, 480))
    tilt = lambda stream: stream.set_display_rotation(30)  # noqa: E731
    record(data / "test/walk/tilted.mp4", 22, end=0.1, prepare=tilt)
    # A playlist names other files, which must not be opened.
    write(data / "test/walk/list.mp4", "ffconcat version 1.0\nfile large.mp4\n")
    monkeypatch.setattr(decode, "MAX_FRAME_PIXELS", 100_000)
    output, samples = audit(work, "undecided")
    assert "[unread-file]" in output
    assert {name[10:]: err for name, err in samples.err.items() if err} == {
        **dict.fromkeys(("cut.avi", "cut.mkv", "cut.mp4"), "damaged or cut short"),
        "large.mp4": "larger than the limit of 100,000 pixels in a frame",
        "list.mp4": "not a video",
        "long.mp4": "longer than the limit of 6 hours",
        "tilted.mp4": "shown at an angle other than a quarter turn",
    }


def test_takes_of_one_fixed_camera_are_not_copies(work, data):
    shot(30, 1, wall=99).save(data / "test/stand/other take.jpg")
    output, samples = audit(work, "clear")
    assert samples.group.is_unique and "1 still picture among them" in output


@pytest.mark.parametrize("options", [(), ("--set", "input=video-frames")])
def test_copies_pieces_sequels_and_stills_are_found(work, data, options):
    # The seed and the wall are those of a training video.
    record(data / "test/walk/small.avi", 0, size=(64, 48), rate=15)
    record(data / "test/stand/piece.webm", 1, 1.33, 2.5, wall=99)
    record(data / "test/stand/later.mkv", 3, 2, 6, wall=99, rate=30).rename(
        data / "test/stand/later"
    )
    record(data / "test/walk/sequel.mp4", 4, 3, 5)
    shot(6, 1.48).resize((200, 200)).save(data / "test/walk/still.jpg")
    shot(7, 2.04, wall=99).save(data / "test/stand/pose.png")
    _, samples = audit(work, "leaks", *options)
    files = samples.rel_path.str.extract(r"(\w+)[.\w]*$")[0]
    groups = {" ".join(sorted(set(names))) for _, names in files.groupby(samples.group)}
    expected = {"q small", "piece w", "later r", "sequel t", "still u", "i pose"}
    assert {names for names in groups if " " in names} == expected
    if not options:
        links = read_csv(work.root / "foldproof-audit/links.csv").set_index("a")
        assert links.kind["test/walk/small.avi"] == "near"
        assert links.kind["test/walk/sequel.mp4"] == "sequence"
        in_piece, in_whole = map(float, links["transform"]["test/stand/piece.webm"].split())
        assert in_whole - in_piece == pytest.approx(1.33, abs=0.06)
        report = (work.root / "foldproof-audit/report.html").read_text()
        assert re.search(r"overlap, score [\d.]+, at 0\.0 s and 1\.5 s", report)


def test_motionless_videos_are_told_apart_by_their_detail(work):
    for name, text in (("train/a.mp4", "one"), ("test/b.avi", "one"), ("test/c.mp4", "TWO 2")):
        slide = shot(0, 0).point(lambda level: level // 2)
        ImageDraw.Draw(slide).text((40, 40), text, font_size=14)
        encode(work.root / "data" / name, ((number / 25, slide) for number in range(30)))
    groups = audit(work, "leaks")[1].group
    assert groups["train/a.mp4"] == groups["test/b.avi"] != groups["test/c.mp4"]


def test_no_frames_are_held_in_memory(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (8, 96, 128, 3), np.uint8)
    path = encode(tmp_path / "a.avi", ((n / 25, Image.fromarray(noise[n % 8])) for n in range(300)))
    sample = SampleInput(path, None, "25", SignalSettings(), scratch=tmp_path)
    scanned(record(tmp_path / "imports.mp4", 0, end=0.1))
    VideoFramesModality().scan_sample(sample._replace(rate="1"))
    tracemalloc.start()
    frames = VideoFramesModality().scan_sample(sample)
    _scan(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(frames) == 300 and peak < sum(frame.file_size for frame in frames) / 3


@pytest.mark.parametrize("options", [(), ("--set", "input=video-frames")])
def test_fix_drops_the_training_video_of_a_test_clip(work, data, options):
    record(data / "test/walk/piece.mp4", 0, 1, 2.5)
    work.command("fix", "data", "--out", "fixed", *options)
    names = {path.name for path in (work.root / "fixed").rglob("*.mp4")}
    assert {path.name for path in data.rglob("*.mp4")} - names == {"q.mp4"}


@pytest.mark.parametrize(
    ("overrides", "shape", "n_tested"),
    [((), (3, 16, 96, 128), 4), (("input=video-frames", "rate=2"), (3, 96, 128), 24)],
)
def test_a_folder_is_added_trained_on_scored_and_exported(
    work, sound_split, overrides, shape, n_tested
):
    add_and_run(work, sound_split, *overrides)
    assert "accuracy" in (work.root / "metrics/set.json").read_text()
    test = foldproof.load("set").folds[0].dataset("test")
    assert (test[0]["input"].shape, len(test)) == (shape, n_tested)
    work.command("export", "set", "--format", "folders", "--out", "out")
    suffix = "jpg" if overrides else "mp4"
    assert len(list(work.root.glob(f"out/**/test/**/*.{suffix}"))) == n_tested
