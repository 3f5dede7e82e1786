"""Networks that turn normalised images into a vector each, or into maps of features."""

import inspect
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
lazy import transformers

from foldproof.utils.errors import InputError


class Backbone(nn.Module):
    """Calling it gives [N, C]."""

    @abstractmethod
    def maps(self, images: Tensor, depths: Sequence[float]) -> Tensor:
        """[N, h, w, C]: the layers at these shares of the network's depth, side by side."""


class TinyBackbone(Backbone):
    """Untrained, and small enough for the demos."""

    def __init__(self) -> None:
        super().__init__()
        widths = ((3, 16, 2), (16, 32, 1), (32, 32, 2), (32, 64, 1))
        self.layers = nn.Sequential()
        for before, after, stride in widths:
            self.layers.extend(
                [nn.Conv2d(before, after, 3, stride, 1), nn.BatchNorm2d(after), nn.ReLU()]
            )

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images).amax((2, 3))

    def maps(self, images: Tensor, depths: Sequence[float]) -> Tensor:
        return self.layers(images).permute(0, 2, 3, 1)


class PretrainedBackbone(Backbone):
    """A transformer gives its class token and its mean patch; a convolutional net, its mean."""

    def __init__(self, name: str, folder: Path) -> None:
        super().__init__()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            model = transformers.AutoModel.from_pretrained(
                folder, dtype=torch.float32, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"Backbone '{name}': transformers cannot load {folder} "
                f"({str(error).splitlines()[0]}). Choose another baseline.backbone."
            ) from None
        self.model = getattr(model, "vision_model", model)
        parse_prediction = inspect.signature(self.model.forward).parameters
        if "pixel_values" not in parse_prediction:
            raise InputError(
                f"Backbone '{name}': expected a model of images, found {type(model).__name__}. "
                "Choose another baseline.backbone."
            )
        self._options = {
            key: True for key in ("interpolate_pos_encoding",) if key in parse_prediction
        }
        self._first_patch = 1 + getattr(self.model.config, "num_register_tokens", 0)

    def train(self, mode: bool = True) -> Self:
        """Keeps the statistics of pretraining, which small batches from few domains would spoil."""
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    def forward(self, images: Tensor) -> Tensor:
        hidden = self._run(images).last_hidden_state.float()
        if hidden.ndim == 4:
            return hidden.mean((2, 3))
        return torch.cat([hidden[:, 0], hidden[:, self._first_patch :].mean(1)], dim=1)

    def maps(self, images: Tensor, depths: Sequence[float]) -> Tensor:
        # A transformer would cut off what does not fill a patch, which shifts every mask.
        patch = getattr(self.model.config, "patch_size", 16)
        grid = [max(1, round(side / patch)) for side in images.shape[-2:]]
        if list(images.shape[-2:]) != (whole := [side * patch for side in grid]):
            images = functional.interpolate(images, whole, mode="bilinear")
        states = self._run(images, output_hidden_states=True).hidden_states
        layers = []
        for number in sorted({round(depth * (len(states) - 1)) for depth in depths}):
            if (state := states[number].float()).ndim == 4:
                state = functional.interpolate(state, grid, mode="bilinear", antialias=True)
                state = state.permute(0, 2, 3, 1)
            else:
                state = state[:, self._first_patch :].unflatten(1, grid)
            layers.append(functional.layer_norm(state, state.shape[-1:]))
        return torch.cat(layers, dim=-1)

    def _run(self, images: Tensor, **options: bool) -> Any:
        return self.model(pixel_values=images, **self._options, **options)
