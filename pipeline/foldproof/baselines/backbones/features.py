"""Computing a frozen backbone's features, which depend on one image alone and so are stored."""

import platform
from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
from torch import Tensor

from foldproof.baselines.backbones.files import BackboneFiles
from foldproof.baselines.backbones.networks import Backbone
from foldproof.baselines.devices import best_device, has_fast_bfloat16, one_thread
from foldproof.baselines.models.layers import NormalizeImages
from foldproof.data.inputs import Inputs, load_pixels
from foldproof.data.raw_files import RawFile
from foldproof.utils.errors import InputError
from foldproof.utils.parallel import map_chunks

# The one backbone that this process has loaded, by its hash, device type and use of bfloat16.
_loaded_backbones: dict[tuple[str, str, bool], Backbone] = {}
_loading_lock = Lock()


class Features(Inputs):
    """One feature vector for each image.

    A subclass passes as `extra_settings` whatever else its features depend on, which then becomes
    part of their key in the store.
    """

    chunk_size = 64

    def __init__(
        self, store: Path, backbone: BackboneFiles, size: int, **extra_settings: Any
    ) -> None:
        self._backbone_files = backbone
        self._size = size
        self._device = best_device()
        self._uses_bfloat16 = has_fast_bfloat16(self._device)
        precision = f"{self._device.type}-{'bfloat16' if self._uses_bfloat16 else 'float32'}"
        settings = {"backbone_sha": backbone.sha, "size": size, "precision": precision}
        super().__init__(store, "features", settings | extra_settings)

    def _extract(self, backbone: Backbone, images: Tensor) -> Tensor:
        """Return the features of normalised images [N, 3, H, W]."""
        return backbone(images).float()

    def _compute(self, files: Sequence[RawFile]) -> Iterator[np.ndarray]:
        # This copy goes to a worker with every chunk, so it holds neither network nor statistics.
        light_copy = copy(self)
        light_copy._moments = {}
        try:
            with one_thread():
                yield from map_chunks(
                    light_copy._embed_files, files, "Computing features", self.chunk_size, "threads"
                )
        finally:
            _loaded_backbones.clear()

    def _embed_files(self, files: Sequence[RawFile]) -> np.ndarray:
        """Return the stacked features of one chunk of files. This runs in a worker."""
        backbone = self._load_backbone()
        # The caller's `one_thread` does not reach a Dask worker.
        if torch.get_num_threads() > 1:
            torch.set_num_threads(1)
        # Kernels are chosen by shape. With one shape for every pass, an image's features
        # cannot depend on which other images came with it.
        batch_size = self.chunk_size if self._device.type == "cuda" else 1
        pixels = load_pixels(files, self._size)
        padded = np.pad(pixels, [(0, -len(pixels) % batch_size), (0, 0), (0, 0), (0, 0)])
        batches = torch.from_numpy(padded).to(self._device).split(batch_size)
        normalize = NormalizeImages(self._backbone_files.mean, self._backbone_files.std)
        normalize.to(self._device)
        autocast = torch.autocast(self._device.type, torch.bfloat16, enabled=self._uses_bfloat16)
        with torch.no_grad(), autocast:
            features = [
                self._extract(backbone, normalize(batch)).cpu().numpy() for batch in batches
            ]
        return np.concatenate(features)[: len(files)]

    def _load_backbone(self) -> Backbone:
        """Return the backbone's network, which each process loads only once."""
        key = (self._backbone_files.sha, self._device.type, self._uses_bfloat16)
        with _loading_lock:
            if key not in _loaded_backbones:
                self._require_same_hardware()
                _loaded_backbones.clear()
                # An untrained backbone must get the same weights in every process.
                torch.manual_seed(0)
                _loaded_backbones[key] = self._backbone_files.load().to(self._device).eval()
            return _loaded_backbones[key]

    def _require_same_hardware(self) -> None:
        """Raise if this worker cannot compute in the precision that the store's key names."""
        lacks_gpu = self._device.type == "cuda" and best_device().type != "cuda"
        if lacks_gpu or (self._uses_bfloat16 and not has_fast_bfloat16(self._device)):
            raise InputError(
                f"Expected every Dask worker to compute in {self.description['precision']}, as "
                f"this machine does, found that {platform.node()} cannot. Run foldproof on a "
                "machine like the workers."
            )


class FeatureMaps(Features):
    """Feature maps [views, h, w, C] for each image, with a vector for each patch.

    A view is the image as `turned` rotates or mirrors it, and its map stays in that orientation.
    `depths` chooses the layers, as in `Backbone.feature_maps`.
    """

    chunk_size = 8

    def __init__(
        self, store: Path, backbone: BackboneFiles, size: int, depths: Sequence[float], views: int
    ) -> None:
        super().__init__(store, backbone, size, depths=list(depths), views=views)
        self._depths = depths
        self._n_views = views

    def _extract(self, backbone: Backbone, images: Tensor) -> Tensor:
        maps = [
            backbone.feature_maps(turned(images, view), self._depths)
            for view in range(self._n_views)
        ]
        return torch.stack(maps, dim=1).half()

    def _values_to_measure(self, array: np.ndarray) -> np.ndarray:
        """Take statistics from every fourth patch of the first view."""
        return array[0, ::2, ::2]


def turned(planes: Tensor, view: int) -> Tensor:
    """Return one of four views of the last two axes.

    View 0 is unchanged, 1 is rotated a quarter, 2 is upside down, and 3 is mirrored on a diagonal.
    """
    if view >= 2:
        planes = planes.flip(-2)
    if view % 2:
        planes = planes.flip(-1).transpose(-1, -2)
    return planes


def turned_back(planes: Tensor, view: int) -> Tensor:
    """Undo `turned`."""
    if view % 2:
        planes = planes.transpose(-1, -2).flip(-1)
    if view >= 2:
        planes = planes.flip(-2)
    return planes
