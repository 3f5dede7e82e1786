"""The `detection` task: predict a box and a class for each object in an image.

A row keeps its image's *matches* as text, in the format that `metrics/detection.py` describes.
"""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from foldproof.data.annotations.boxes import CORNERS
from foldproof.data.annotations.overlays import PREDICTION_COLOUR, TRUTH_COLOUR, Boxes
from foldproof.data.manifest.tables import Manifest
from foldproof.metrics.detection import OBJECT_SIZES, average_precision_function, match_boxes
from foldproof.metrics.summary import DIGITS, standard_error_over_seeds
from foldproof.tasks.base import ROW_KEYS, ScoreRow, Statistic, Task, TaskResult
from foldproof.tasks.detection.predictions import DETECTION_LENGTH, BoxFiles
from foldproof.tasks.labels import parse_label
from foldproof.tasks.predictions.arrays import as_array
from foldproof.tasks.reporting import best_median_worst_cases
from foldproof.tasks.subset import FoldSubset, Unit, UnitPredictions
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Settings
from foldproof.utils.text import format_count

# The columns that follow the four corners, in an array of detections and in one of true objects.
_SCORE, _PREDICTED_CLASS = 4, 5
_TRUE_CLASS, _AREA, _CROWD, _DIFFICULT = 4, 5, 6, 7
# Positions among COCO's IoU thresholds, which are 0.5, 0.55, ... 0.95.
_IOU_50, _IOU_75 = 0, 5
# Small, medium and large, without "all".
_SIZE_RANGES = OBJECT_SIZES[1:]
_COCO_MAX_DETECTIONS = 100
# The report and the plot show the detections with at least this score.
_MIN_SHOWN_SCORE = 0.5

# Boxes are not in pixels if no corner exceeds this.
_MAX_NORMALISED_CORNER = 1.5
# A box leaves the frame if it ends beyond this multiple of the image's side.
_FRAME_MARGIN = 1.1
# That many boxes, or a third of all, may leave the frame.
_TOLERATED_OUTSIDE_FRAME = 10


class DetectionScoring(Settings):
    """How detections are scored."""

    difficult: Literal["ignore", "count"] = "ignore"
    """What to do with the objects that VOC marks as difficult. With `ignore` they need not be
    found, and finding one is no mistake; with `count` they are scored like any other."""
    max_detections: PositiveInt | Literal["auto"] = "auto"
    """How many detections are scored for each image and class. It may not be below the most objects
    that any image has of one class, and `auto` is that number or COCO's 100, whichever is more."""


