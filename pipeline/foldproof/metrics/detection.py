"""COCO's mean average precision, with a weight for each image so that it can be bootstrapped.

pycocotools matches the boxes, and the precisions are averaged here. An image's matches are kept as
text, from which scores.csv can give the score again. Its classes are separated by ";". Each is
`class_id:n_objects`, and then `score/outcomes` for each detection, with one outcome for each of
the ten IoU thresholds: 1 for a true positive, 0 for a false one, and - for an ignored one.
"""

import contextlib
import io
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy from pycocotools.coco import COCO
lazy from pycocotools.cocoeval import COCOeval

# COCO's ranges of object area, in its order.
OBJECT_SIZES = ("all", "small", "medium", "large")
_N_THRESHOLDS = 10
_RECALL_LEVELS = np.linspace(0, 1, 101)
_FALSE_POSITIVE = "0"
_TRUE_POSITIVE = "1"
_IGNORED = "-"


class _Detection(NamedTuple):
    score: float
    image: int
    outcomes: str


def match_boxes(
    truths: Sequence[np.ndarray], predictions: Sequence[np.ndarray], max_detections: int
) -> list[dict[str, str]]:
    """Match each image's predicted boxes to its objects, and return the matches by object size.

    A row of a truth starts with x_min, y_min, x_max, y_max, class id, area, and whether it is a
    crowd; with a negative area it is ignored. A row of a prediction is corners, score and class id.
    """
    with contextlib.redirect_stdout(io.StringIO()):
        # One image at a time, so that only its own classes are walked through.
        return [
            _match_image(truth, prediction, max_detections)
            for truth, prediction in zip(truths, predictions, strict=True)
        ]


def _match_image(truth: np.ndarray, prediction: np.ndarray, max_detections: int) -> dict[str, str]:
    objects = [
        _coco_annotation(corners, class_id) | {"area": area, "iscrowd": int(is_crowd)}
        for *corners, class_id, area, is_crowd in truth[:, :7].tolist()
    ]
    detections = [
        _coco_annotation(corners, class_id) | {"score": score}
        for *corners, score, class_id in prediction.tolist()
    ]
    class_ids = sorted({annotation["category_id"] for annotation in objects + detections})
    evaluation = COCOeval(
        _coco_dataset(objects, class_ids), _coco_dataset(detections, class_ids), "bbox"
    )
    evaluation.params.maxDets = [max_detections]
    evaluation.evaluate()
    # There is one result for each class and size, and the size changes fastest.
    texts = [_format_matches(result) for result in evaluation.evalImgs]
    return {
        size: ";".join(texts[offset :: len(OBJECT_SIZES)])
        for offset, size in enumerate(OBJECT_SIZES)
    }


def _coco_annotation(corners: list[float], class_id: float) -> dict[str, Any]:
    x_min, y_min, x_max, y_max = corners
    width, height = x_max - x_min, y_max - y_min
    return {
        "image_id": 1,
        "category_id": int(class_id),
        "bbox": [x_min, y_min, width, height],
        "area": width * height,
    }


def _coco_dataset(annotations: list[dict[str, Any]], class_ids: list[int]) -> COCO:
    """Return a COCO dataset of one image."""
    coco = COCO()
    coco.dataset = {
        "images": [{"id": 1}],
        "categories": [{"id": class_id} for class_id in class_ids],
        "annotations": [
            annotation | {"id": number} for number, annotation in enumerate(annotations, 1)
        ],
    }
    coco.createIndex()
    return coco


def _format_matches(result: dict[str, np.ndarray]) -> str:
    """Write pycocotools' result for one image, class and size as text."""
    matched = np.where(result["dtMatches"], _TRUE_POSITIVE, _FALSE_POSITIVE)
    outcomes = np.where(result["dtIgnore"], _IGNORED, matched)
    detections = [
        f"{score!r}/{''.join(by_threshold)}"
        for score, by_threshold in zip(result["dtScores"], outcomes.T, strict=True)
    ]
    n_objects = np.count_nonzero(result["gtIgnore"] == 0)
    return " ".join([f"{result['category_id']}:{n_objects}", *detections])


