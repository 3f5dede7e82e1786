"""The base class of the tasks whose prediction is one binary mask."""

from abc import abstractmethod
from typing import Any, Literal

import cv2
import numpy as np
import pandas as pd

from foldproof.data.annotations.masks.binary import WHITE, binarise
from foldproof.data.annotations.masks.raw_mask import RawMask
from foldproof.data.annotations.overlays import Outlines
from foldproof.metrics.overlap import count_pixels
from foldproof.tasks.base import RunNetwork, ScoreRow, Task
from foldproof.tasks.predictions.arrays import as_array
from foldproof.tasks.predictions.mask_images import BinaryMaskFiles
from foldproof.tasks.subset import FoldSubset, Unit
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Settings, Share
from foldproof.utils.text import format_list

# The thresholds that tuning tries, 0.05 to 0.95. The nearest to 0.5 comes first, to win a tie.
_THRESHOLDS = sorted((step / 20 for step in range(1, 20)), key=lambda value: abs(value - 0.5))


class ThresholdScoring(Settings):
    """How probabilities become a binary mask."""

    threshold: Share | Literal["tuned"] = 0.5
    """A pixel is foreground if its probability is above this. With `tuned`, a baseline takes the
    best of 0.05 to 0.95 on each fold's validation samples or episodes and the result records it,
    while your own masks must already be binary."""


class BinaryMaskTask(Task):
    """A task that predicts a boolean [H, W] mask, and scores it by counting pixels."""

    annotation_names = ("masks",)
    modality = "image"
    prediction_format = BinaryMaskFiles

    @abstractmethod
    def truth_mask(self, subset: FoldSubset, unit: Unit) -> np.ndarray:
        """Return the ground truth at the size that it is scored at, as 0, 1 and `IGNORE_ID`."""

    def truth(self, subset: FoldSubset, unit: Unit) -> np.ndarray:
        return self.truth_mask(subset, unit) == 1

    def parse_prediction(self, subset: FoldSubset, unit: Unit, prediction: Any) -> np.ndarray:
        """Return a boolean mask from booleans, 0 and 1, 0 and 255, or probabilities."""
        mask = as_array(prediction)
        shape = self.truth_mask(subset, unit).shape
        if mask.ndim == 3 and len(mask) == 1:
            mask = mask[0]
        if mask.shape != shape:
            raise InputError(
                f"{subset.name_of(unit)}: expected a mask of height {shape[0]} and width "
                f"{shape[1]}, found the shape {mask.shape} [wrong-size]. Resize each prediction to "
                "that."
            )
        if mask.dtype == bool:
            return mask

        accepts_probabilities = self.scoring.threshold != "tuned"
        if mask.dtype.kind in "iuf":
            highest = mask.max()
            if highest in (0, 1, 255) and ((mask == 0) | (mask == highest)).all():
                return mask > 0
            if mask.dtype == np.uint8:
                # Soft edges are read as they are in the dataset's own masks.
                foreground, labels = binarise(RawMask(mask))
                if labels == [WHITE] and highest > 1:
                    return foreground
            if accepts_probabilities and mask.min() >= 0 and highest <= 1:
                return mask > self.scoring.threshold
        or_probabilities = ", or probabilities" if accepts_probabilities else ""
        raise InputError(
            f"{subset.name_of(unit)}: expected 0 and 1, 0 and 255, booleans{or_probabilities}; "
            f"found {mask.dtype} values {format_list(np.unique(mask))}. Threshold the prediction "
            "first."
        )

    def score_unit(self, subset: FoldSubset, unit: Unit, prediction: np.ndarray) -> ScoreRow:
        truth = self.truth_mask(subset, unit)
        return count_pixels(truth, prediction) | self.extra_columns(unit, truth, prediction)

    def extra_columns(self, unit: Unit, truth: np.ndarray, prediction: np.ndarray) -> ScoreRow:
        """Return what a unit's row holds beside its pixel counts."""
        return {"overlay": Outlines.of(truth == 1, prediction)}

    def tune_on_validation(self, run_network: RunNetwork, val: FoldSubset) -> dict[str, Any]:
        """Return the `threshold`: the fixed one, or the one with the best validation score."""
        if self.scoring.threshold != "tuned":
            return {"threshold": self.scoring.threshold}
        if not val.ids:
            raise InputError(
                "scoring.threshold: expected a validation part to tune on, found none."
            )
        rows = []
        for unit, output in run_network():
            truth = self.truth_mask(val, unit)
            probabilities = _resize_like(output, truth)
            for threshold in _THRESHOLDS:
                counts = count_pixels(truth, probabilities > threshold)
                rows.append({**unit._asdict(), "threshold": threshold, **counts})
        scores = {
            threshold: self.score(threshold_rows)
            for threshold, threshold_rows in pd.DataFrame(rows).groupby("threshold")
        }
        return {"threshold": max(_THRESHOLDS, key=scores.__getitem__)}

    def prediction_from_output(
        self, subset: FoldSubset, unit: Unit, output: np.ndarray, fitted: dict[str, Any]
    ) -> np.ndarray:
        return _resize_like(output, self.truth_mask(subset, unit)) > fitted["threshold"]


def baseline_threshold(rows: pd.DataFrame) -> dict[str, float]:
    """Return the baseline's `threshold`, averaged over seeds. A user's predictions have none."""
    return {"threshold": rows.threshold.mean()} if "threshold" in rows else {}


def _resize_like(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return cv2.resize(probabilities, truth.shape[::-1], interpolation=cv2.INTER_LINEAR)
