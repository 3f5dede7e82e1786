"""Edits as Keras, torchvision, Albumentations and Roboflow make them, each of random strength."""

import math
import random

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageOps

from edits import Edit, blurred, recoloured


def any_angle(image: Image.Image, rng: random.Random) -> Image.Image:
    return image.rotate(rng.uniform(0, 360), Image.Resampling.BILINEAR, expand=rng.random() < 0.3)


def sheared(image: Image.Image, rng: random.Random) -> Image.Image:
    shear_x, shear_y = (math.tan(math.radians(rng.uniform(-20, 20))) for _ in range(2))
    return _warp(image, np.array([[1, shear_x], [shear_y / 2, 1]]), (0, 0), cv2.BORDER_CONSTANT)


def keras_warp(image: Image.Image, rng: random.Random) -> Image.Image:
    """The settings of Keras's tutorial: 40 degrees, and 0.2 of shift and of zoom on each axis."""
    rotation = cv2.getRotationMatrix2D((0, 0), rng.uniform(-40, 40), 1)[:, :2]
    zoom = np.diag([rng.uniform(0.8, 1.2) * rng.choice([-1, 1]), rng.uniform(0.8, 1.2)])
    shift = (rng.uniform(-0.2, 0.2), rng.uniform(-0.2, 0.2))
    return _warp(image, rotation @ zoom, shift, cv2.BORDER_REPLICATE)


def shift_scale_rotate(image: Image.Image, rng: random.Random) -> Image.Image:
    """Albumentations' transform of that name, with a reflected border."""
    linear = cv2.getRotationMatrix2D((0, 0), rng.uniform(-45, 45), rng.uniform(0.9, 1.1))[:, :2]
    shift = (rng.uniform(-0.06, 0.06), rng.uniform(-0.06, 0.06))
    return _warp(image, linear, shift, cv2.BORDER_REFLECT_101)


def perspective(image: Image.Image, rng: random.Random) -> Image.Image:
    """torchvision's RandomPerspective, with a distortion of 0.2 to 0.5."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    reach = rng.uniform(0.2, 0.5) / 2
    moved = np.abs(corners - [[rng.uniform(0, reach), rng.uniform(0, reach)] for _ in corners])
    matrix = cv2.getPerspectiveTransform(*(np.float32(c * image.size) for c in (corners, moved)))
    return Image.fromarray(cv2.warpPerspective(np.asarray(image), matrix, image.size))


def resized_crop(image: Image.Image, rng: random.Random, min_area: float = 0.3) -> Image.Image:
    """torchvision's RandomResizedCrop to 224 pixels."""
    area = rng.uniform(min_area, 1) * image.width * image.height
    ratio = (4 / 3) ** rng.uniform(-1, 1)
    width = min(image.width, round(math.sqrt(area * ratio)))
    height = min(image.height, round(math.sqrt(area / ratio)))
    left, top = rng.randint(0, image.width - width), rng.randint(0, image.height - height)
    return image.crop((left, top, left + width, top + height)).resize((224, 224))


def cut_out(image: Image.Image, rng: random.Random) -> Image.Image:
    """One to eight boxes, which together hide up to 30% of the picture."""
    image = image.copy()
    n_boxes = rng.choice([1, 1, 3, 8])
    side = math.sqrt(rng.uniform(0.08, 0.3) / n_boxes)
    fill = rng.choice(["black", "grey"])
    for _ in range(n_boxes):
        corner = np.array([rng.uniform(0, 1 - side), rng.uniform(0, 1 - side)])
        ImageDraw.Draw(image).rectangle([*corner * image.size, *(corner + side) * image.size], fill)
    return image


def noisy(image: Image.Image, rng: random.Random) -> Image.Image:
    """Gaussian noise, or salt and pepper."""
    generator = np.random.default_rng(rng.getrandbits(32))
    pixels = np.array(image, float)
    if rng.random() < 0.5:
        pixels += generator.normal(0, rng.uniform(10, 30), pixels.shape)
    else:
        is_hit = generator.random(pixels.shape[:2]) < rng.uniform(0.01, 0.05)
        pixels[is_hit] = generator.choice([0, 255], (is_hit.sum(), 1))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def colour(image: Image.Image, rng: random.Random) -> Image.Image:
    change = rng.choice([ImageOps.equalize, ImageOps.autocontrast, ImageOps.grayscale])
    return change(recoloured(image, rng)).convert("RGB")


def letterbox(image: Image.Image, rng: random.Random) -> Image.Image:
    size = rng.choice([(416, 416), (640, 384), (384, 512)])
    return ImageOps.pad(image, size, color=rng.choice(["black", "white", (114, 114, 114)]))


def thumbnail(image: Image.Image, rng: random.Random) -> Image.Image:
    side = rng.choice([32, 48, 64])
    return ImageOps.contain(image, (side, side))


def roboflow(image: Image.Image, rng: random.Random) -> Image.Image:
    """A stretch to a square, then a flip, a crop, a tilt, a shear and a change of colour."""
    image = image.resize((416, 416))
    if rng.random() < 0.5:
        image = ImageOps.mirror(image)
    rotation = cv2.getRotationMatrix2D((0, 0), rng.uniform(-15, 15), rng.uniform(1, 1.25))[:, :2]
    shear = np.array([[1, rng.uniform(-0.17, 0.17)], [rng.uniform(-0.17, 0.17), 1]])
    return recoloured(_warp(image, rotation @ shear, (0, 0), cv2.BORDER_CONSTANT), rng)


def several(image: Image.Image, rng: random.Random) -> Image.Image:
    """A crop, a warp, and two changes of the pixels."""
    image = resized_crop(image, rng, min_area=0.6)
    image = rng.choice([any_angle, sheared, perspective, shift_scale_rotate])(image, rng)
    for edit in rng.sample([recoloured, blurred, noisy, cut_out], 2):
        image = edit(image, rng)
    return image


def _warp(
    image: Image.Image, linear: np.ndarray, shift: tuple[float, float], border: int
) -> Image.Image:
    """Apply a linear map about the centre, and a shift in shares of the image's size."""
    centre = np.array(image.size) / 2
    matrix = np.column_stack([linear, centre - linear @ centre + np.multiply(shift, image.size)])
    return Image.fromarray(cv2.warpAffine(np.asarray(image), matrix, image.size, borderMode=border))


AUGMENTATIONS: dict[str, Edit] = {
    "any-angle": any_angle,
    "sheared": sheared,
    "keras-warp": keras_warp,
    "shift-scale-rotate": shift_scale_rotate,
    "perspective": perspective,
    "resized-crop": resized_crop,
    "cut-out": cut_out,
    "noisy": noisy,
    "colour": colour,
    "letterbox": letterbox,
    "thumbnail": thumbnail,
    "roboflow": roboflow,
    "several": several,
}
