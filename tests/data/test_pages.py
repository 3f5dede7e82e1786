"""Stacks, animations and pyramids, and float pictures with pixels that were not measured."""

import io

import numpy as np
import pytest
import tifffile
from PIL import Image

from foldproof.data.modalities.image.decode import decode, read_orientation
from foldproof.data.modalities.volume.nifti import read_volume
from foldproof.data.raw_files import RawFile
from foldproof.utils.errors import InputError
from foldproof.utils.hashing import hash_bytes
from helpers import scene, write


def pages(*seeds):
    return np.array([scene(seed, 64).convert("L") for seed in seeds])


def with_tifffile(values, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, values, **{"photometric": "minisblack", **options})
    return buffer.getvalue()


def with_pillow(values, image_format, **options):
    buffer = io.BytesIO()
    first, *others = map(Image.fromarray, values)
    first.save(buffer, image_format, save_all=True, append_images=others, **options)
    return buffer.getvalue()


STACKS = {
    "plain": with_tifffile,
    "bigtiff": lambda values: with_tifffile(values, bigtiff=True),
    "one header": lambda values: with_tifffile(values, imagej=True, truncate=True),
    "bands": lambda values: with_tifffile(values, planarconfig="separate"),
    "lzw": lambda values: with_pillow(values, "TIFF", compression="tiff_lzw"),
}
ANIMATIONS = {
    name: lambda values, name=name: with_pillow(values, name) for name in ("GIF", "PNG", "WEBP")
}


@pytest.mark.parametrize("name", [*STACKS, *ANIMATIONS])
def test_each_page_changes_the_picture(name):
    save = (STACKS | ANIMATIONS)[name]
    stack = pages(*range(6))
    whole = decode(save(stack))
    assert (whole.n_pages, whole.size) == (6, (64, 64))
    for index in (1, 5):
        changed = stack.copy()
        changed[index] = 255 - changed[index]
        assert np.abs(np.asarray(decode(save(changed)).rgb, int) - whole.rgb).max() > 60


@pytest.mark.parametrize("name", STACKS)
def test_a_stack_is_loaded_as_a_volume_and_never_as_its_first_page(name, tmp_path):
    stack = pages(*range(5))[:, :40]
    data = STACKS[name](stack)
    assert np.array_equal(read_volume(data).voxels, stack.T)
    (tmp_path / "a.tif").write_bytes(data)
    with pytest.raises(InputError, match=r"5 pages.*`input: volume`"):
        RawFile(tmp_path / "a.tif", hash_bytes(data)).image()


@pytest.mark.parametrize("steps", [(1, 2, 4), (4, 1)])
@pytest.mark.parametrize("is_flagged", [True, False])
def test_pyramids_and_thumbnails_are_no_pages(steps, is_flagged):
    [picture], buffer = pages(0), io.BytesIO()
    with tifffile.TiffWriter(buffer) as tiff:
        for step in steps:
            tiff.write(picture[::step, ::step], subfiletype=int(is_flagged and step > 1))
    decoded = decode(buffer.getvalue())
    assert decoded.n_pages == 1
    assert np.array_equal(decoded.rgb.convert("L"), picture)
    assert read_orientation(buffer.getvalue()).stored_size == (64, 64)


def test_stacks_are_copies_only_as_a_whole(work):
    stacks = {"a": pages(0, 1, 2, 3, 4), "b": pages(0, 5, 6, 7, 8)}
    stacks["c"] = stacks["a"].astype(np.uint16) * 200
    for name, stack in stacks.items():
        write(work.raw / f"{name}.tif", "").write_bytes(with_tifffile(stack))
    work.dataset = {"sources": [{"images": "*"}]}
    assert "[several-pages] 3 images" in work.run("manifest")
    assert work.table("links")[["a", "b"]].to_numpy().tolist() == [["a.tif", "c.tif"]]

    work.dataset["sources"][0]["input"] = "volume"
    work.run("manifest")
    assert set(work.table()["shape"]) == {"64 64 5"}


@pytest.mark.parametrize(
    ("dtype", "gap", "tag"),
    [
        ("float32", np.nan, None),
        ("float32", -np.inf, None),
        ("float32", -3.4028235e38, None),
        ("float32", -9999.9, "-9999.9"),
        ("float64", -1.7e308, "-1.7e308"),
        ("float64", -9999, "-9999"),
        ("int16", -32768, "-32768"),
        ("uint16", 65535, "65535"),
    ],
)
def test_pixels_without_data_do_not_flatten_the_picture(dtype, gap, tag):
    heights = np.array([[gap, 100, 120, 200]], dtype)
    data = with_tifffile(heights, extratags=[(42113, "s", 0, tag, True)] if tag else [])
    assert np.asarray(decode(data).rgb)[0, :, 0].tolist() == [0, 0, 51, 255]
