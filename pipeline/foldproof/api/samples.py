"""A part's samples, as a torch Dataset."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils.data import Dataset

from foldproof.data.annotations.masks.files import resized_mask
from foldproof.project.benchmark import Benchmark
from foldproof.tasks.subset import FoldSubset


class Reader:
    """Images and masks by position. It holds only paths and hashes, so any worker can take it."""

    def __init__(
        self, benchmark: Benchmark, subset: FoldSubset, ids: list[str], size: int | None
    ) -> None:
        samples = [subset.samples[id_] for id_ in ids]
        self._files, self._size = benchmark.raw_files(ids), size
        self._modality = subset.manifest.modality
        has_masks = benchmark.task.has_mask_target
        self._masks = [subset.mask_file(id_) for id_ in ids] if has_masks else None
        self._about = [
            {"sample_id": each.sample_id, "domain": domain, "group": each.group}
            | self._modality.item_fields(each)
            for each, domain in zip(samples, subset.domains[ids], strict=True)
        ]
        if size:
            self._pixels = self._modality.resized(self._files, size, benchmark.project.store)

    def image(self, at: int) -> Any:
        """Or whatever else the dataset is made of."""
        if self._size:
            return Image.fromarray(self._pixels[[at]][0])
        return self._modality.load(self._files[at])

    def planes(self, positions: list[int]) -> list[torch.Tensor] | None:
        """Each [3, size, size] from 0 to 1, straight from the store. None without a `size`."""
        if not self._size:
            return None
        # One by one: a whole batch of floats is too large for the allocator to reuse.
        return [
            torch.from_numpy(np.divide(each, 255, dtype=np.float32, order="C"))
            for each in self._pixels[positions].transpose(0, 3, 1, 2)
        ]

    def mask(self, at: int) -> np.ndarray | None:
        if self._masks is None:
            return None
        ids = self._masks[at].read()
        return resized_mask(ids, self._size, self._size) if self._size else ids

    def about(self, at: int) -> dict[str, Any]:
        return _tensors_in(self._about[at])


def _tensors_in(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _tensors_in(each) for key, each in value.items()}
    return torch.tensor(value) if isinstance(value, np.ndarray) else value


def as_tensors(
    image: Any,
    mask: np.ndarray | None,
    transform: Callable[..., Any] | None,
    mean: Any = 0,
    std: Any = 1,
) -> tuple[Any, Any]:
    """Transformed; what is then still a PIL image becomes [3, H, W] in 0 to 1, or [H, W] of ids."""
    target: Any = None
    if not isinstance(image, Image.Image):
        image, target = _tensors_in(image), None if mask is None else torch.tensor(mask).long()
    elif mask is not None:
        target = Image.fromarray(mask)
    if transform:
        image, target = (transform(image), None) if mask is None else transform(image, target)
    if isinstance(target, Image.Image):
        target = torch.from_numpy(np.array(target)).long()
    if isinstance(image, Image.Image):
        planes = torch.from_numpy(np.atleast_3d(np.array(image))).permute(2, 0, 1)
        return (planes / 255 - mean) / std, target
    return image, target


class SampleDataset(Dataset[dict[str, Any]]):
    def __init__(
        self,
        benchmark: Benchmark,
        subset: FoldSubset,
        transform: Callable[..., Any] | None,
        domain: str | None,
        size: int | None,
    ) -> None:
        listed = subset.ids if subset.part == "train" else subset.units.sample_id
        self.ids = [id_ for id_ in listed if domain in (None, subset.domains[id_])]
        self._truths, self._size = (
            [benchmark.task.item_targets(subset, id_) for id_ in self.ids],
            size,
        )
        self._reader, self._transform = Reader(benchmark, subset, self.ids, size), transform

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, at: int) -> dict[str, Any]:
        return self.__getitems__([at])[0]

    def __getitems__(self, positions: list[int]) -> list[dict[str, Any]]:
        """A DataLoader asks for a whole batch."""
        planes = None if self._transform else self._reader.planes(positions)
        images = map(self._reader.image, positions) if planes is None else planes
        return list(map(self._item, positions, images, strict=True))

    def _item(self, at: int, image: Any) -> dict[str, Any]:
        item = _tensors_in(self._truths[at]) | self._reader.about(at)
        transform = self._transform
        if isinstance(target := item["target"], dict):
            target["boxes"] *= self._size / item["size"].flip(0).repeat(2) if self._size else 1
            # Boxes must move with their image, so the transform gets both.
            image, item["target"] = transform(image, target) if transform else (image, target)
            transform = None
        image, mask = as_tensors(image, self._reader.mask(at), transform)
        return {"input": image, **item, **({} if mask is None else {"target": mask})}
