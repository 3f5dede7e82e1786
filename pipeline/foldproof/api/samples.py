"""The torch Dataset of the samples in one part of a fold."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils.data import Dataset

from foldproof.data.annotations.masks.files import resize_mask
from foldproof.project.benchmark import Benchmark
from foldproof.tasks.subset import FoldSubset


class SampleDataset(Dataset[dict[str, Any]]):
    """The samples of one part of a fold. `Fold.dataset` describes its options and its items.

    `ids` lists the sample ids, in the order of the items.
    """

    def __init__(
        self,
        benchmark: Benchmark,
        subset: FoldSubset,
        transform: Callable[..., Any] | None,
        domain: str | None,
        size: int | None,
    ) -> None:
        # A split may list a sample twice. It is then trained on twice, but predicted once.
        part_ids = subset.ids if subset.part == "train" else subset.units.sample_id
        self.ids = [id_ for id_ in part_ids if domain is None or subset.domains[id_] == domain]
        self._targets = [benchmark.task.item_targets(subset, id_) for id_ in self.ids]
        self._reader = SampleReader(benchmark, subset, self.ids, size)
        self._transform = transform
        self._size = size

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: list[int]) -> list[dict[str, Any]]:
        """Return a whole batch of items. A DataLoader calls this in place of `__getitem__`."""
        if self._size and not self._transform:
            return list(map(self._item, indices, self._reader.image_tensors(indices), strict=True))
        return [self._item(index, self._reader.image(index)) for index in indices]

    def _item(self, index: int, image: Any) -> dict[str, Any]:
        item = _arrays_to_tensors(self._targets[index]) | self._reader.about(index)
        transform = self._transform
        has_boxes = isinstance(item["target"], dict)
        if has_boxes and self._size:
            # `size` is height and width, while a box is x, y, x, y.
            item["target"]["boxes"] *= self._size / item["size"].flip(0).repeat(2)
        if has_boxes and transform:
            # Boxes must move with their image, so the transform gets both.
            image, item["target"] = transform(image, item["target"])
            transform = None
        image, mask = as_tensors(image, self._reader.mask(index), transform)
        if mask is not None:
            item["target"] = mask
        return {"input": image, **item}


class SampleReader:
    """Loads samples and their masks by their index in `ids`, resized to `size` if there is one.

    It holds only paths and hashes, so it can be sent to any DataLoader worker.
    """

    def __init__(
        self, benchmark: Benchmark, subset: FoldSubset, ids: list[str], size: int | None
    ) -> None:
        self._files = benchmark.raw_files(ids)
        self._size = size
        self._modality = subset.manifest.modality
        has_masks = benchmark.task.has_mask_target
        self._mask_files = [subset.mask_file(id_) for id_ in ids] if has_masks else None
        samples = [subset.samples[id_] for id_ in ids]
        self._metadata = [
            {"sample_id": sample.sample_id, "domain": domain, "group": sample.group}
            | self._modality.item_fields(sample)
            for sample, domain in zip(samples, subset.domains[ids], strict=True)
        ]
        if size:
            # [samples, size, size, 3], read from the store on demand.
            self._pixels = self._modality.resized(self._files, size, benchmark.project.store)

    def image(self, index: int) -> Any:
        """Return a sample as a PIL image, or as whatever else its modality loads."""
        if self._size:
            return Image.fromarray(self._pixels[[index]][0])
        return self._modality.load(self._files[index])

    def image_tensors(self, indices: list[int]) -> list[torch.Tensor]:
        """Return [3, size, size] tensors from 0 to 1, straight from the store. Needs a `size`."""
        # One by one: a whole batch of floats is too large for the allocator to reuse.
        return [
            torch.from_numpy(np.divide(pixels, 255, dtype=np.float32, order="C"))
            for pixels in self._pixels[indices].transpose(0, 3, 1, 2)
        ]

    def mask(self, index: int) -> np.ndarray | None:
        """Return a sample's mask of class ids, or None if the task's target is not a mask."""
        if self._mask_files is None:
            return None
        class_ids = self._mask_files[index].read()
        return resize_mask(class_ids, self._size, self._size) if self._size else class_ids

    def about(self, index: int) -> dict[str, Any]:
        """Return an item's id, domain and group, and its modality's fields, such as `size`."""
        return _arrays_to_tensors(self._metadata[index])


def as_tensors(
    image: Any,
    mask: np.ndarray | None,
    transform: Callable[..., Any] | None,
    mean: float | torch.Tensor = 0,
    std: float | torch.Tensor = 1,
) -> tuple[Any, Any]:
    """Apply `transform` to a sample and its mask, and convert what is still a PIL image.

    The image becomes [3, H, W], scaled to 0 to 1 and then normalised by `mean` and `std`. The mask
    becomes [H, W] class ids. Arrays of other modalities become tensors before the transform.
    """
    target: Any
    if isinstance(image, Image.Image):
        target = None if mask is None else Image.fromarray(mask)
    else:
        image = _arrays_to_tensors(image)
        target = None if mask is None else torch.tensor(mask).long()

    if transform and mask is None:
        image = transform(image)
    elif transform:
        image, target = transform(image, target)

    if isinstance(target, Image.Image):
        target = torch.from_numpy(np.array(target)).long()
    if isinstance(image, Image.Image):
        channels = torch.from_numpy(np.atleast_3d(np.array(image))).permute(2, 0, 1)
        image = (channels / 255 - mean) / std
    return image, target


def _arrays_to_tensors(value: Any) -> Any:
    """Return `value` with each NumPy array copied into a tensor, also inside dicts."""
    if isinstance(value, dict):
        return {key: _arrays_to_tensors(inner) for key, inner in value.items()}
    return torch.tensor(value) if isinstance(value, np.ndarray) else value
