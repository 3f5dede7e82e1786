"""Copies, near-copies and video frames are linked, and nothing else is."""

import random
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw

from edits import EDITS, jpeg_quality
from foldproof.links import candidates, compare, index, screen, verify
from foldproof.links.table import parse_transform
from helpers import draw, film, grid, groups_of, save, scene, snapshot, write


@pytest.fixture(params=["few", "many"])
def either_size(request, monkeypatch):
    """Run a test twice; with `many`, a few images are searched as a large dataset would be."""
    if request.param == "many":
        monkeypatch.setattr(compare, "_MIN_IMAGES_TO_SCREEN", 0)
        monkeypatch.setattr(candidates, "_MAX_IMAGES_TO_REINDEX", 0)
        monkeypatch.setattr(index, "_MAX_ENTRIES_IN_ONE_REGION", 0)
        monkeypatch.setattr(index, "_ENTRIES_PER_CELL", 10)


def save_edited(work, image, kind, name, rng):
    """Save a copy of `image` with one kind of edit as a raw file."""
    EDITS[kind](image, rng).save(work.raw / name, quality=jpeg_quality(kind, rng))


def test_each_kind_of_edit_is_linked_to_its_original_alone(flat, either_size):
    for number, kind in enumerate(EDITS):
        scene(number).save(flat.raw / f"{kind}.png")
        save_edited(flat, scene(number), kind, f"{kind}.jpg", random.Random(number))
    assert groups_of(flat, "dup_group") == sorted([f"{kind}.jpg", f"{kind}.png"] for kind in EDITS)
    assert set(flat.table("links").kind) == {"near"}
    flat.dataset["links"] = {"near": False}
    assert groups_of(flat) == []


@pytest.mark.parametrize("turn", list(Image.Transpose))
def test_the_transform_of_a_copy_maps_each_point_to_its_place(flat, turn):
    original = scene(0, 200)
    save(flat.raw, {"a.png": original.crop((20, 4, 196, 180)).transpose(turn), "b.png": original})
    flat.run("manifest")
    (text,) = flat.table("links")["transform"]
    marker = Image.new("L", original.size)
    marker.putpixel((60, 30), 255)
    y, x = np.argwhere(marker.crop((20, 4, 196, 180)).transpose(turn))[0] / 176
    assert parse_transform(text) @ [x, y, 1] == pytest.approx([0.3, 0.15, 1], abs=0.02)


def test_clusters_of_many_copies_come_out_whole(flat, either_size):
    rng = random.Random(0)
    for seed in range(2):
        for kind in ("recompressed", "blurred", "mirrored", "cropped-90", "bordered"):
            for number in range(15):
                save_edited(flat, scene(seed), kind, f"{seed}-{kind}-{number}.jpg", rng)
    assert [len(ids) for ids in groups_of(flat, "dup_group")] == [75, 75]


def test_two_thousand_copies_of_one_file_make_one_link_each(flat):
    save(flat.raw, {"0.png": scene(0, 32)})
    for number in range(1, 2000):
        (flat.raw / f"{number}.png").hardlink_to(flat.raw / "0.png")
    flat.dataset["links"] = {"sequences": False}
    assert [len(ids) for ids in groups_of(flat)] == [2000]
    assert len(flat.table("links")) == 1999


def test_one_picture_in_many_different_files_makes_a_few_links_each(flat):
    save(flat.raw, {"0.png": scene(0, 96)})
    for number in range(1, 150):
        (flat.raw / f"{number}.png").write_bytes((flat.raw / "0.png").read_bytes() + bytes(number))
    assert [len(ids) for ids in groups_of(flat, "dup_group")] == [150]
    assert len(flat.table("links").query("kind == 'near'")) < 6 * 150


def test_after_a_change_stored_verdicts_are_reused_and_give_the_bytes_of_a_cold_run(
    flat, either_size, monkeypatch
):
    for number, kind in enumerate(EDITS):
        scene(number).save(flat.raw / f"{kind}.png")
        save_edited(flat, scene(number), kind, f"{kind}.jpg", random.Random(number))
    flat.run("manifest")
    save(flat.raw, {"grey.jpg": scene(99), "new.jpg": scene(99).resize((120, 120))})
    verified = []

    def recording_verify_pair(*pair):
        verified.append(pair)
        return verify.verify_pair(*pair)

    monkeypatch.setattr(compare, "verify_pair", recording_verify_pair)
    assert ["grey.jpg", "new.jpg"] in groups_of(flat)
    warm_files = snapshot(flat.root / "data/manifests")
    n_verified_warm = len(verified)
    shutil.rmtree(flat.root / ".foldproof")
    flat.run("manifest")
    assert snapshot(flat.root / "data/manifests") == warm_files
    n_verified_cold = len(verified) - n_verified_warm
    assert n_verified_warm < n_verified_cold / 2


