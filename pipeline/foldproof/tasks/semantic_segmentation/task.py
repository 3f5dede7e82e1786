"""`semantic-segmentation`: one of many classes for each pixel."""

from typing import Any

import cv2
import numpy as np
import pandas as pd

from foldproof.baselines.settings import ClassDecoderSettings
from foldproof.data.annotations.overlays import ClassMaps
from foldproof.metrics.class_maps import class_counts, class_iou, confusion, mean_class_iou
from foldproof.metrics.summary import DIGITS, standard_error_over_seeds
from foldproof.tasks.base import ROW_KEYS, Statistic, TaskResult
from foldproof.tasks.segmentation.binary_masks import best_to_worst
from foldproof.tasks.semantic_segmentation.class_maps import ClassMapTask
from foldproof.tasks.semantic_segmentation.predictions import ClassMapFiles
from foldproof.tasks.subset import FoldSubset

_KINDS = ("intersection:", "union:")


class SemanticSegmentation(ClassMapTask):
    metric = "miou"
    models = (ClassDecoderSettings,)
    modality = "image"
    prediction_format = ClassMapFiles

    def training_targets(self, subset: FoldSubset, side: int) -> np.ndarray:
        return subset.masks_at(side)

    def answer(
        self, subset: FoldSubset, unit: Any, output: np.ndarray, known: dict[str, Any]
    ) -> Any:
        """One class at a time, since all at the full size would be hundreds of megabytes."""
        shape = subset.mask(unit.sample_id).shape
        best, ids = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.uint8)
        for number in np.unique(output.argsort(axis=0)[-2:]):
            chances = cv2.resize(output[number], shape[::-1], interpolation=cv2.INTER_LINEAR)
            ids[chances > best] = number
            np.maximum(best, chances, out=best)
        return ids

    def row(self, subset: FoldSubset, unit: Any, answer: np.ndarray) -> dict[str, Any]:
        truth, classes = subset.mask(unit.sample_id), self.classes(subset)
        matrix = confusion(truth, answer, len(classes))
        names = [kind + name for kind in _KINDS for name in classes]
        return {
            **dict(zip(names, class_counts(matrix).ravel().tolist(), strict=True)),
            "confused": (np.flatnonzero(matrix), matrix[matrix > 0]),
            "outlines": ClassMaps.of(truth, answer, classes),
        }

    def statistic(self, rows: pd.DataFrame) -> Statistic:
        cells = rows.groupby(list(rows.columns.intersection(["seed", "domain"]))).ngroup()
        counts = _counts(rows)
        return lambda weights: mean_class_iou(counts, cells.to_numpy(), weights)

    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        domains = dict(list(rows.groupby("domain")))
        classes = pd.DataFrame({name: _class_iou(each) for name, each in domains.items()})
        metrics = {
            "headline": self.headline(rows),
            "pooled": self._figures(rows),
            "folds": {n: self._figures(each) for n, each in rows.groupby("fold", sort=False)},
            "domains": {n: self._figures(each) | self.limits(each) for n, each in domains.items()},
            "classes": {
                name: {"iou": iou}
                | {f"iou_{d}": v for d, v in classes.loc[name].dropna().items() if len(domains) > 1}
                for name, iou in _class_iou(rows).dropna().items()
            },
        }
        table = classes.rename_axis(index="class", columns="domain").unstack().dropna()
        counts = _counts(rows)
        each = pd.Series(
            [mean_class_iou(c[None], np.zeros(1), np.ones(1)) for c in counts], rows.index
        )
        return TaskResult(
            metrics,
            rows[[*ROW_KEYS, *rows.columns[rows.columns.str.startswith(_KINDS)]]],
            {"classes": table.round(DIGITS).reset_index(name="iou")},
            {"confusion": _in_percent(_confusion(rows), list(classes.index))},
            best_to_worst(
                rows, each, each.map("picture, truth, prediction: mIoU {:.2f}".format), 5
            ),
        )

    def _figures(self, rows: pd.DataFrame) -> dict[str, Any]:
        """With all their pixels together, as papers on one dataset have it."""
        runs = [self.score(run.assign(domain="")) for _, run in rows.groupby("seed")]
        matrix = _confusion(rows)
        return {
            "miou": np.mean(runs),
            "pixel_accuracy": matrix.trace() / max(1, matrix.sum()),
            "samples": rows.sample_id.nunique(),
            **standard_error_over_seeds(runs),
        }


def _names(rows: pd.DataFrame) -> list[str]:
    return [name.removeprefix(_KINDS[0]) for name in rows if name.startswith(_KINDS[0])]


def _counts(rows: pd.DataFrame) -> np.ndarray:
    columns = [kind + name for kind in _KINDS for name in _names(rows)]
    return rows[columns].to_numpy(float).reshape(len(rows), 2, -1)


def _class_iou(rows: pd.DataFrame) -> pd.Series:
    runs = [class_iou(_counts(run).sum(axis=0)) for _, run in rows.groupby("seed")]
    return pd.DataFrame(runs, columns=_names(rows)).mean()


def _confusion(rows: pd.DataFrame) -> np.ndarray:
    count = len(_names(rows))
    cells, pixels = map(np.concatenate, zip(*rows.confused, strict=True))
    return np.bincount(cells, pixels, count * (count + 1)).reshape(count, -1)


def _in_percent(matrix: np.ndarray, names: list[str]) -> pd.DataFrame:
    """DVC's template counts rows, so each class gets a hundred."""
    shares = (100 * matrix / matrix.sum(axis=1, keepdims=True).clip(1)).round().astype(int)
    pairs = pd.MultiIndex.from_product([names, [*names, "nothing"]], names=["actual", "predicted"])
    return pairs.repeat(shares.ravel()).to_frame(index=False)