class Detection(Task):
    """Predict a box and a class for each object in an image.

    A prediction is an [N, 6] array of x_min, y_min, x_max, y_max, score and class id, or a mapping
    with `boxes`, `scores` and `labels`, in the original pixels. The headline is COCO's mAP, over
    the IoU thresholds 0.5 to 0.95, averaged over each fold's domains.
    """

    metric = "map"
    annotation_names = ("boxes",)
    modality = "image"
    scoring_settings = DetectionScoring
    prediction_format = BoxFiles
    text_columns = ("image", "matches")

    def require_usable(self, manifest: Manifest) -> None:
        if manifest.boxes is None or manifest.boxes.empty:
            raise InputError(
                "detection: expected boxes, found none that can be used. The dataset's card lists "
                "what is wrong with them."
            )

    def item_targets(self, subset: FoldSubset, sample_id: str) -> dict[str, Any]:
        """Return the target as torchvision's detectors take it, but with class ids from 0."""
        boxes = subset.boxes[sample_id]
        return {
            "target": {
                "boxes": boxes[CORNERS].to_numpy(np.float32),
                "labels": boxes.class_id.to_numpy(np.int64),
                "iscrowd": boxes.crowd.to_numpy(bool),
                "difficult": boxes.difficult.to_numpy(bool),
            }
        }

    def truth(self, subset: FoldSubset, unit: Unit) -> np.ndarray:
        """Return a detection with a score of 1 for each object that must be found.

        Crowds and ignored objects are left out, since their boxes could take a neighbour's match.
        """
        objects = self._true_objects(subset, unit.sample_id)
        must_be_found = (objects[:, _AREA] >= 0) & (objects[:, _CROWD] == 0)
        corners_and_class = objects[must_be_found, : _TRUE_CLASS + 1]
        return np.insert(corners_and_class, _SCORE, 1, axis=1)

    def parse_prediction(self, subset: FoldSubset, unit: Unit, prediction: Any) -> np.ndarray:
        where = subset.name_of(unit)
        classes = self.classes(subset)
        try:
            if isinstance(prediction, Mapping):
                class_ids = [
                    subset.manifest.class_ids[str(parse_label(label, classes, where))]
                    for label in as_array(prediction["labels"]).tolist()
                ]
                corners = as_array(prediction["boxes"]).reshape(-1, 4)
                prediction = np.column_stack([corners, as_array(prediction["scores"]), class_ids])
            detections = as_array(prediction).astype(float)
        except KeyError, TypeError, ValueError:
            raise _wrong_form_error(prediction, where) from None
        if not detections.size:
            return np.empty((0, DETECTION_LENGTH))
        if detections.shape[1:] != (DETECTION_LENGTH,) or not np.isfinite(detections).all():
            raise _wrong_form_error(prediction, where)

        is_inverted = (detections[:, 2:4] < detections[:, :2]).any(axis=1)
        has_known_class = np.isin(detections[:, _PREDICTED_CLASS], range(len(classes)))
        invalid = detections[is_inverted | ~has_known_class]
        if len(invalid):
            raise InputError(
                f"{where}: expected corners in order and a class id from 0 to {len(classes) - 1}, "
                f"found {invalid[0].round(2).tolist()}. Give x_min, y_min, x_max, y_max, in pixels."
            )
        return detections

    def score_units(self, subset: FoldSubset, predictions: UnitPredictions) -> dict[str, ScoreRow]:
        """Check that the boxes as a whole are in pixels, and match each image's to its objects."""
        by_image = {unit.sample_id: detections for unit, detections in predictions}
        truths = [self._true_objects(subset, id_) for id_ in by_image]
        _require_pixel_coordinates(subset, by_image)
        max_detections = self._max_detections(subset)
        all_matches = match_boxes(truths, list(by_image.values()), max_detections)
        rows = {}
        for id_, objects, matches in zip(by_image, truths, all_matches, strict=True):
            sample = subset.samples[id_]
            rows[id_] = {
                "image": sample.coco_id,
                "detections": len(by_image[id_]),
                "matches": matches["all"],
                **{f"matches_{size}": matches[size] for size in _SIZE_RANGES},
                # `aggregate` sees only the rows, so each carries these two.
                "max_detections": max_detections,
                "classes": self.classes(subset),
                "overlay": _box_overlay(objects, by_image[id_], sample.width, sample.height),
            }
        return rows

    def statistic(self, rows: pd.DataFrame) -> Statistic:
        # A cell is one model's detections in one domain, which are ranked together.
        cell_columns = list(rows.columns.intersection(["seed", "fold", "domain"]))
        cells = []
        for _, cell in rows.reset_index(drop=True).groupby(cell_columns):
            images = _in_coco_order(cell)
            cells.append((images.index, average_precision_function(images.matches.tolist())))

        def mean_average_precision(weights: np.ndarray) -> float:
            cell_scores = []
            for positions, average_precisions in cells:
                # A domain without objects has no mAP.
                if by_class := average_precisions(weights[positions]):
                    cell_scores.append(_mean_of_classes(by_class))
            return float(np.mean(cell_scores)) if cell_scores else np.nan

        return mean_average_precision

    def score(self, rows: pd.DataFrame) -> float:
        score = super().score(rows)
        if np.isnan(score):
            raise InputError("Expected objects in the part that is scored, found none. Add data.")
        return score

    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        class_names = rows.classes.iloc[0]
        by_class = _average_precisions(rows)
        classes = pd.DataFrame(
            [_map_metrics(by_threshold) for by_threshold in by_class.values()],
            index=[class_names[class_id] for class_id in by_class],
        )
        metrics = {
            "headline": self.headline(rows),
            "pooled": {
                **_pooled_metrics(rows),
                **_map_by_object_size(rows),
                "max_detections": rows.max_detections.max(),
                "without_detections": rows.sample_id[rows.detections == 0].nunique(),
            },
            "folds": {
                name: _pooled_metrics(fold) for name, fold in rows.groupby("fold", sort=False)
            },
            "domains": {name: _pooled_metrics(domain) for name, domain in rows.groupby("domain")},
            "classes": classes.to_dict("index"),
        }
        image_scores = rows.matches.map(_map_of_one_image).dropna()
        captions = image_scores.map("mAP {:.2f}".format)
        return TaskResult(
            metrics,
            rows[[*ROW_KEYS, "image", "detections", "matches"]],
            tables={"classes": classes.round(DIGITS).reset_index(names="class")},
            plots={"found": _object_confusion(rows, class_names)},
            cases=best_median_worst_cases(rows, image_scores, captions, max_cases=5),
        )

    def describe(self, metrics: Mapping[str, Any]) -> list[str]:
        n_images = metrics["pooled"]["without_detections"]
        return [f"{format_count(n_images, 'image')} had no detections"] if n_images else []

    def _true_objects(self, subset: FoldSubset, sample_id: str) -> np.ndarray:
        """Return an image's objects for `match_boxes`, which ignores any with a negative area."""
        columns = [*CORNERS, "class_id", "area", "crowd", "difficult"]
        objects = subset.boxes[sample_id][columns].to_numpy(float, copy=True)
        if self.scoring.difficult == "ignore":
            objects[objects[:, _DIFFICULT] > 0, _AREA] = -1
        return objects

    def _max_detections(self, subset: FoldSubset) -> int:
        """Return the limit for each image and class, which must let the ground truth score 1."""
        assert subset.manifest.boxes is not None
        max_objects = int(subset.manifest.boxes.groupby(["sample_id", "class_id"]).size().max())
        limit = self.scoring.max_detections
        if limit == "auto":
            return max(_COCO_MAX_DETECTIONS, max_objects)
        if limit < max_objects:
            raise InputError(
                f"scoring.max_detections: expected at least {max_objects}, as one image has that "
                f"many objects of a class, found {limit}. Raise it."
            )
        return limit


