"""Few-shot episodes as torch Datasets: the frozen ones, or random ones for training.

An episode is a query image, and for each of its classes some labelled images, the supports.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import Dataset

from foldproof.api.samples import SampleReader, as_tensors
from foldproof.baselines.augment import augment_episode_image
from foldproof.baselines.backbones.files import IMAGENET_MEAN, IMAGENET_STD
from foldproof.data.annotations.masks.files import resize_mask, select_class
from foldproof.data.episodes import Episode
from foldproof.project.benchmark import Benchmark
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError

_DEFAULT_SIZE = 224
_MEAN = torch.tensor(IMAGENET_MEAN).view(3, 1, 1)
_STD = torch.tensor(IMAGENET_STD).view(3, 1, 1)

type ImageAndMask = tuple[Image.Image, np.ndarray | None]
# Brings an image, and its mask if it has one, to the dataset's size.
type Resize = Callable[[Image.Image, np.ndarray | None], ImageAndMask]


class _EpisodeDataset(Dataset[dict[str, Any]]):
    """Loads an episode's images and masks, and stacks them into one item."""

    def __init__(
        self,
        benchmark: Benchmark,
        subset: FoldSubset,
        transform: Callable[..., Any] | None,
        size: int,
    ) -> None:
        self._reader = SampleReader(benchmark, subset, subset.ids, None)
        self._transform = transform
        self._size = size
        class_names = subset.episode_plan.classes[subset.part]
        self._class_ids = [subset.manifest.class_ids[name] for name in class_names]
        has_masks = benchmark.task.has_mask_target
        # For segmentation: turns a mask's class ids into 1, 2, ... for the part's classes.
        self._label_of_class_id = subset.label_lookup if has_masks else np.empty(0)
        # For classification: [samples, classes], whether each sample shows each class.
        self._shows_class = None if has_masks else benchmark.task.training_targets(subset, 1)

    def _load_episode(self, episode: Episode, resize: Resize) -> dict[str, Any]:
        query_image, query_mask = self._load_sample(episode.query, episode.classes[0], resize)
        supports_by_class = [
            [self._load_sample(sample, class_index, resize) for sample in samples]
            for class_index, samples in zip(episode.classes, episode.supports, strict=True)
        ]
        # [ways, shots, 3, H, W]
        support_images = torch.stack(
            [torch.stack([image for image, _ in supports]) for supports in supports_by_class]
        )
        class_ids = torch.tensor([self._class_ids[index] for index in episode.classes])
        item = {"input": query_image, **self._reader.about(episode.query)}
        if self._shows_class is not None:
            return item | {
                "target": int(self._shows_class[episode.query, episode.classes].argmax()),
                "support_input": support_images,
                "class_ids": class_ids,
            }
        # A segmentation episode has a single class.
        support_masks = torch.stack([mask for _, mask in supports_by_class[0]])
        return item | {
            "target": query_mask[None],
            "support_input": support_images[0],
            "support_target": support_masks[:, None],
            "class_id": int(class_ids[0]),
        }

    def _load_sample(self, sample: int, class_index: int, resize: Resize) -> tuple[Tensor, Any]:
        """Return a sample's normalised image, and its mask of one class or None, as tensors."""
        mask = self._reader.mask(sample)
        if mask is not None:
            mask = select_class(self._label_of_class_id, class_index)[mask]
        image, mask = resize(self._reader.image(sample), mask)
        image, mask = as_tensors(image, mask, self._transform, _MEAN, _STD)
        return torch.as_tensor(image), None if mask is None else torch.as_tensor(mask)

    def _resize(self, image: Image.Image, mask: np.ndarray | None) -> ImageAndMask:
        image = image.resize((self._size, self._size), Image.Resampling.BICUBIC)
        return image, None if mask is None else _resize_mask_keeping_object(mask, self._size)


class FrozenEpisodes(_EpisodeDataset):
    """The split's validation or test episodes for one number of shots. Nothing here is random."""

    def __init__(
        self,
        benchmark: Benchmark,
        subset: FoldSubset,
        transform: Callable[..., Any] | None,
        size: int,
        *,
        shots: int,
        domain: str | None,
    ) -> None:
        super().__init__(benchmark, subset, transform, size)
        frozen_shots = subset.episode_plan.shots[subset.part]
        if shots not in frozen_shots:
            raise InputError(
                f"Expected shots among {frozen_shots}, which the {subset.part} part has, "
                f"found {shots}."
            )
        rows = subset.units[subset.units.shots == shots]
        if domain is not None:
            rows = rows[rows.domain == domain]
        self.ids = rows.index.tolist()
        self._episodes = rows.episode.tolist()

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> dict[str, Any]:
        item = self._load_episode(self._episodes[index], self._resize)
        return item | {"episode_id": self.ids[index]}


class TrainingEpisodes(_EpisodeDataset):
    """Random episodes of the base classes.

    An item depends on the seed and its index alone, whatever the workers or their order.
    """

    def __init__(
        self,
        benchmark: Benchmark,
        subset: FoldSubset,
        transform: Callable[..., Any] | None,
        size: int,
        *,
        shots: int,
        length: int = 10_000,
        seed: int = 0,
        augment: bool = True,
        rotate: float = 0,
    ) -> None:
        super().__init__(benchmark, subset, transform, size)
        self._candidates = subset.candidates
        self._ways = subset.episode_plan.ways
        self._shots = shots
        # The classes that have enough images to fill an episode.
        self._usable_classes = self._candidates.require_usable_classes(shots, self._ways)
        self._length = length
        self._seed = seed
        self._augment = augment
        self._max_degrees = rotate

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> dict[str, Any]:
        # This resolves a negative index, and raises the IndexError that ends a `for` loop.
        index = range(self._length)[index]
        rng = np.random.RandomState([self._seed, index])
        query_class = self._usable_classes[rng.randint(len(self._usable_classes))]
        episode = self._candidates.draw(
            rng, query_class, self._shots, self._ways, self._usable_classes
        )

        resize: Resize = self._resize
        if self._augment:
            resize = partial(
                augment_episode_image, size=self._size, max_degrees=self._max_degrees, rng=rng
            )
        item = self._load_episode(episode, resize)
        return item | {"episode_id": f"train-seed{self._seed}-{index}"}


def episode_dataset(
    benchmark: Benchmark,
    subset: FoldSubset,
    transform: Callable[..., Any] | None,
    domain: str | None,
    size: int | None,
    **options: Any,
) -> Dataset[dict[str, Any]]:
    """Return random episodes for the training part, and the frozen ones for any other."""
    size = size or _DEFAULT_SIZE
    options.setdefault("shots", subset.episode_plan.shots["val"][0])
    if subset.part != "train":
        return FrozenEpisodes(benchmark, subset, transform, size, domain=domain, **options)
    if domain is not None:
        raise InputError("Expected no `domain` for training episodes, which draw on all domains.")
    return TrainingEpisodes(benchmark, subset, transform, size, **options)


def _resize_mask_keeping_object(mask: np.ndarray, side: int) -> np.ndarray:
    """Resize to a square by nearest neighbours. An object that falls between them keeps a pixel."""
    resized = resize_mask(mask, side, side)
    if not (resized == 1).any():
        object_pixels = np.argwhere(mask == 1)
        if len(object_pixels):
            row, column = object_pixels[len(object_pixels) // 2] * side // mask.shape
            resized[row, column] = 1
    return resized
