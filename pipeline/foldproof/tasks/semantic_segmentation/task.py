"""The `semantic-segmentation` task: predict one of many classes for each pixel."""

from typing import Any

import cv2
import numpy as np
import pandas as pd

from foldproof.baselines.settings import ClassDecoderSettings
from foldproof.data.annotations.overlays import ClassMaps
from foldproof.metrics.class_maps import class_counts, class_iou, confusion, mean_class_iou
from foldproof.metrics.summary import DIGITS, standard_error_over_seeds
from foldproof.tasks.base import ROW_KEYS, ScoreRow, Statistic, TaskResult
from foldproof.tasks.class_maps import ClassMapTask
from foldproof.tasks.predictions.mask_images import ClassMapFiles
from foldproof.tasks.reporting import best_median_worst_cases
from foldproof.tasks.subset import FoldSubset, Unit

# A row has two pixel counts for each class, in columns named by these and the class.
_INTERSECTION_PREFIX = "intersection:"
_UNION_PREFIX = "union:"


class SemanticSegmentation(ClassMapTask):
    """Predict one of many classes for each pixel of an image.

    A prediction is [H, W] class ids or [classes, H, W] scores, at the image's original size. The
    headline is mIoU over all of a domain's pixels, averaged over domains.
    """

    metric = "miou"
    modality = "image"
    prediction_format = ClassMapFiles
    models = (ClassDecoderSettings,)

    def score_unit(self, subset: FoldSubset, unit: Unit, prediction: np.ndarray) -> ScoreRow:
        truth = subset.mask(unit.sample_id)
        classes = self.classes(subset)
        matrix = confusion(truth, prediction, len(classes))
        counts = class_counts(matrix).ravel().tolist()
        return {
            **dict(zip(_count_columns(classes), counts, strict=True)),
            # Most of the matrix is zero, so only its other cells are kept: positions and counts.
            "sparse_confusion": (np.flatnonzero(matrix), matrix[matrix > 0]),
            "overlay": ClassMaps.of(truth, prediction, classes),
        }

    def statistic(self, rows: pd.DataFrame) -> Statistic:
        # A cell is one domain under one seed. Its pixels are summed before they are divided.
        cell_columns = list(rows.columns.intersection(["seed", "domain"]))
        cells = rows.groupby(cell_columns).ngroup().to_numpy()
        counts = _pixel_counts(rows)
        return lambda weights: mean_class_iou(counts, cells, weights)

    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        domains = dict(list(rows.groupby("domain")))
        # [classes, domains]
        iou_table = pd.DataFrame({name: _iou_by_class(domain) for name, domain in domains.items()})
        metrics = {
            "headline": self.headline(rows),
            "pooled": self._pooled_metrics(rows),
            "folds": {
                name: self._pooled_metrics(fold) for name, fold in rows.groupby("fold", sort=False)
            },
            "domains": {
                name: self._pooled_metrics(domain) | self.confidence_interval(domain)
                for name, domain in domains.items()
            },
            "classes": {
                name: _class_metrics(iou, iou_table.loc[name])
                for name, iou in _iou_by_class(rows).dropna().items()
            },
        }
        classes = iou_table.rename_axis(index="class", columns="domain").unstack().dropna()
        image_miou = _miou_of_each_image(rows)
        captions = image_miou.map("picture, truth, prediction: mIoU {:.2f}".format)
        return TaskResult(
            metrics,
            rows[[*ROW_KEYS, *_count_columns(_class_names(rows))]],
            tables={"classes": classes.round(DIGITS).reset_index(name="iou")},
            plots={"confusion": _confusion_plot(_total_confusion(rows), list(iou_table.index))},
            cases=best_median_worst_cases(rows, image_miou, captions, max_cases=5),
        )

    def training_targets(self, subset: FoldSubset, side: int) -> np.ndarray:
        return subset.resized_masks(side)

    def prediction_from_output(
        self, subset: FoldSubset, unit: Unit, output: np.ndarray, fitted: dict[str, Any]
    ) -> np.ndarray:
        """Resize [classes, h, w] scores to the mask's size, and return each pixel's best class."""
        shape = subset.mask(unit.sample_id).shape
        best_scores = np.full(shape, -np.inf, np.float32)
        class_ids = np.zeros(shape, np.uint8)
        # One class at a time, since all at the full size would be hundreds of megabytes. Only
        # classes that come first or second somewhere are tried.
        for class_id in np.unique(output.argsort(axis=0)[-2:]):
            scores = cv2.resize(output[class_id], shape[::-1], interpolation=cv2.INTER_LINEAR)
            class_ids[scores > best_scores] = class_id
            np.maximum(best_scores, scores, out=best_scores)
        return class_ids

    def _pooled_metrics(self, rows: pd.DataFrame) -> dict[str, Any]:
        """Return the metrics of all domains' pixels together, as papers on one dataset do."""
        seed_scores = [self.score(run.assign(domain="")) for _, run in rows.groupby("seed")]
        matrix = _total_confusion(rows)
        return {
            "miou": np.mean(seed_scores),
            "pixel_accuracy": matrix.trace() / max(1, matrix.sum()),
            "samples": rows.sample_id.nunique(),
            **standard_error_over_seeds(seed_scores),
        }


