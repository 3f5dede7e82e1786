"""What the tasks share whose answer is a class id for each pixel or voxel."""

from typing import Any

import numpy as np

from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.tasks.base import Task, as_array
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list


class ClassMapTask(Task):
    annotation_names = ("masks",)

    def truth(self, subset: FoldSubset, unit: Any) -> np.ndarray:
        return subset.mask(unit.sample_id)

    def parse_prediction(self, subset: FoldSubset, unit: Any, given: Any) -> np.ndarray:
        """Class ids, or a score for each class in front of the other axes."""
        answer, shape = as_array(given), subset.mask(unit.sample_id).shape
        count, name = len(subset.manifest.classes), subset.name_of(unit)
        answer = answer[0] if answer.ndim > len(shape) and len(answer) == 1 else answer
        if answer.shape == (count, *shape) and np.isfinite(answer).all():
            return answer.argmax(axis=0).astype(np.uint8)
        if answer.shape != shape:
            raise InputError(
                f"{name}: expected class ids of shape {shape}, or finite scores of shape "
                f"{(count, *shape)}, found {answer.shape} [wrong-size]. Resize or transpose each "
                "prediction to that, and save ids, not colours."
            )
        ids = np.nan_to_num(answer).astype(np.uint8) if answer.dtype.kind in "biuf" else None
        if ids is None or (ids != answer).any() or ((ids >= count) & (ids != IGNORE_ID)).any():
            raise InputError(
                f"{name}: expected class ids from 0 to {count - 1}, found "
                f"{format_list(np.unique(answer)[::-1])}. Number the classes as classes.csv does."
            )
        # With two classes, black and white mean what they look like.
        return ids // IGNORE_ID if count == 2 and 1 not in ids else ids