def _wrong_form_error(prediction: Any, where: str) -> InputError:
    return InputError(
        f"{where}: expected rows of x_min, y_min, x_max, y_max, score and class id, or a "
        f"mapping with `boxes`, `scores` and `labels`, found {str(prediction)[:80]}."
    )


def _require_pixel_coordinates(subset: FoldSubset, by_image: Mapping[str, np.ndarray]) -> None:
    """Refuse boxes in another convention, which would score badly with nobody knowing why."""
    boxes = np.concatenate(list(by_image.values()))
    image_sizes = [(subset.samples[id_].width, subset.samples[id_].height) for id_ in by_image]
    frames = np.repeat(image_sizes, [len(detections) for detections in by_image.values()], axis=0)
    n_outside_frame = (boxes[:, 2:4] > _FRAME_MARGIN * frames).any(axis=1).sum()
    if len(boxes) and boxes[:, :4].max() <= _MAX_NORMALISED_CORNER:
        problem = (
            f"none that reaches past {_MAX_NORMALISED_CORNER}. Multiply them by each image's width "
            "and height"
        )
    elif n_outside_frame > max(_TOLERATED_OUTSIDE_FRAME, len(boxes) / 3):
        problem = "many that leave the frame. Check the order of their numbers, and their scale"
    else:
        return
    raise InputError(f"Fold {subset.fold_name}: expected boxes in pixels, found {problem}.")