def average_precision_function(
    matches: Sequence[str],
) -> Callable[[np.ndarray], dict[int, np.ndarray]]:
    """Parse each image's matches, and return a function from image weights to average precisions.

    That function returns, for each class with objects, its AP at each IoU threshold. Equal scores
    rank in the order of the images.
    """
    curves = _parse_matches(matches)

    def average_precisions(weights: np.ndarray) -> dict[int, np.ndarray]:
        by_class = {class_id: curve.areas(weights) for class_id, curve in curves.items()}
        return {class_id: areas for class_id, areas in by_class.items() if areas is not None}

    return average_precisions


def _parse_matches(matches: Sequence[str]) -> dict[int, _PrecisionRecallCurves]:
    """Return the curves of each class that the images' matches mention, by ascending class id."""
    object_counts: dict[int, list[tuple[int, int]]] = {}
    detections: dict[int, list[_Detection]] = {}
    for image, text in enumerate(matches):
        for class_text in filter(None, text.split(";")):
            header, *detection_texts = class_text.split()
            class_id, n_objects = map(int, header.split(":"))
            object_counts.setdefault(class_id, []).append((image, n_objects))
            class_detections = detections.setdefault(class_id, [])
            for detection_text in detection_texts:
                score, outcomes = detection_text.split("/")
                class_detections.append(_Detection(float(score), image, outcomes))
    return {
        class_id: _PrecisionRecallCurves(object_counts[class_id], detections[class_id])
        for class_id in sorted(object_counts)
    }


class _PrecisionRecallCurves:
    """One class's curve at each IoU threshold, from (image, n_objects) pairs and its detections.

    An interpolated curve changes only at true positives, so it is evaluated only there.
    """

    def __init__(self, object_counts: list[tuple[int, int]], detections: list[_Detection]) -> None:
        self._object_images, self._object_counts = np.array(object_counts).T
        ranked = sorted(detections, key=lambda detection: (-detection.score, detection.image))
        self._detection_images = np.array([detection.image for detection in ranked], int)
        outcomes = np.array([list(detection.outcomes) for detection in ranked], str)
        by_threshold = outcomes.reshape(-1, _N_THRESHOLDS).T
        self._true_ranks = [np.flatnonzero(row == _TRUE_POSITIVE) for row in by_threshold]
        self._ignored_ranks = [np.flatnonzero(row == _IGNORED) for row in by_threshold]
        # For each true positive, how many ignored detections rank before it.
        self._n_ignored_before = list(
            map(np.searchsorted, self._ignored_ranks, self._true_ranks, strict=True)
        )

    def areas(self, image_weights: np.ndarray) -> np.ndarray | None:
        """Return the average precision at each threshold, or None if no object has any weight."""
        n_objects = image_weights[self._object_images] @ self._object_counts
        if not n_objects:
            return None
        weights = image_weights[self._detection_images]
        cumulative = weights.cumsum()
        areas = []
        for true_ranks, ignored_ranks, n_ignored_before in zip(
            self._true_ranks, self._ignored_ranks, self._n_ignored_before, strict=True
        ):
            true_positives = weights[true_ranks].cumsum()
            ignored = np.append(0, weights[ignored_ranks].cumsum())[n_ignored_before]
            precision = true_positives / np.maximum(cumulative[true_ranks] - ignored, 1e-12)
            recall = true_positives / n_objects
            # The best precision at this recall or a higher one, and 0 beyond the last.
            interpolated = np.maximum.accumulate(np.append(precision, 0)[::-1])[::-1]
            areas.append(interpolated[np.searchsorted(recall, _RECALL_LEVELS)].mean())
        return np.array(areas)
