"""Test that unusual image files are decoded, and that broken ones get a reason."""

import io

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

from foldproof.data.modalities.image import decode as decode_module
from foldproof.data.modalities.image.decode import decode
from foldproof.utils.errors import UnreadableError
from helpers import picture


def encode(image, file_format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, file_format, **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty file"),
        (b"<html>404</html>", "not an image"),
        (encode(picture(0, size=(200, 200)), "JPEG")[:-900], "damaged or cut short"),
        (encode(picture(0))[:-900], "damaged or cut short"),
    ],
    ids=["empty", "html", "jpeg", "png"],
)
def test_broken_files_are_named(data, reason):
    with pytest.raises(UnreadableError, match=reason):
        decode(data)


def test_the_pixel_limit_holds(monkeypatch):
    monkeypatch.setattr(decode_module, "MAX_PIXELS", 100)
    with pytest.raises(UnreadableError, match="larger than the limit"):
        decode(encode(picture(0)))


def test_exif_gives_the_camera_and_turns_the_image_upright():
    exif = Image.Exif()
    exif.update(
        {ExifTags.Base.Make: "Acme", ExifTags.Base.Model: "X1\0", ExifTags.Base.Orientation: 6}
    )
    decoded = decode(encode(picture(0, size=(60, 40)), "JPEG", exif=exif))
    assert (decoded.camera, decoded.rgb.size) == ("Acme X1", (40, 60))


def test_a_black_drawing_on_a_clear_ground_stays_visible():
    drawing = Image.new("RGBA", (2, 1))
    drawing.putpixel((0, 0), (0, 0, 0, 255))
    assert np.asarray(decode(encode(drawing)).rgb)[0, :, 0].tolist() == [0, 255]


def test_sixteen_bit_images_keep_their_contrast():
    scan = Image.fromarray(np.array([[1000, 2000, 4000]], dtype=np.uint16))
    assert np.asarray(decode(encode(scan)).rgb)[0, :, 0].tolist() == [0, 85, 255]


def test_a_tiff_that_pillow_refuses_is_read():
    pixels = np.asarray(picture(0))
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, pixels, photometric="minisblack", planarconfig="contig")
    assert np.array_equal(decode(buffer.getvalue()).rgb, pixels)
