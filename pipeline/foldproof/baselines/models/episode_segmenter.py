"""The base of the baselines for few-shot segmentation, and how they read an episode's masks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from foldproof.baselines.backbones.features import FeatureMaps
from foldproof.baselines.base import Validation
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.models.segmenter import Segmenter, compare_masks
from foldproof.data.annotations.masks.files import select_class
from foldproof.data.episodes import Episode
from foldproof.metrics.few_shot import mean_iou


def read_feature_map(part: CachedPart, sample: int, device: torch.device) -> Tensor:
    """Return a sample's feature map [h, w, C], as float32."""
    return torch.from_numpy(part.inputs[[sample], 0][0]).to(device).float()


def query_mask(part: CachedPart, episode: Episode) -> np.ndarray:
    """Return the true mask of an episode's query: 0, 1 and `IGNORE_ID`."""
    return select_class(part.targets[episode.query], episode.classes[0])


def patch_coverage(
    part: CachedPart, sample: int, class_index: int, side: int, device: torch.device
) -> Tensor:
    """Return [2, side * side]: the share of each patch that is the class, and that is background.

    `side` is the number of patches along each side of the sample's feature map.
    """
    mask = select_class(part.targets[sample], class_index)
    planes = torch.from_numpy(np.stack([mask == 1, mask == 0])).to(device, torch.float32)
    return functional.interpolate(planes[None], side, mode="area")[0].flatten(1)


class EpisodeSegmenter(Segmenter):
    """A baseline that segments each episode's query, from a frozen backbone's last layer."""

    def inputs(self, store: Path) -> FeatureMaps:
        return FeatureMaps(store, self.backbone, self.settings.size, depths=[1.0], views=1)

    def validate(self, outputs: Iterator[np.ndarray], part: CachedPart) -> Validation:
        """Return the mIoU over classes, and the mean loss."""
        masks = (query_mask(part, episode) for episode in part.episodes)
        classes = [episode.classes[0] for episode in part.episodes]
        rows = compare_masks(outputs, masks).assign(fold=0, class_name=classes)
        equal_weights = np.ones(len(rows))
        return Validation(
            score=mean_iou(rows)(equal_weights), loss=float(rows.loss.mean(skipna=False))
        )
