"""Test that raw masks, in the many ways that people save them, become the right class ids."""

import shutil

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageFilter

from helpers import draw_pairs, lesion, picture, save, snapshot, write

SIZE = (96, 80)
IMAGE, DISC = lesion("a", SIZE)
DISC_IMAGE = Image.fromarray(DISC.astype(np.uint8) * 255)


def palette_image(indices, colours):
    image = Image.frombytes("P", SIZE, indices.astype(np.uint8).tobytes())
    image.putpalette(colours)
    return image


def on_a_clear_layer(colour):
    layer = Image.new("RGBA", SIZE, colour)
    layer.putalpha(DISC_IMAGE)
    return layer


def on_a_clear_palette():
    image = palette_image(DISC, [255, 255, 255, 0, 0, 0])
    image.info["transparency"] = 0
    return image


EXACT_MASKS = {
    "1-bit.png": Image.fromarray(DISC),
    "1-bit.bmp": Image.fromarray(DISC),
    "1-bit.tif": Image.fromarray(DISC),
    "0-1.png": Image.fromarray(DISC.astype(np.uint8)),
    "0-1-rgb.png": Image.fromarray(DISC.astype(np.uint8)).convert("RGB"),
    "0-255.bmp": DISC_IMAGE,
    "rgb.png": DISC_IMAGE.convert("RGB"),
    "red.png": Image.fromarray((DISC[..., None] * [128, 0, 0]).astype(np.uint8)),
    "grey.png": Image.fromarray(DISC.astype(np.uint8) * 100),
    "16-bit.png": Image.fromarray(DISC.astype(np.uint16) * 65535),
    "16-bit-0-1.tif": Image.fromarray(DISC.astype(np.uint16)),
    "float.tif": Image.fromarray(DISC.astype(np.float32)),
    "palette.png": palette_image(~DISC, [255, 255, 255, 0, 0, 0]),
    "unfilled-palette.png": palette_image(DISC, [0] * 768),
    "palette-on-clear.png": on_a_clear_palette(),
    "white-on-clear.png": on_a_clear_layer("white"),
    "black-on-clear.png": on_a_clear_layer("black"),
}
SOFT_MASKS = {
    "rgb.jpg": DISC_IMAGE.convert("RGB"),
    "anti-aliased.png": DISC_IMAGE.resize((384, 320), Image.BICUBIC).resize(SIZE, Image.LANCZOS),
    "box-filtered.png": DISC_IMAGE.resize((192, 160))
    .rotate(1)
    .point(lambda v: 255 * (v > 127))
    .reduce(2),
    "dark-frame.png": Image.fromarray(
        np.where(DISC, 255, 11 * (np.arange(96 * 80) < 40).reshape(80, 96)).astype(np.uint8)
    ),
    "blurred.png": DISC_IMAGE.filter(ImageFilter.GaussianBlur(2)),
}


def mask_path(name):
    """Return the path for the mask of image `a`, with the suffix of `name`."""
    return f"masks/a.{name.rpartition('.')[2]}"


@pytest.fixture
def one_image(work):
    """A segmentation project with the image `a`, whose mask each test saves."""
    work.use_masks()
    save(work.raw, {"images/a.png": IMAGE})
    return work


@pytest.mark.parametrize("name", EXACT_MASKS)
def test_two_valued_masks_come_out_exactly(one_image, name):
    save(one_image.raw, {mask_path(name): EXACT_MASKS[name]})
    one_image.run("manifest")
    assert one_image.mask("a").dtype == np.uint8 and np.array_equal(one_image.mask("a"), DISC)


@pytest.mark.parametrize("name", SOFT_MASKS)
def test_soft_edges_are_cut_at_128(one_image, name):
    path = mask_path(name)
    save(one_image.raw, {path: SOFT_MASKS[name]})
    one_image.run("manifest")
    saved = np.asarray(Image.open(one_image.raw / path).convert("L"))
    assert len(np.unique(saved)) > 2 and np.array_equal(one_image.mask("a"), saved >= 128)


def with_second_label(first, second):
    """Return the disc in the value or colour `first`, beside a rectangle in `second`."""
    values = np.multiply.outer(DISC, first).astype(np.uint8)
    values[4:14, 4:20] = second
    return Image.fromarray(values)


def with_void_rim(label):
    """Return the disc as `label`, inside a rim of 255 as in PASCAL VOC."""
    rim = np.asarray(DISC_IMAGE.filter(ImageFilter.MaxFilter(3)))
    return Image.fromarray(np.where(DISC, label, rim).astype(np.uint8))


