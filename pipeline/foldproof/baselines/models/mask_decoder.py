"""`decoder` for segmentation: a few convolutions on the feature maps of a frozen backbone."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from foldproof.baselines.backbones.features import FeatureMaps, turned, turned_back
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.devices import compute_dtype
from foldproof.baselines.models.mask_head import LAYER_DEPTHS, BinaryMaskHead
from foldproof.baselines.models.segmenter import Segmenter, resize_bilinear
from foldproof.baselines.sampling import domain_balanced_indices, sequential_batches
from foldproof.data.inputs import Statistics

_SPLICE_PROBABILITY = 0.5


class MaskDecoder(Segmenter):
    """Learns from rotated and mirrored views of each image, and averages its outputs over them."""

    def inputs(self, store: Path) -> FeatureMaps:
        return FeatureMaps(
            store, self.backbone, self.settings.size, LAYER_DEPTHS, self.settings.views
        )

    def build_network(self, n_classes: int, statistics: Statistics) -> nn.Module:
        return BinaryMaskHead(statistics)

    def fit(self, network: nn.Module, part: CachedPart, device: torch.device) -> CachedPart:
        """Record whether every training mask has an object."""
        has_object = (part.targets == 1).any(axis=(1, 2))
        network.get_buffer("never_empty").fill_(bool(has_object.all()))
        return part

    def training_batches(
        self, part: CachedPart, generator: torch.Generator, device: torch.device
    ) -> Iterator[tuple[Tensor, Tensor]]:
        dtype = compute_dtype(device, self.is_compute_heavy)
        for indices in domain_balanced_indices(part, self.settings.batch_size, generator):
            view = int(torch.randint(self.settings.views, (), generator=generator))
            maps = torch.from_numpy(part.inputs[indices, view])
            masks = turned(torch.from_numpy(part.targets[indices]), view)
            splice_draw, height_draw = torch.rand(2, generator=generator).tolist()
            if splice_draw < _SPLICE_PROBABILITY:
                # The cut lies in the middle third of the image.
                _splice(maps, masks, top_share=(1 + height_draw) / 3)
            yield maps.to(device, dtype), masks.to(device)

    def predict(
        self, network: nn.Module, part: CachedPart, device: torch.device
    ) -> Iterator[np.ndarray]:
        dtype = compute_dtype(device, self.is_compute_heavy)
        for [maps_by_view] in sequential_batches(part, 1, device):
            logits = network(maps_by_view.to(dtype))
            by_view = resize_bilinear(logits, self.target_side).sigmoid()
            upright = [turned_back(plane, view) for view, plane in enumerate(by_view)]
            probabilities = torch.stack(upright).mean(dim=0)
            if network.never_empty:
                # Every training image had an object, so the likeliest place is taken for one.
                probabilities = probabilities / probabilities.max().clamp(min=1e-6)
            yield probabilities.cpu().numpy()


def _splice(maps: Tensor, masks: Tensor, top_share: float) -> None:
    """Give each image of a batch the top of another, in place, so that context cannot decide."""
    map_rows = round(top_share * maps.shape[1])
    mask_rows = map_rows * masks.shape[1] // maps.shape[1]
    maps[:, :map_rows] = maps[:, :map_rows].roll(1, dims=0)
    masks[:, :mask_rows] = masks[:, :mask_rows].roll(1, dims=0)


BASELINE = MaskDecoder
