"""Features of a frozen backbone, as a pure function of each image."""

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

_loaded: dict[tuple[str, str, bool], Backbone] = {}
_loading = Lock()


class Features(Inputs):
    """One vector for each image."""

    chunk_size = 64

    def __init__(self, store: Path, backbone: BackboneFiles, size: int, **others: Any) -> None:
        self._backbone, self._size, self._device = backbone, size, best_device()
        self._bfloat16 = has_fast_bfloat16(self._device)
        precision = f"{self._device.type}-{'bfloat16' if self._bfloat16 else 'float32'}"
        settings = {"backbone_sha": backbone.sha, "size": size, "precision": precision, **others}
        super().__init__(store, "features", settings)

    def _features(self, body: Backbone, images: Tensor) -> Tensor:
        return body(images).float()

    def _compute(self, files: Sequence[RawFile]) -> Iterator[np.ndarray]:
        # This goes to a worker with every chunk, so it holds neither the model nor measurements.
        bare = copy(self)
        bare._moments = {}
        try:
            with one_thread():
                yield from map_chunks(
                    bare._embed, files, "Computing features", self.chunk_size, "threads"
                )
        finally:
            _loaded.clear()

    def _body(self) -> Backbone:
        """Loaded once in each process."""
        key = self._backbone.sha, self._device.type, self._bfloat16
        with _loading:
            if key not in _loaded:
                self._require_hardware()
                _loaded.clear()
                torch.manual_seed(0)
                _loaded[key] = self._backbone.load().to(self._device).eval()
            return _loaded[key]

    def _require_hardware(self) -> None:
        lacks_gpu = self._device.type == "cuda" and best_device().type != "cuda"
        if lacks_gpu or (self._bfloat16 and not has_fast_bfloat16(self._device)):
            raise InputError(
                f"Expected every Dask worker to compute in {self.description['precision']}, as "
                f"this machine does, found that {platform.node()} cannot. Run foldproof on a "
                "machine like the workers."
            )

    def _embed(self, files: Sequence[RawFile]) -> np.ndarray:
        body = self._body()
        # The caller's `one_thread` does not reach a Dask worker.
        if torch.get_num_threads() > 1:
            torch.set_num_threads(1)
        # Kernels are chosen by shape. With one shape for every pass, an image's features
        # cannot depend on which other images came with it.
        batch_size = self.chunk_size if self._device.type == "cuda" else 1
        pixels = load_pixels(files, self._size)
        padded = np.pad(pixels, [(0, -len(pixels) % batch_size), (0, 0), (0, 0), (0, 0)])
        batches = torch.from_numpy(padded).to(self._device).split(batch_size)
        normalize = NormalizeImages(self._backbone.mean, self._backbone.std).to(self._device)
        with torch.no_grad(), torch.autocast(self._device.type, torch.bfloat16, self._bfloat16):
            features = [self._features(body, normalize(batch)).cpu().numpy() for batch in batches]
        return np.concatenate(features)[: len(files)]


class FeatureMaps(Features):
    """[views, h, w, C] for each image. Each view's map lies as its turned image did."""

    chunk_size = 8

    def __init__(
        self, store: Path, backbone: BackboneFiles, size: int, depths: Sequence[float], views: int
    ) -> None:
        super().__init__(store, backbone, size, depths=list(depths), views=views)
        self._depths, self._views = depths, views

    def _features(self, body: Backbone, images: Tensor) -> Tensor:
        views = [body.maps(turned(images, view), self._depths) for view in range(self._views)]
        return torch.stack(views, dim=1).half()

    def _measured(self, array: np.ndarray) -> np.ndarray:
        return array[0, ::2, ::2]


def turned(planes: Tensor, view: int) -> Tensor:
    """The last two axes as they are, turned a quarter, upside down, or mirrored on a diagonal."""
    planes = planes.flip(-2) if view >= 2 else planes
    return planes.flip(-1).transpose(-1, -2) if view % 2 else planes


def turned_back(planes: Tensor, view: int) -> Tensor:
    planes = planes.transpose(-1, -2).flip(-1) if view % 2 else planes
    return planes.flip(-2) if view >= 2 else planes