@pytest.mark.parametrize(
    ("suffix", "mask"),
    [
        ("png", with_second_label(1, 2)),
        ("png", with_second_label(255, 128)),
        ("png", with_second_label(255, 1)),
        ("png", with_second_label([255, 0, 0], [0, 255, 0])),
        ("jpg", with_second_label(255, 128)),
        ("jpg", with_second_label([255, 0, 0], [0, 255, 0])),
        (
            "png",
            Image.fromarray((np.arange(96 * 80).reshape(80, 96) // 300 * 2 + 9).astype(np.uint8)),
        ),
        ("png", with_void_rim(1)),
        ("png", with_void_rim(15)),
        ("png", Image.fromarray(DISC.astype(np.uint8) + 1)),
        ("png", Image.fromarray((np.arange(96 * 80).reshape(80, 96) // 300).astype(np.uint8))),
    ],
)
def test_several_labels_are_never_binarised_by_guess(one_image, suffix, mask):
    save(one_image.raw, {f"masks/a.{suffix}": mask})
    assert f"[several-labels]: masks/a.{suffix}" in one_image.run("convert", status=2)


def test_masks_may_mix_1_and_255_but_not_two_labels(one_image):
    save(one_image.raw, {"masks/a.png": DISC_IMAGE, "images/b.png": picture(1, size=SIZE)})
    save(one_image.raw, {"masks/b.png": EXACT_MASKS["0-1.png"]})
    one_image.run("convert")
    save(one_image.raw, {"masks/b.png": Image.fromarray(DISC.astype(np.uint8) * 2)})
    assert "masks/a.png (white), masks/b.png (2)" in one_image.run("convert", status=2)


def test_a_table_of_values_merges_labels_and_keeps_ignored_pixels(one_image):
    values = np.array(with_second_label(1, 2))
    values[-1] = 9
    save(one_image.raw, {"masks/a.png": Image.fromarray(values)})
    table = {0: "background", 1: "lesion", 2: "Lesion"}
    one_image.use_masks(mask_values=table)
    assert "[unmapped-value]: masks/a.png (9)" in one_image.run("convert", status=2)
    one_image.use_masks(mask_values=table | {9: "ignore"})
    one_image.run("manifest")
    assert np.array_equal(one_image.mask("a"), np.where(values == 9, 255, values > 0))
    assert one_image.table("areas").pixels.astype(int).tolist()[1:] == [DISC.sum() + 160, 96]


def test_colours_can_be_mapped(one_image):
    save(one_image.raw, {"masks/a.png": with_second_label([255, 0, 0], [0, 255, 0])})
    one_image.use_masks(
        mask_values={"0,0,0": "background", "255, 0, 0": "cell", "0,255,0": "ignore"}
    )
    one_image.run("manifest")
    assert np.array_equal(one_image.mask("a") == 1, DISC) and one_image.mask("a")[5, 5] == 255


def test_each_fault_of_a_pair_is_reported_and_nothing_disappears(work):
    work.use_masks()
    draw_pairs(work.raw, [*range(20), "alone", "orphan", "small", "broken", "empty", "inverted"])
    (work.raw / "masks/alone.png").unlink()
    (work.raw / "images/orphan.png").unlink()
    write(work.raw / "masks/broken.png", "<html>")
    disc = lesion("x")[1]
    faulty = {"small": disc[::2], "empty": disc & False, "inverted": ~disc}
    save(work.raw, {f"masks/{name}.png": Image.fromarray(mask) for name, mask in faulty.items()})
    before = snapshot(work.raw)
    work.run("check")
    assert {code: finding["samples"] for code, finding in work.findings.items()} == {
        "missing-mask": ["alone"],
        "broken-mask": ["broken"],
        "mask-size-mismatch": ["small"],
        "orphan-mask": ["masks/orphan.png"],
        "empty-mask": ["empty"],
        "inverted-mask": ["inverted"],
    }
    assert set(work.folds()["fold0"]["withheld"]) == {"alone", "broken", "small"}
    assert "orphan-mask" in work.card and snapshot(work.raw) == before


def test_inverted_masks_can_be_declared(one_image):
    save(one_image.raw, {"masks/a.png": Image.fromarray(~DISC)})
    one_image.use_masks(mask_values="inverted")
    assert "inverted-mask" not in one_image.run("manifest")
    assert np.array_equal(one_image.mask("a"), DISC)


@pytest.mark.parametrize(
    ("images", "masks", "image", "mask"),
    [
        ("images/**", "masks/**", "images/p{}/1.JPG", "masks/p{}/1.png"),
        ("images/**", "masks/**", "images/scan_{}.jpg", "masks/mask_{}.png"),
        ("images/**", "masks/**", "images/ISIC_{}.jpg", "masks/ISIC_{}_segmentation.png"),
        ("images/{patient}_*", "masks/**", "images/{}_left.jpg", "masks/{}_left.png"),
        ("*.png", "*_mask.png", "{}.png", "{}_mask.png"),
        ("{patient}/img/*", "{patient}/gt/*", "{}/img/1.png", "{}/gt/1.png"),
        ("a/{name}_0000", "b/{name}", "a/case{}_0000.png", "b/case{}.png"),
    ],
)
def test_pairs_are_found_by_pattern(work, images, masks, image, mask):
    work.use_masks(images=images, masks=masks)
    for number in (1, 2, 12):
        pixels, disc = lesion(number)
        save(work.raw, {image.format(number): pixels, mask.format(number): Image.fromarray(disc)})
    work.run("manifest")
    pairs = dict(zip(work.table().rel_path, work.table().annotation, strict=True))
    assert pairs == {image.format(number): mask.format(number) for number in (1, 2, 12)}


def test_two_masks_for_one_image_are_refused(one_image):
    save(one_image.raw, {"masks/a.png": DISC_IMAGE, "masks/a.bmp": DISC_IMAGE})
    assert "found masks/a.bmp, masks/a.png for images/a.png" in one_image.run("convert", status=2)


def test_a_table_can_name_masks_and_no_id_leads_out_of_the_folder(work):
    draw_pairs(work.raw, "ab")
    rows = "Id;Image;Mask;Patient\n../../x;images/a.png;masks/a.png;1\ny;images/b.png;;2\n"
    write(work.raw / "table.csv", rows)
    work.dataset = {"sources": [{"layout": "table"}]}
    assert "[missing-mask] 1 image without a mask: y" in work.run("manifest")
    assert work.mask("../../x").any() and not list(work.root.glob("data/x*"))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("frame", ["upright", "stored"])
def test_masks_stay_on_images_that_exif_turns(work, suffix, frame):
    work.use_masks()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    (work.raw / "images").mkdir(parents=True)
    IMAGE.rotate(90, expand=True).save(work.raw / f"images/a.{suffix}", exif=exif)
    save(work.raw, {"masks/a.png": DISC_IMAGE.rotate(90 if frame == "stored" else 0, expand=True)})
    work.run("manifest")
    assert work.table().width["a"] == "96" and np.array_equal(work.mask("a"), DISC)


def test_a_turn_that_sizes_cannot_settle_is_asked_for(work):
    work.use_masks()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    save(work.raw, {"masks/a.png": DISC_IMAGE.rotate(180), "images/a.jpg": IMAGE})
    IMAGE.rotate(180).save(work.raw / "images/a.jpg", exif=exif)
    assert "Set `mask_frame`" in work.run("convert", status=2)
    work.use_masks(mask_frame="stored")
    work.run("manifest")
    assert np.array_equal(work.mask("a"), DISC)


def test_a_tiff_that_pillow_refuses_is_paired_too(one_image):
    (one_image.raw / "images/a.png").unlink()
    tifffile.imwrite(
        one_image.raw / "images/a.tif",
        np.asarray(IMAGE),
        photometric="minisblack",
        planarconfig="contig",
    )
    save(one_image.raw, {"masks/a.tif": DISC_IMAGE})
    one_image.run("manifest")
    assert one_image.table().err["a"] == "" and np.array_equal(one_image.mask("a"), DISC)


def test_a_changed_mask_needs_a_new_version_and_a_tampered_one_is_refused(work):
    work.use_masks()
    draw_pairs(work.raw, range(20))
    work.baseline = {"model": "fine-tune", "backbone": "tiny", "size": 16, "steps": 1}
    work.run("check")
    for number in range(20):
        shutil.copy(work.raw / "masks/0.png", work.root / f"data/masks/set/{number}.png")
    assert "expected the pixels with the hash" in work.run("cache", status=1, first="cache")
    shutil.copy(work.raw / "masks/0.png", work.raw / "masks/1.png")
    assert "1 sample with another annotation: 1" in work.run("split", status=1)


def test_an_empty_clear_layer_is_an_empty_mask(one_image):
    save(one_image.raw, {"masks/a.png": Image.new("RGBA", SIZE, (255, 255, 255, 0))})
    assert "[empty-mask]" in one_image.run("manifest")


@pytest.mark.parametrize("values", ["ids", {0: "background", 255: "spot"}])
def test_settings_that_would_score_the_background_are_refused(one_image, values):
    save(one_image.raw, {"masks/a.png": DISC_IMAGE})
    one_image.use_masks(mask_values=values)
    one_image.dataset["classes"] = (
        ["background", "spot"] if values == "ids" else ["spot", "background"]
    )
    assert "expected masks that mark an object as class 1" in one_image.run("split", status=2)


def test_the_mmotu_recipe_reads_the_layout_that_its_users_describe(work, tmp_path):
    for number in range(1, 11):
        image, disc = lesion(number)
        masks = {
            f"annotations/{number}{end}.PNG": Image.fromarray(disc)
            for end in ("", "_binary", "_binary_binary")
        }
        save(tmp_path / "OTU_2d", {f"images/{number}.JPG": image, **masks})
    write(tmp_path / "OTU_2d/train.txt", "\n".join(map(str, range(1, 9))))
    write(tmp_path / "OTU_2d/val.txt", "9\n10\n")
    work.command("add", "set", "--recipe", "mmotu", "--from", tmp_path / "OTU_2d")
    for stage in ("convert", "manifest", "split", "check"):
        work.command("stage", stage, "set")
    assert work.folds()["fold0"]["test"] == ["10", "9"]
    assert set(work.findings) == {"incomplete-dataset"}
