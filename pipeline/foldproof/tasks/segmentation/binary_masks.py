"""What the tasks share whose answer is one binary mask."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, Literal

import cv2
import numpy as np
import pandas as pd

from foldproof.data.annotations.masks.binary import WHITE, binarised
from foldproof.data.annotations.masks.raw_mask import RawMask
from foldproof.data.annotations.overlays import Outlines
from foldproof.metrics.overlap import count_pixels, overlap
from foldproof.tasks.base import ReportCase, Task, as_array
from foldproof.tasks.segmentation.predictions import MaskFiles
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Settings, Share
from foldproof.utils.text import format_list

# Nearest to 0.5 first, which settles ties.
_THRESHOLDS = sorted((n / 20 for n in range(1, 20)), key=lambda value: abs(value - 0.5))


class ThresholdScoring(Settings):
    threshold: Share | Literal["tuned"] = 0.5


class BinaryMaskTask(Task):
    annotation_names = ("masks",)
    modality = "image"
    prediction_format = MaskFiles

    @abstractmethod
    def marked(self, subset: FoldSubset, unit: Any) -> np.ndarray:
        """The truth at the size that it is scored at: 0, 1 and `IGNORE_ID`."""

    def truth(self, subset: FoldSubset, unit: Any) -> np.ndarray:
        return self.marked(subset, unit) == 1

    def tuned(self, outputs: Callable[[], Iterable[Any]], val: FoldSubset) -> dict[str, Any]:
        if self.scoring.threshold != "tuned":
            return {"threshold": self.scoring.threshold}
        if not val.ids:
            raise InputError(
                "scoring.threshold: expected a validation part to tune on, found none."
            )
        rows = []
        for unit, output in outputs():
            truth = self.marked(val, unit)
            chances = _resized(output, truth)
            rows += [
                {**unit._asdict(), "threshold": value, **count_pixels(truth, chances > value)}
                for value in _THRESHOLDS
            ]
        scores = {
            value: self.score(each) for value, each in pd.DataFrame(rows).groupby("threshold")
        }
        return {"threshold": max(_THRESHOLDS, key=scores.__getitem__)}

    def answer(
        self, subset: FoldSubset, unit: Any, output: np.ndarray, known: dict[str, Any]
    ) -> Any:
        return _resized(output, self.marked(subset, unit)) > known["threshold"]

    def row(self, subset: FoldSubset, unit: Any, answer: Any) -> dict[str, Any]:
        truth = self.marked(subset, unit)
        return count_pixels(truth, answer) | self.details(unit, truth, answer)

    def details(self, unit: Any, truth: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
        return {"outlines": Outlines.of(truth == 1, predicted)}

    def parse_prediction(self, subset: FoldSubset, unit: Any, given: Any) -> np.ndarray:
        answer, shape = as_array(given), self.marked(subset, unit).shape
        name = subset.name_of(unit)
        answer = answer[0] if answer.ndim == 3 and len(answer) == 1 else answer
        if answer.shape != shape:
            raise InputError(
                f"{name}: expected a mask of height {shape[0]} and width {shape[1]}, found the "
                f"shape {answer.shape} [wrong-size]. Resize each prediction to that."
            )
        if answer.dtype == bool:
            return answer
        if answer.dtype.kind in "iuf":
            top = answer.max()
            if top in (0, 1, 255) and ((answer == 0) | (answer == top)).all():
                return answer > 0
            if answer.dtype == np.uint8:
                # Soft edges are read as they are in the dataset's own masks.
                foreground, labels = binarised(RawMask(answer))
                if labels == [WHITE] and top > 1:
                    return foreground
            if answer.min() >= 0 and top <= 1 and self.scoring.threshold != "tuned":
                return answer > self.scoring.threshold
        chances = "" if self.scoring.threshold == "tuned" else ", or probabilities"
        raise InputError(
            f"{name}: expected 0 and 1, 0 and 255, booleans{chances}; found {answer.dtype} values "
            f"{format_list(np.unique(answer))}. Threshold the prediction first."
        )


def thresholds(rows: pd.DataFrame) -> dict[str, float]:
    """What the baseline's masks were cut at; with several training seeds, the mean."""
    return {"threshold": rows.threshold.mean()} if "threshold" in rows else {}


def found_or_missed(rows: pd.DataFrame, names: pd.Series | str) -> dict[str, pd.DataFrame]:
    """A confusion matrix of whole objects: one is found at an IoU of a half or more."""
    iou = overlap(rows.tp, rows.fp, rows.fn)["iou"]
    actual = pd.Series(names, rows.index).where(rows.tp + rows.fn > 0, "nothing")
    wrong = np.where(rows.tp + rows.fp > 0, "another shape", "nothing")
    return {"found": pd.DataFrame({"actual": actual, "predicted": actual.where(iou >= 0.5, wrong)})}


def best_to_worst(
    rows: pd.DataFrame, scores: pd.Series, captions: pd.Series, most: int = 8
) -> dict[str, Any]:
    ranked = rows.loc[scores.sort_values(ascending=False, kind="stable").index]
    ranked = ranked.dropna(subset="outlines").drop_duplicates("sample_id")
    count = max(1, min(most, len(ranked) // 3))
    middle = (len(ranked) - count) // 2
    chosen = {"best": ranked[:count], "median": ranked[middle:][:count], "worst": ranked[-count:]}
    return {
        f"The {name} cases": [
            ReportCase(row.sample_id, captions[row.Index], row.outlines)
            for row in each.itertuples()
        ]
        for name, each in chosen.items()
    }


def _resized(chances: np.ndarray, like: np.ndarray) -> np.ndarray:
    return cv2.resize(chances, like.shape[::-1], interpolation=cv2.INTER_LINEAR)
