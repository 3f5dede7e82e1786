"""Training augmentation, for a whole batch at once and on the batch's device."""

import math
from typing import Any

import torch
from torch.nn import functional

_LUMA = (0.299, 0.587, 0.114)


def augment_images(
    images: torch.Tensor, generator: torch.Generator, masks: torch.Tensor | None = None
) -> tuple[torch.Tensor, Any]:
    """Crop, mirror and recolour [N, H, W, 3] in 0 to 255. Masks of any size move with them."""
    chance = torch.rand(9, len(images), generator=generator).to(images.device, non_blocking=True)
    transform = _crop_and_mirror(chance[:5])
    moved = _moved(images.permute(0, 3, 1, 2), transform, "bilinear").permute(0, 2, 3, 1)
    if masks is not None:
        masks = _moved(masks[:, None], transform, "nearest")[:, 0].to(masks.dtype)
    return _recolour(moved, chance[5:]), masks


def _crop_and_mirror(chance: torch.Tensor) -> torch.Tensor:
    area = 0.7 + 0.3 * chance[0]
    aspect = ((2 * chance[1] - 1) * math.log(4 / 3)).exp()
    width, height = (area * aspect).sqrt().clamp(max=1), (area / aspect).sqrt().clamp(max=1)
    transform = torch.zeros(len(area), 2, 3, device=area.device)
    transform[:, 0, 0] = torch.where(chance[2] < 0.5, -width, width)
    transform[:, 1, 1] = height
    transform[:, 0, 2] = (1 - width) * (2 * chance[3] - 1)
    transform[:, 1, 2] = (1 - height) * (2 * chance[4] - 1)
    return transform


def _moved(planes: torch.Tensor, transform: torch.Tensor, mode: str) -> torch.Tensor:
    grid = functional.affine_grid(transform, list(planes.shape), align_corners=False)
    return functional.grid_sample(planes.float(), grid, mode, "border", align_corners=False)


def _recolour(images: torch.Tensor, chance: torch.Tensor) -> torch.Tensor:
    brightness, contrast, saturation = (0.7 + 0.6 * chance[:3]).view(3, -1, 1, 1, 1)
    saturation = saturation * (chance[3] >= 0.1).view(-1, 1, 1, 1)
    grey = (images @ torch.tensor(_LUMA).to(images.device, non_blocking=True)).unsqueeze(-1)
    images = torch.lerp(grey, images, saturation)
    images = torch.lerp(grey.mean((1, 2), keepdim=True), images, contrast)
    return (images * brightness).clamp(0, 255)