def _count_columns(classes: list[str]) -> list[str]:
    return [prefix + name for prefix in (_INTERSECTION_PREFIX, _UNION_PREFIX) for name in classes]


def _class_names(rows: pd.DataFrame) -> list[str]:
    return [
        column.removeprefix(_INTERSECTION_PREFIX)
        for column in rows.columns
        if column.startswith(_INTERSECTION_PREFIX)
    ]


def _pixel_counts(rows: pd.DataFrame) -> np.ndarray:
    """Return the intersections and unions, as [rows, 2, classes]."""
    return rows[_count_columns(_class_names(rows))].to_numpy(float).reshape(len(rows), 2, -1)


def _iou_by_class(rows: pd.DataFrame) -> pd.Series:
    """Return each class's IoU over all pixels, averaged over seeds."""
    by_seed = [class_iou(_pixel_counts(run).sum(axis=0)) for _, run in rows.groupby("seed")]
    return pd.DataFrame(by_seed, columns=_class_names(rows)).mean()


def _class_metrics(iou: float, iou_by_domain: pd.Series) -> dict[str, float]:
    """Return one class's IoU, and with several domains its IoU in each that has it."""
    metrics = {"iou": iou}
    if len(iou_by_domain) > 1:
        metrics |= {f"iou_{domain}": value for domain, value in iou_by_domain.dropna().items()}
    return metrics


def _miou_of_each_image(rows: pd.DataFrame) -> pd.Series:
    scores = [
        mean_class_iou(counts[None], cells=np.zeros(1), weights=np.ones(1))
        for counts in _pixel_counts(rows)
    ]
    return pd.Series(scores, rows.index)


def _total_confusion(rows: pd.DataFrame) -> np.ndarray:
    """Return the sum of the rows' matrices, whose last column is for pixels without a class."""
    n_classes = len(_class_names(rows))
    positions, pixels = map(np.concatenate, zip(*rows.sparse_confusion, strict=True))
    totals = np.bincount(positions, weights=pixels, minlength=n_classes * (n_classes + 1))
    return totals.reshape(n_classes, -1)


def _confusion_plot(matrix: np.ndarray, classes: list[str]) -> pd.DataFrame:
    """Return a row for each percent of each class's pixels, since DVC's template counts rows."""
    percents = (100 * matrix / matrix.sum(axis=1, keepdims=True).clip(1)).round().astype(int)
    pairs = pd.MultiIndex.from_product(
        [classes, [*classes, "nothing"]], names=["actual", "predicted"]
    )
    return pairs.repeat(percents.ravel()).to_frame(index=False)
