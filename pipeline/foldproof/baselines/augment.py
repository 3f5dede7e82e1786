"""Random changes to training images, for batches on a device and for the images of an episode.

Both are built from `warp` and `jitter_colours`, each with its own ranges. Images are
[N, H, W, 3] from 0 to 255, and masks are [N, h, w] of class ids.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from foldproof.baselines.devices import one_thread
from foldproof.data.annotations.masks import IGNORE_ID


class ColourJitter(NamedTuple):
    """How much `jitter_colours` may change an image."""

    # Brightness, contrast and saturation are each scaled by a factor within 1 ± strength.
    strength: float
    grey_probability: float


_BATCH_JITTER = ColourJitter(strength=0.3, grey_probability=0.1)
_BATCH_MIN_CROP_AREA = 0.7
_BATCH_MAX_CROP_ASPECT = 4 / 3

_EPISODE_JITTER = ColourJitter(strength=0.2, grey_probability=0.0)
_EPISODE_SCALE_RANGE = (0.8, 1.25)
# ImageNet's mean, which normalisation turns into 0.
_EPISODE_PADDING_COLOUR = (124, 116, 104)

# The share of red, green and blue in perceived brightness.
_LUMA_WEIGHTS = (0.299, 0.587, 0.114)
# How many uniform random numbers each step takes for one image.
_CROP_DRAWS = 5
_JITTER_DRAWS = 4


def augment_images(
    images: Tensor, generator: torch.Generator, masks: Tensor | None = None
) -> tuple[Tensor, Tensor | None]:
    """Crop, mirror and recolour a batch on its device. Masks of any size move with their images."""
    draws = torch.rand(_CROP_DRAWS + _JITTER_DRAWS, len(images), generator=generator)
    draws = draws.to(images.device, non_blocking=True)
    images, masks = warp(images, masks, _crop_and_mirror_matrices(draws[:_CROP_DRAWS]))
    return jitter_colours(images, draws[_CROP_DRAWS:], _BATCH_JITTER), masks


def augment_episode_image(
    image: Image.Image,
    mask: np.ndarray | None,
    size: int,
    max_degrees: float,
    rng: np.random.RandomState,
) -> tuple[Image.Image, np.ndarray | None]:
    """Recolour an image, then scale, rotate, mirror and crop it and its mask to a square of `size`.

    The mask holds 0, 1 and `IGNORE_ID`. If it has a pixel of 1, so does the result.
    """
    jitter_draws = torch.from_numpy(rng.uniform(size=(_JITTER_DRAWS, 1))).float()
    scale = np.exp(rng.uniform(*np.log(_EPISODE_SCALE_RANGE)))
    matrix = _rotate_and_crop_matrix(scale, max_degrees, rng)
    masks = None if mask is None else torch.from_numpy(mask)[None]
    # Neither the caller's number of threads nor its autocast may change a pixel.
    with one_thread(), torch.autocast("cpu", enabled=False):
        # `warp` enlarges well, but would alias if it had to shrink.
        images = _to_batch(_shrink_to_fit(image, round(size * scale)))
        images = jitter_colours(images, jitter_draws, _EPISODE_JITTER)

        def warp_by(matrix: np.ndarray) -> tuple[Image.Image, np.ndarray | None]:
            matrices = torch.from_numpy(matrix).float()[None]
            new_images, new_masks = warp(images, masks, matrices, size, _EPISODE_PADDING_COLOUR)
            return _to_image(new_images[0]), None if new_masks is None else new_masks[0].numpy()

        new_image, new_mask = warp_by(matrix)
        if mask is not None and not np.any(new_mask == 1) and np.any(mask == 1):
            return warp_by(_centre_on_object(matrix, mask, size, rng))
        return new_image, new_mask


def warp(
    images: Tensor,
    masks: Tensor | None,
    matrices: Tensor,
    size: int | None = None,
    padding_colour: tuple[int, int, int] | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Move each image and its mask by one affine map. The images come back as floats.

    `matrices` is [N, 2, 3], and maps a point (x, y, 1) of the output to the point of the input
    that it shows; x and y run from -1 to 1 across either. The outputs are squares of `size`, or
    as large as their inputs. Where an output shows a point outside the input, the image has
    `padding_colour` and the mask `IGNORE_ID`; without that colour, both repeat their edge.
    """

    def grid_for(planes: Tensor) -> Tensor:
        height, width = (size, size) if size else planes.shape[-2:]
        shape = [len(planes), 1, height, width]
        return functional.affine_grid(matrices, shape, align_corners=False)

    channels = images.permute(0, 3, 1, 2)
    grid = grid_for(channels)
    images = _sample(channels, grid, "bilinear", padding_colour).permute(0, 2, 3, 1)
    if masks is None:
        return images, None
    mask_grid = grid if size else grid_for(masks)
    mask_padding = None if padding_colour is None else (IGNORE_ID,)
    return images, _sample(masks[:, None], mask_grid, "nearest", mask_padding)[:, 0].to(masks.dtype)


