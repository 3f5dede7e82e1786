"""Augmented copies, tiles, views, bursts and shuffled frames are linked, each by its own kind."""

import base64
import io
import random
import re
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from augmentations import AUGMENTATIONS
from foldproof.data.modalities.image import modality
from foldproof.links import aligned
from foldproof.links.table import parse_transform
from helpers import draw, grid, groups_of, save, scene, write

COLOURS = ["red", "blue", "green", "yellow", "purple", "cyan"]


def photo(seed):
    """Return a scene whose brightness, like a photograph's, survives a change of hue."""
    return ImageOps.colorize(scene(seed).convert("L"), "navy", "ivory")


def tiles(seed, count):
    """Return a row of tiles, each of which shares half of its pixels with the next."""
    world = scene(seed, 400).resize((800, 800))
    corners = [
        (100 * (n % 7 if n // 7 % 2 == 0 else 6 - n % 7), 100 * (n // 7)) for n in range(count)
    ]
    return [world.crop((left, top, left + 200, top + 200)) for left, top in corners]


def photographed_again(image, seed, angle=50):
    """Return the picture closer and turned, with other fine texture."""
    changed = Image.blend(image, scene(seed + 1000, image.width // 2).resize(image.size), 0.3)
    margin = image.width // 6
    return changed.rotate(angle).crop((margin, margin, image.width - margin, image.height - margin))


def unordered(*parts):
    return f"{zlib.crc32(repr(parts).encode()):08x}".translate(
        str.maketrans("0123456789", "ghijklmnop")
    )


@pytest.mark.parametrize("max_small_size", [5000, 0], ids=["thorough", "quick"])
def test_each_augmentation_is_linked_to_its_original_alone(flat, monkeypatch, max_small_size):
    monkeypatch.setattr(aligned, "_MAX_SMALL_SIZE", max_small_size)
    monkeypatch.setattr(aligned, "_MAX_LEAKY_SIZE", max_small_size)
    for number, (kind, edit) in enumerate(AUGMENTATIONS.items()):
        copy = edit(photo(number), random.Random(number))
        save(flat.raw, {f"{kind}.png": photo(number), f"{kind}.jpg": copy})
    assert groups_of(flat) == sorted([f"{kind}.jpg", f"{kind}.png"] for kind in AUGMENTATIONS)


def test_siblings_are_linked_without_their_original(flat):
    rng = random.Random(0)
    kinds = ["any-angle", "keras-warp", "perspective", "roboflow"]
    names = [[f"{kind}-{letter}.jpg" for letter in "abc"] for kind in kinds]
    for number, kind in enumerate(kinds):
        save(flat.raw, {name: AUGMENTATIONS[kind](photo(number), rng) for name in names[number]})
    assert groups_of(flat) == names


def test_tiles_overlap_and_are_no_copies(flat):
    left, right, further = tiles(0, 3)
    save(flat.raw, {"a.png": left, "b.png": right, "other.png": scene(1)})
    assert groups_of(flat) == [["a.png", "b.png"]]
    assert groups_of(flat, "dup_group") == []
    (link,) = flat.table("links").itertuples()
    assert link.kind == "overlap"
    assert parse_transform(link.transform) @ [0.75, 0.5, 1] == pytest.approx(
        [0.25, 0.5, 1], abs=0.03
    )
    # Tiles that only touch share no pixels.
    save(flat.raw, {"b.png": further})
    assert groups_of(flat) == []


def test_another_photograph_is_a_view_and_can_be_rejected(flat):
    save(flat.raw, {"a.png": scene(0, 300), "b.png": photographed_again(scene(0, 300), 0)})
    assert groups_of(flat) == [["a.png", "b.png"]]
    assert groups_of(flat, "dup_group") == []
    assert list(flat.table("links").kind) == ["view"]
    write(flat.curated / "pairs.csv", "a,b,verdict\na,b,different\n")
    assert groups_of(flat) == []


def test_pictures_that_all_share_a_build_are_no_views(flat):
    """As chest X-rays do: any two align, and agree in their broad shapes."""
    rng = random.Random(0)
    for number in range(20):
        individual = Image.blend(scene(0, 200), scene(number + 1, 200), rng.uniform(0.36, 0.42))
        moved = individual.rotate(rng.uniform(-8, 8)).crop((20, 20, 180, 180))
        save(flat.raw, {f"{unordered(number)}.png": moved})
    assert groups_of(flat) == []


def test_fillings_of_one_form_are_not_linked(flat):
    rng = random.Random(0)
    for number in range(24):
        form = scene(0, 200)
        form.paste(scene(number + 1, 96), (52, 52))
        save(flat.raw, {f"{unordered(number)}.png": form.rotate(rng.uniform(-2, 2))})
    assert groups_of(flat) == []


def test_a_chain_of_tiles_is_reported_and_stops_the_split(work):
    names = [f"a/cat/{unordered(number)}.png" for number in range(42)]
    save(work.raw, dict(zip(names, tiles(0, 42), strict=True)))
    draw(work.raw, *grid(numbers=range(3)))
    assert "[long-chain] 42 samples" in work.command("audit", work.raw, "--out", "found")
    assert "The largest sets of overlaps and views" in (work.root / "found/report.html").read_text()
    refusal = work.run("split", status=2)
    assert "found one of 42 [large-group]" in refusal and "overlap links" in refusal


def test_a_better_search_is_a_finding_and_never_redraws_a_frozen_split(work, monkeypatch):
    draw(work.raw, *grid())
    save(work.raw, dict(zip(["a/cat/x.png", "b/cat/y.png"], tiles(0, 2), strict=True)))
    searches = modality.image_link_searches
    with monkeypatch.context() as older:
        older.setattr(
            modality,
            "image_link_searches",
            lambda store: searches(store)._replace(related=lambda _, known, *rest: known[:0]),
        )
        work.run("check")
    frozen = work.root / "data/splits/set/v1.json"
    before = frozen.read_bytes()
    output = work.run("check", status=1)
    assert "[overlap-across-parts]" in output and "Set the next `split.version`" in output
    assert frozen.read_bytes() == before
    page = (work.root / "metrics/set/failed-check.html").read_text()
    shown = re.findall(r"base64,([^\"]+)", page.partition('class="pair"')[2])[:2]
    for data in shown:
        pixels = np.array(Image.open(io.BytesIO(base64.b64decode(data))), int)
        is_outline = np.abs(pixels - [255, 212, 0]).sum(axis=2) < 120
        # The edge of the shared half runs down the middle.
        assert is_outline.mean(axis=0)[len(pixels) // 2 - 4 : len(pixels) // 2 + 4].max() > 0.8
    assert len(shown) == 2
    work.split["version"] = "v2"
    work.run("check")


def leaf(seed):
    """Return four photographs of one object, which share its colour and little of their detail."""
    tint = Image.new("RGB", (200, 200), tuple(random.Random(seed).choices(range(256), k=3)))
    for side in range(4):
        image = Image.blend(scene(seed, 200), scene(1000 + 4 * seed + side, 200), 0.42)
        yield Image.blend(image, tint, 0.15).rotate(90 * side)


def test_photographs_taken_in_a_row_are_views(flat):
    names = [
        [f"{unordered(n, side)} {100 + 4 * n + side}.png" for side in range(4)] for n in range(24)
    ]
    for number, burst in enumerate(names):
        save(flat.raw, dict(zip(burst, leaf(number), strict=True)))
    groups = groups_of(flat)
    assert sum(sorted(burst) in groups for burst in names) >= 12
    assert set(flat.table("links").kind) == {"view"}
    flat.dataset["links"] = {"sequences": False}
    groups = groups_of(flat)
    assert sum(sorted(burst) in groups for burst in names) < 6


def test_shuffled_frames_are_tied_to_their_video(flat):
    """The scene changes as in an endoscope, so that only some consecutive frames align."""
    videos = []
    for video in range(6):
        light = Image.new("RGB", (160, 160), COLOURS[video])
        pixels, frames = np.array(scene(100 * video), float), {}
        for frame in range(10):
            change = 0.55
            fresh = np.array(scene(100 * video + frame + 1)) - 128.0
            pixels = 128 + (1 - change**2) ** 0.5 * (pixels - 128) + change * fresh
            image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
            frames[f"{unordered(video, frame)}.png"] = Image.blend(image, light, 0.25)
        save(flat.raw, frames)
        videos.append(sorted(frames))
    assert groups_of(flat) == sorted(videos)
    flat.dataset["links"] = {"sequences": False}
    assert groups_of(flat) != sorted(videos)
