"""Networks that turn normalised images [N, 3, H, W] into feature vectors or feature maps."""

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

# The input channels, output channels and stride of each convolution.
_TINY_CONVOLUTIONS = ((3, 16, 2), (16, 32, 1), (32, 32, 2), (32, 64, 1))
# The pixels on each side of a patch, for a convolutional network, which has no patches of its own.
_DEFAULT_PATCH_SIZE = 16


class Backbone(nn.Module):
    """An image network. Calling it returns a feature vector for each image, [N, C]."""

    @abstractmethod
    def feature_maps(self, images: Tensor, depths: Sequence[float]) -> Tensor:
        """Return [N, h, w, C]: a vector for each patch, joined from the outputs of some layers.

        `depths` names the layers as fractions of the network's depth; 1.0 is the last.
        """


class TinyBackbone(Backbone):
    """An untrained network, small enough for the demos. Its maps come from its last layer alone."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for in_channels, out_channels, stride in _TINY_CONVOLUTIONS:
            convolution = nn.Conv2d(in_channels, out_channels, 3, stride, padding=1)
            self.layers.extend([convolution, nn.BatchNorm2d(out_channels), nn.ReLU()])

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images).amax((2, 3))

    def feature_maps(self, images: Tensor, depths: Sequence[float]) -> Tensor:
        return self.layers(images).permute(0, 2, 3, 1)


class PretrainedBackbone(Backbone):
    """A vision transformer or a convolutional network, loaded by the transformers library."""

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
        # Of a model of images and text, such as CLIP, only the image half is needed.
        self.model = getattr(model, "vision_model", model)
        forward_parameters = inspect.signature(self.model.forward).parameters
        if "pixel_values" not in forward_parameters:
            raise InputError(
                f"Backbone '{name}': expected a model of images, found {type(model).__name__}. "
                "Choose another baseline.backbone."
            )
        self._forward_options = {}
        if "interpolate_pos_encoding" in forward_parameters:
            self._forward_options["interpolate_pos_encoding"] = True
        # A transformer's patch tokens follow its class token and any register tokens.
        self._first_patch_token = 1 + getattr(self.model.config, "num_register_tokens", 0)

    def train(self, mode: bool = True) -> Self:
        """Keep batch norm's pretrained statistics, which small batches from few domains spoil."""
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    def forward(self, images: Tensor) -> Tensor:
        """Return a convolutional network's mean, or a transformer's class token and mean patch."""
        hidden = self._run_model(images).last_hidden_state.float()
        if _is_convolutional(hidden):
            return hidden.mean((2, 3))
        return torch.cat([hidden[:, 0], hidden[:, self._first_patch_token :].mean(1)], dim=1)

    def feature_maps(self, images: Tensor, depths: Sequence[float]) -> Tensor:
        patch_size = getattr(self.model.config, "patch_size", _DEFAULT_PATCH_SIZE)
        grid_shape = [max(1, round(side / patch_size)) for side in images.shape[-2:]]
        # A transformer would cut off what does not fill a patch, which shifts every mask.
        whole_patches_shape = [side * patch_size for side in grid_shape]
        if list(images.shape[-2:]) != whole_patches_shape:
            images = functional.interpolate(images, whole_patches_shape, mode="bilinear")
        hidden_states = self._run_model(images, output_hidden_states=True).hidden_states
        maps = []
        for layer in sorted({round(depth * (len(hidden_states) - 1)) for depth in depths}):
            hidden = hidden_states[layer].float()
            if _is_convolutional(hidden):
                hidden = functional.interpolate(hidden, grid_shape, mode="bilinear", antialias=True)
                hidden = hidden.permute(0, 2, 3, 1)
            else:
                hidden = hidden[:, self._first_patch_token :].unflatten(1, grid_shape)
            maps.append(functional.layer_norm(hidden, hidden.shape[-1:]))
        return torch.cat(maps, dim=-1)

    def _run_model(self, images: Tensor, **options: bool) -> Any:
        return self.model(pixel_values=images, **self._forward_options, **options)


def _is_convolutional(hidden: Tensor) -> bool:
    """Tell a convolutional network's [N, C, h, w] from a transformer's [N, tokens, C]."""
    return hidden.ndim == 4