def _box_overlay(objects: np.ndarray, detections: np.ndarray, width: int, height: int) -> Boxes:
    """Return the true boxes and the confident detections, for the report to draw."""
    confident = detections[detections[:, _SCORE] >= _MIN_SHOWN_SCORE]
    corners = np.vstack([objects[:, :4], confident[:, :4]]) / [width, height, width, height]
    colours = [TRUTH_COLOUR] * len(objects) + [PREDICTION_COLOUR] * len(confident)
    return Boxes(
        corners, colours, {"truth": TRUTH_COLOUR, f"score ≥ {_MIN_SHOWN_SCORE}": PREDICTION_COLOUR}
    )


def _in_coco_order(rows: pd.DataFrame) -> pd.DataFrame:
    """Sort images by numeric id as pycocotools does, since their order breaks ties in score."""
    return rows.sort_values("image", key=lambda ids: ids.astype(str).str.zfill(24))


def _average_precisions(rows: pd.DataFrame, column: str = "matches") -> dict[int, np.ndarray]:
    """Return, by class id, the AP at each IoU threshold.

    It is computed for each model and then averaged, since two models' scores are not on one scale.
    """
    runs = [
        average_precision_function(_in_coco_order(run)[column].tolist())(np.ones(len(run)))
        for _, run in rows.groupby(["seed", "fold"])
    ]
    class_ids = sorted({class_id for run in runs for class_id in run})
    return {
        class_id: np.mean([run[class_id] for run in runs if class_id in run], axis=0)
        for class_id in class_ids
    }


def _mean_of_classes(by_class: Mapping[int, np.ndarray]) -> float:
    """Return the mAP: the mean over classes and IoU thresholds."""
    return np.mean(list(by_class.values()))


def _map_metrics(by_threshold: np.ndarray) -> dict[str, float]:
    return {
        "map": by_threshold.mean(),
        "map_50": by_threshold[_IOU_50],
        "map_75": by_threshold[_IOU_75],
    }


def _map_by_object_size(rows: pd.DataFrame) -> dict[str, float]:
    """Return the mAP of small, medium and large objects, for each size that occurs."""
    metrics = {}
    for size in _SIZE_RANGES:
        if by_class := _average_precisions(rows, f"matches_{size}"):
            metrics[f"map_{size}"] = _mean_of_classes(by_class)
    return metrics


def _map_of_one_image(matches: str) -> float:
    """Return the mAP of an image on its own, or NaN if it has no objects."""
    by_class = average_precision_function([matches])(np.ones(1))
    return _mean_of_classes(by_class) if by_class else np.nan


def _pooled_metrics(rows: pd.DataFrame) -> dict[str, Any]:
    """Return the mAP of each model over all of its `rows`, averaged over the models."""
    # For each model that met any objects, its mAP at each IoU threshold.
    runs = []
    for _, run in rows.groupby(["seed", "fold"]):
        if by_class := _average_precisions(run):
            runs.append(np.mean(list(by_class.values()), axis=0))
    metrics = _map_metrics(np.mean(runs, axis=0)) if runs else {}
    if rows.fold.nunique() == 1:
        metrics |= standard_error_over_seeds([by_threshold.mean() for by_threshold in runs])
    return metrics | {"samples": rows.sample_id.nunique()}


def _object_confusion(rows: pd.DataFrame, class_names: list[str]) -> pd.DataFrame:
    """Return a row for each object found or missed, and each false detection, at an IoU of 0.5."""
    pairs = []
    for matches in rows.matches:
        for class_matches in filter(None, matches.split(";")):
            header, *detections = class_matches.split()
            class_id, n_objects = map(int, header.split(":"))
            outcomes = []
            for detection in detections:
                score, by_threshold = detection.split("/")
                if float(score) >= _MIN_SHOWN_SCORE:
                    outcomes.append(by_threshold[_IOU_50])
            name = class_names[class_id]
            n_found = outcomes.count("1")
            pairs += [(name, name)] * n_found
            pairs += [(name, "nothing")] * (n_objects - n_found)
            pairs += [("nothing", name)] * outcomes.count("0")
    return pd.DataFrame(pairs, columns=["actual", "predicted"])