def jitter_colours(images: Tensor, draws: Tensor, jitter: ColourJitter) -> Tensor:
    """Change the saturation, contrast and brightness of float images, and turn some grey.

    `draws` is [4, N], uniform from 0 to 1.
    """
    factors = (1 - jitter.strength) + 2 * jitter.strength * draws[:3]
    brightness, contrast, saturation = factors.view(3, -1, 1, 1, 1)
    keeps_colour = draws[3] >= jitter.grey_probability
    saturation = saturation * keeps_colour.view(-1, 1, 1, 1)
    luma_weights = torch.tensor(_LUMA_WEIGHTS, dtype=images.dtype)
    grey = (images @ luma_weights.to(images.device, non_blocking=True)).unsqueeze(-1)
    images = torch.lerp(grey, images, saturation)
    images = torch.lerp(grey.mean((1, 2), keepdim=True), images, contrast)
    return images.mul_(brightness).clamp_(0, 255)


def _sample(planes: Tensor, grid: Tensor, mode: str, padding: tuple[int, ...] | None) -> Tensor:
    """Read [N, C, H, W] at the grid's points. Outside lies `padding`, or else the nearest edge."""
    planes = planes.float()
    if padding is None:
        return functional.grid_sample(planes, grid, mode, "border", align_corners=False)
    # torch can pad only with zeros.
    fill = planes.new_tensor(padding).view(-1, 1, 1)
    return functional.grid_sample(planes - fill, grid, mode, "zeros", align_corners=False).add_(
        fill
    )


def _crop_and_mirror_matrices(draws: Tensor) -> Tensor:
    """Turn uniform draws [5, N] into matrices for `warp` that crop, and mirror half the time."""
    area_draw, aspect_draw, mirror_draw, x_draw, y_draw = draws
    area = _BATCH_MIN_CROP_AREA + (1 - _BATCH_MIN_CROP_AREA) * area_draw
    aspect = ((2 * aspect_draw - 1) * math.log(_BATCH_MAX_CROP_ASPECT)).exp()
    width = (area * aspect).sqrt().clamp(max=1)
    height = (area / aspect).sqrt().clamp(max=1)
    matrices = torch.zeros(len(area), 2, 3, device=area.device)
    matrices[:, 0, 0] = torch.where(mirror_draw < 0.5, -width, width)
    matrices[:, 1, 1] = height
    matrices[:, 0, 2] = (1 - width) * (2 * x_draw - 1)
    matrices[:, 1, 2] = (1 - height) * (2 * y_draw - 1)
    return matrices


def _rotate_and_crop_matrix(
    scale: float, max_degrees: float, rng: np.random.RandomState
) -> np.ndarray:
    """Draw a matrix for `warp` that enlarges by `scale`, rotates, shifts, and may mirror."""
    angle = np.radians(rng.uniform(-max_degrees, max_degrees))
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    rotation[:, 0] *= rng.choice([-1, 1])
    linear = rotation / scale
    # Where the image's centre lands: anywhere that leaves the least padding.
    centre = rng.uniform(-1, 1, 2) * abs(scale - 1)
    return np.column_stack([linear, -linear @ centre])


def _centre_on_object(
    matrix: np.ndarray, mask: np.ndarray, size: int, rng: np.random.RandomState
) -> np.ndarray:
    """Shift a matrix so that the output's middle pixel shows a random pixel of the object."""
    object_pixels = np.argwhere(mask == 1)
    row, column = object_pixels[rng.randint(len(object_pixels))]
    height, width = mask.shape
    source = np.array([_pixel_centre(column, width), _pixel_centre(row, height)])
    middle = np.full(2, _pixel_centre(size // 2, size))
    linear = matrix[:, :2]
    return np.column_stack([linear, source - linear @ middle])


def _pixel_centre(index: int, n_pixels: int) -> float:
    """Return a pixel's centre in `warp`'s coordinates, which run from -1 to 1."""
    return (2 * index + 1) / n_pixels - 1


def _shrink_to_fit(image: Image.Image, side: int) -> Image.Image:
    """Reduce the width and the height, each on its own, to at most `side`."""
    return image.resize((min(image.width, side), min(image.height, side)), Image.Resampling.BICUBIC)


def _to_batch(image: Image.Image) -> Tensor:
    """Return [1, H, W, 3] with each channel contiguous, so that torch can vectorise over it."""
    channels = np.array([np.asarray(band) for band in image.split()], np.float32)
    return torch.from_numpy(channels).permute(1, 2, 0)[None]


def _to_image(pixels: Tensor) -> Image.Image:
    channels = pixels.permute(2, 0, 1).round().numpy().astype(np.uint8)
    return Image.merge("RGB", [Image.fromarray(channel) for channel in channels])
