"""What the tasks share whose answer is a class id for each pixel or voxel."""

from typing import Any

import numpy as np

from foldproof.errors import InputError
from foldproof.masks import IGNORE
from foldproof.tasks.base import Task, as_array
from foldproof.tasks.exam import Exam
from foldproof.text import some_of


class ClassMapTask(Task):
    targets_in = ("masks",)

    def truth(self, exam: Exam, unit: Any) -> np.ndarray:
        return exam.mask(unit.sample_id)

    def accepted(self, exam: Exam, unit: Any, given: Any) -> np.ndarray:
        """Class ids, or a score for each class in front of the other axes."""
        answer, shape = as_array(given), exam.mask(unit.sample_id).shape
        count, name = len(exam.manifest.classes), exam.name_of(unit)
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
        if ids is None or (ids != answer).any() or ((ids >= count) & (ids != IGNORE)).any():
            raise InputError(
                f"{name}: expected class ids from 0 to {count - 1}, found "
                f"{some_of(np.unique(answer)[::-1])}. Number the classes as classes.csv does."
            )
        # With two classes, black and white mean what they look like.
        return ids // IGNORE if count == 2 and 1 not in ids else ids