def test_the_index_finds_the_nearest_entries_in_the_cells_that_it_searches():
    vectors = np.random.default_rng(0).normal(1, size=(400, 16)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    # So few entries make no more cells than every query searches.
    entries, queries = vectors[:300], vectors[300:]
    is_allowed = np.arange(300) % 3 > 0
    inverted_index = index.InvertedIndex(entries)
    inverted_index.restrict(is_allowed)
    query, entry, similarity = inverted_index.search(queries, 4, 0.7)
    exact = queries @ entries.T * is_allowed
    best = np.argsort(-exact)[:, :4]
    expected = [(q, e) for q in range(100) for e in best[q] if exact[q, e] > 0.7]
    assert list(zip(query, entry, strict=True)) == expected
    assert np.allclose(similarity, exact[query, entry])


def test_the_screen_copes_with_blanks_and_stripes():
    x, y = np.meshgrid(range(48), range(48))
    patterns = [0 * x, *(line // width % 2 for line in (x, x + y, x - y) for width in (2, 6, 8))]
    pictures = (255 * np.array(patterns)).astype(np.uint8)
    passes = screen.screen_pairs(pictures, pictures, np.tile(np.eye(3), (len(pictures), 1, 1)))
    assert not passes[0] and passes[2:4].all()


def test_blanks_drawings_and_products_on_white_do_not_chain(flat):
    rng = random.Random(0)
    levels = rng.sample(range(256), 60)
    for number in range(60):
        shade = rng.randrange(200)
        half = rng.randint(20, 45)
        top = rng.randint(50, 80)
        blank, ring, strokes, bottle = (
            Image.new("L", (200, 200), level) for level in (levels[number], 255, 255, 255)
        )
        ImageDraw.Draw(ring).ellipse((100 - half, top, 100 + half, 170), None, 0, 2)
        ImageDraw.Draw(strokes).line([rng.randint(20, 180) for _ in range(8)], 0, 2)
        for box in ((-half, top, half, 180), (-9, top - 25, 9, top), (-half, 110, half, 135)):
            shade = (shade + 70) % 200
            ImageDraw.Draw(bottle).rectangle((100 + box[0], box[1], 100 + box[2], box[3]), shade)
        kinds = {"blank": blank, "ring": ring, "strokes": strokes, "bottle": bottle}
        save(flat.raw, {f"{kind}/{number}.png": image for kind, image in kinds.items()})
    groups = groups_of(flat)
    assert max(map(len, groups), default=0) <= 8
    assert not [ids for ids in groups if ids[0].startswith("blank")]


def test_a_pair_can_be_rejected_or_confirmed(flat):
    save(flat.raw, {"a.png": scene(0), "b.jpg": scene(0), "c.png": scene(1), "d.png": scene(2)})
    assert groups_of(flat) == [["a.png", "b.jpg"]]
    write(flat.curated / "pairs.csv", "a,b,verdict\nb.jpg,a.png,different\nc,d,Same\na,c,\n")
    assert groups_of(flat) == [["c.png", "d.png"]]
    write(flat.curated / "pairs.csv", "a,b,verdict\na,b,same\n")
    assert groups_of(flat) == [["a.png", "b.jpg"]] and all(flat.table("links")["transform"])
    write(flat.curated / "pairs.csv", "a,b,verdict\na,b,maybe\n")
    assert "`same` or `different`, found 'maybe'" in flat.run("convert", status=2)


def test_a_rejected_pair_that_others_still_join_is_reported(flat):
    save(flat.raw, {"a.png": scene(0), "b.jpg": scene(0), "c.bmp": scene(0)})
    write(flat.curated / "pairs.csv", "a,b,verdict\na,b,different\n")
    assert "[rejected-pair-joined] 2 samples" in flat.run("manifest")


def test_a_near_copy_in_the_test_domain_withholds_its_source_twin(work):
    draw(work.raw, *grid())
    save(work.raw, {"a/cat/x.png": scene(0), "b/cat/x.jpg": scene(0).transpose(Image.ROTATE_90)})
    work.run("check")
    assert list(work.folds()["a"]["withheld"]) == ["b/cat/x.jpg"]


def test_a_new_link_across_a_frozen_split_is_a_finding_and_the_next_version_heals_it(work):
    draw(work.raw, *grid())
    work.run("check")
    write(work.curated / "pairs.csv", "a,b,verdict\na/cat/0.png,b/cat/0.png,same\n")
    assert "[near-copy-across-parts]" in work.run("check", status=1)
    assert (work.root / "metrics/set/failed-check.html").read_text().count('class="pair"') == 1
    work.split["version"] = "v2"
    work.run("check")
    assert not (work.root / "metrics/set/failed-check.html").exists()


def test_a_giant_group_stops_the_split_and_says_why(work):
    draw(work.raw, *grid(numbers=range(3)))
    for number in range(25):
        save_edited(work, scene(0), "tilted", f"a/cat/copy{number}.jpg", random.Random(number))
    refusal = work.run("split", status=2)
    assert "found one of 25 [large-group]" in refusal and "weakest links: a/cat/copy" in refusal
    work.split["copies"] = "drop"
    work.run("check")


def videos(name=lambda video, frame: f"{20 * video + frame}.png", count=6):
    """Return the frames of `count` videos by file name, and the groups that they should form."""
    frames = {
        name(video, frame): image
        for video in range(count)
        for frame, image in enumerate(film(video))
    }
    groups = [sorted(name(video, frame) for frame in range(20)) for video in range(count)]
    return frames, sorted(groups)


@pytest.mark.parametrize(
    "name",
    [
        lambda video, frame: f"{20 * video + frame}.png",
        lambda video, frame: f"clip{video}/{frame:03}.png",
        lambda video, frame: f"{['train', 'test'][frame % 3 == 0]}/clip{video}_{frame}.png",
        lambda video, frame: (
            f"{['cat', 'dog', 'owl'][frame * frame % 7 % 3]}/{20 * video + frame}.png"
        ),
    ],
    ids=["numbered through", "a folder each", "spread over parts", "spread over classes"],
)
def test_videos_are_found_however_their_frames_are_filed(flat, name):
    frames, expected = videos(name)
    save(flat.raw, frames)
    assert groups_of(flat) == expected
    flat.dataset["links"] = {"sequences": False}
    assert groups_of(flat) != expected


def test_a_black_frame_does_not_break_its_video(flat):
    frames, expected = videos()
    save(flat.raw, frames | {"30.png": Image.new("RGB", (150, 150))})
    assert groups_of(flat) == expected


@pytest.mark.parametrize("class_size", [10, 60])
def test_stills_sorted_by_class_are_no_video(flat, class_size):
    tints = [Image.new("RGB", (160, 160), name) for name in ("red", "blue", "green", "white") * 2]
    stills = (
        Image.blend(scene(n), tints[n // class_size], 0.5) for n in range(class_size * len(tints))
    )
    save(flat.raw, {f"{number}.png": image for number, image in enumerate(stills)})
    assert groups_of(flat) == []


def test_a_folder_of_stills_beside_a_video_is_no_video(flat):
    frames, expected = videos(lambda video, frame: f"a/{video}_{frame}.png", 3)
    white = Image.new("RGB", (160, 160), "white")
    stills = {f"b/{n}.png": Image.blend(scene(n + 9), white, 0.7) for n in range(50)}
    save(flat.raw, frames | stills)
    assert groups_of(flat) == expected


def test_copies_next_to_their_originals_are_no_video(flat):
    save(flat.raw, {f"{n}.{suffix}": scene(n) for n in range(20) for suffix in ("png", "jpg")})
    assert {len(ids) for ids in groups_of(flat)} == {2}


def test_declared_groups_win_and_the_card_says_where_pictures_disagree(flat):
    save(flat.raw, videos()[0])
    rows = "".join(f"{n}.png,g{n // 20 if n >= 10 else 'x'}\n" for n in range(120))
    write(flat.curated / "groups.csv", "id,group\n" + rows)
    assert sorted(map(len, groups_of(flat))) == [10, 10, 20, 20, 20, 20, 20]
    assert "9.png (group gx) looks joined to 10.png (group g0)" in flat.card
    assert flat.card.count("looks joined") == 1
