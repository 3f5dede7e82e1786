"""Episodes as a torch Dataset: the frozen ones, or seeded ones for training."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils.data import Dataset

from foldproof.api.augment import augmented, nonempty_resized
from foldproof.api.samples import Reader, as_tensors
from foldproof.baselines.backbones.files import IMAGENET
from foldproof.data.annotations.masks.files import one_class
from foldproof.data.episodes import Episode
from foldproof.project.benchmark import Benchmark
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError

_DEFAULT_SIZE = 224
_MEAN, _STD = (torch.tensor(values).view(3, 1, 1) for values in IMAGENET.values())


class _Episodes(Dataset[dict[str, Any]]):
    def __init__(
        self,
        benchmark: Benchmark,
        subset: FoldSubset,
        transform: Callable[..., Any] | None,
        size: int,
    ) -> None:
        self._reader = Reader(benchmark, subset, subset.ids, None)
        self._transform, self._size = transform, size
        classes = subset.plan.classes[subset.part]
        self._class_ids = [subset.manifest.class_ids[name] for name in classes]
        self._shows = benchmark.task.targets(subset, 1) if not benchmark.task.needs_masks else None
        self._labels = subset.labels if benchmark.task.needs_masks else np.empty(0)

    def _item(self, episode: Episode, reshape: Callable[..., Any]) -> dict[str, Any]:
        image, mask = self._pair(episode.query, episode.classes[0], reshape)
        supports = [
            [self._pair(at, number, reshape) for at in each]
            for number, each in zip(episode.classes, episode.supports, strict=True)
        ]
        images = torch.stack([torch.stack([pair[0] for pair in each]) for each in supports])
        class_ids = torch.tensor([self._class_ids[number] for number in episode.classes])
        item = {"input": image, **self._reader.about(episode.query)}
        if self._shows is not None:
            target = int(self._shows[episode.query, episode.classes].argmax())
            return item | {"target": target, "support_input": images, "class_ids": class_ids}
        masks = torch.stack([pair[1] for pair in supports[0]])[:, None]
        return item | {
            "target": mask[None],
            "support_input": images[0],
            "support_target": masks,
            "class_id": int(class_ids[0]),
        }

    def _pair(self, at: int, number: int, reshape: Callable[..., Any]) -> tuple[Any, Any]:
        if (mask := self._reader.mask(at)) is not None:
            mask = one_class(self._labels, number)[mask]
        image, mask = reshape(self._reader.image(at), mask)
        image, mask = as_tensors(image, mask, self._transform, _MEAN, _STD)
        return torch.as_tensor(image), None if mask is None else torch.as_tensor(mask)

    def _resized(self, image: Image.Image, mask: np.ndarray | None) -> tuple[Any, Any]:
        image = image.resize((self._size, self._size), Image.Resampling.BICUBIC)
        return image, None if mask is None else nonempty_resized(mask, self._size)


class FrozenEpisodes(_Episodes):
    """Nothing here is random."""

    def __init__(self, *common: Any, shots: int, domain: str | None) -> None:
        super().__init__(*common)
        subset: FoldSubset = common[1]
        if shots not in (frozen := subset.plan.shots[subset.part]):
            raise InputError(
                f"Expected shots among {frozen}, which the {subset.part} part has, found {shots}."
            )
        units = subset.units[subset.units.shots == shots]
        units = units if domain is None else units[units.domain == domain]
        self.ids, self._episodes = units.index.tolist(), units.episode.tolist()

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, at: int) -> dict[str, Any]:
        return self._item(self._episodes[at], self._resized) | {"episode_id": self.ids[at]}


class TrainingEpisodes(_Episodes):
    """An item depends on the seed and its index alone, whatever the workers or their order."""

    def __init__(
        self,
        *common: Any,
        shots: int,
        length: int = 10_000,
        seed: int = 0,
        augment: bool = True,
        rotate: float = 0,
    ) -> None:
        super().__init__(*common)
        subset: FoldSubset = common[1]
        self._candidates, self._ways, self._shots = subset.candidates, subset.plan.ways, shots
        self._able = self._candidates.require_able(shots, self._ways)
        self._length, self._seed, self._augment, self._rotate = length, seed, augment, rotate

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, at: int) -> dict[str, Any]:
        at = range(self._length)[at]
        random = np.random.RandomState([self._seed, at])
        asked = self._able[random.randint(len(self._able))]
        episode = self._candidates.draw(random, asked, self._shots, self._ways, self._able)

        def reshape(image: Image.Image, mask: np.ndarray | None) -> tuple[Any, Any]:
            return augmented(image, mask, self._size, self._rotate, random)

        item = self._item(episode, reshape if self._augment else self._resized)
        return item | {"episode_id": f"train-seed{self._seed}-{at}"}


def episode_dataset(
    benchmark: Benchmark,
    subset: FoldSubset,
    transform: Callable[..., Any] | None,
    domain: str | None,
    size: int | None,
    **options: Any,
) -> Dataset[dict[str, Any]]:
    common = (benchmark, subset, transform, size or _DEFAULT_SIZE)
    options.setdefault("shots", subset.plan.shots["val"][0])
    if subset.part != "train":
        return FrozenEpisodes(*common, domain=domain, **options)
    if domain is not None:
        raise InputError("Expected no `domain` for training episodes, which draw on all domains.")
    return TrainingEpisodes(*common, **options)
