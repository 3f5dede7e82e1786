"""The base class of the tasks that predict a class map: a class id for each pixel or voxel."""

from typing import Any

import numpy as np

from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.tasks.base import Task
from foldproof.tasks.predictions.arrays import as_array
from foldproof.tasks.subset import FoldSubset, Unit
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list


class ClassMapTask(Task):
    """A task that predicts 8-bit class ids in the shape of the sample's mask."""

    annotation_names = ("masks",)

    def truth(self, subset: FoldSubset, unit: Unit) -> np.ndarray:
        return subset.mask(unit.sample_id)

    def parse_prediction(self, subset: FoldSubset, unit: Unit, prediction: Any) -> np.ndarray:
        """Return a class map from class ids, or from scores whose first axis is the class."""
        array = as_array(prediction)
        shape = subset.mask(unit.sample_id).shape
        n_classes = len(subset.manifest.classes)
        if array.ndim > len(shape) and len(array) == 1:
            array = array[0]
        if array.shape == (n_classes, *shape) and np.isfinite(array).all():
            return array.argmax(axis=0).astype(np.uint8)
        if array.shape != shape:
            raise InputError(
                f"{subset.name_of(unit)}: expected class ids of shape {shape}, or finite scores of "
                f"shape {(n_classes, *shape)}, found {array.shape} [wrong-size]. Resize or "
                "transpose each prediction to that, and save ids, not colours."
            )
        class_ids = _as_class_ids(array, n_classes)
        if class_ids is None:
            raise InputError(
                f"{subset.name_of(unit)}: expected class ids from 0 to {n_classes - 1}, found "
                f"{format_list(np.unique(array)[::-1])}. Number the classes as classes.csv does."
            )
        if n_classes == 2 and 1 not in class_ids:
            # The mask is black and white, so 255 is the object and not a pixel to ignore.
            return class_ids // IGNORE_ID
        return class_ids


def _as_class_ids(array: np.ndarray, n_classes: int) -> np.ndarray | None:
    """Return `array` as 8 bits, or None if any value is neither a class id nor `IGNORE_ID`."""
    if array.dtype.kind not in "biuf":
        return None
    class_ids = np.nan_to_num(array).astype(np.uint8)
    if (class_ids != array).any() or ((class_ids >= n_classes) & (class_ids != IGNORE_ID)).any():
        return None
    return class_ids
