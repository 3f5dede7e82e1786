"""`detection`: a box and a class for each object."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from foldproof.data.annotations.boxes import CORNERS
from foldproof.data.annotations.overlays import ANSWER, TRUTH, Boxes
from foldproof.data.manifest.tables import Manifest
from foldproof.metrics.detection import OBJECT_SIZES, average_precision_function, match_boxes
from foldproof.metrics.summary import DIGITS, standard_error_over_seeds
from foldproof.tasks.base import ROW_KEYS, ReportCase, Statistic, Task, TaskResult, as_array
from foldproof.tasks.classification.labels import parse_label
from foldproof.tasks.detection.predictions import BoxFiles
from foldproof.tasks.segmentation.binary_masks import best_to_worst
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Settings
from foldproof.utils.text import format_count

_COCO_DETECTIONS = 100
_SURE = 0.5


class DetectionScoring(Settings):
    """`max_detections` is for each image and class: COCO's 100, unless an image has more."""

    difficult: Literal["ignore", "count"] = "ignore"
    max_detections: PositiveInt | Literal["auto"] = "auto"


class Detection(Task):
    """An answer is [N, 6]: the corners in pixels, a score and a class id."""

    metric = "map"
    scoring_settings = DetectionScoring
    annotation_names = ("boxes",)
    modality = "image"
    text_columns = ("image", "matches")
    prediction_format = BoxFiles

    def require_usable(self, manifest: Manifest) -> None:
        if manifest.boxes is None or manifest.boxes.empty:
            raise InputError(
                "detection: expected boxes, found none that can be used. The dataset's card lists "
                "what is wrong with them."
            )

    def item_targets(self, subset: FoldSubset, sample_id: str) -> dict[str, Any]:
        """As torchvision's detectors take it, except that class ids start at 0."""
        boxes = subset.boxes[sample_id]
        return {
            "target": {
                "boxes": boxes[CORNERS].to_numpy(np.float32),
                "labels": boxes.class_id.to_numpy(np.int64),
                "iscrowd": boxes.crowd.to_numpy(bool),
                "difficult": boxes.difficult.to_numpy(bool),
            }
        }

    def truth(self, subset: FoldSubset, unit: Any) -> np.ndarray:
        """Without what need not be found, whose box could take a neighbour's match."""
        objects = self._objects(subset, unit.sample_id)
        return np.insert(objects[(objects[:, 5] >= 0) & (objects[:, 6] == 0), :5], 4, 1, axis=1)

    def _objects(self, subset: FoldSubset, sample_id: str) -> np.ndarray:
        columns = [*CORNERS, "class_id", "area", "crowd", "difficult"]
        objects = subset.boxes[sample_id][columns].to_numpy(float, copy=True)
        objects[(objects[:, 7] > 0) & (self.scoring.difficult == "ignore"), 5] = -1
        return objects

    def parse_prediction(self, subset: FoldSubset, unit: Any, given: Any) -> np.ndarray:
        name, classes = subset.name_of(unit), self.classes(subset)
        try:
            if isinstance(given, Mapping):
                labels = [
                    subset.manifest.class_ids[str(parse_label(each, classes, name))]
                    for each in as_array(given["labels"]).tolist()
                ]
                corners = as_array(given["boxes"]).reshape(-1, 4)
                given = np.column_stack([corners, as_array(given["scores"]), labels])
            boxes = as_array(given).astype(float)
        except KeyError, TypeError, ValueError:
            boxes = np.zeros(1)
        boxes = boxes if boxes.size else np.empty((0, 6))
        if boxes.ndim != 2 or boxes.shape[1] != 6 or not np.isfinite(boxes).all():
            raise InputError(
                f"{name}: expected rows of x_min, y_min, x_max, y_max, score and class id, or a "
                f"mapping with `boxes`, `scores` and `labels`, found {str(given)[:80]}."
            )
        is_wrong = (boxes[:, 2:4] < boxes[:, :2]).any(axis=1)
        for box in boxes[is_wrong | ~np.isin(boxes[:, 5], range(len(classes)))]:
            raise InputError(
                f"{name}: expected corners in order and a class id from 0 to {len(classes) - 1}, "
                f"found {box.round(2).tolist()}. Give x_min, y_min, x_max, y_max, in pixels."
            )
        return boxes

    def rows(
        self, subset: FoldSubset, answers: Iterable[tuple[Any, Any]]
    ) -> dict[str, dict[str, Any]]:
        given = {unit.sample_id: answer for unit, answer in answers}
        truths = [self._objects(subset, id_) for id_ in given]
        _require_pixels(subset, given)
        matches = match_boxes(truths, list(given.values()), most := self._most_detections(subset))
        rows = {}
        for (id_, answer), truth, found in zip(given.items(), truths, matches, strict=True):
            sample, sure = subset.samples[id_], answer[answer[:, 4] >= _SURE]
            corners = np.vstack([truth[:, :4], sure[:, :4]]) / ([sample.width, sample.height] * 2)
            colours = [TRUTH] * len(truth) + [ANSWER] * len(sure)
            rows[id_] = {
                "image": sample.coco_id,
                "detections": len(answer),
                "matches": found["all"],
                **{f"matches_{size}": found[size] for size in OBJECT_SIZES[1:]},
                "most": most,
                "classes": self.classes(subset),
                "outlines": Boxes(corners, colours, {"truth": TRUTH, f"score ≥ {_SURE}": ANSWER}),
            }
        return rows

    def _most_detections(self, subset: FoldSubset) -> int:
        assert subset.manifest.boxes is not None
        fullest = int(subset.manifest.boxes.groupby(["sample_id", "class_id"]).size().max())
        if self.scoring.max_detections == "auto":
            return max(_COCO_DETECTIONS, fullest)
        if self.scoring.max_detections < fullest:
            raise InputError(
                f"scoring.max_detections: expected at least {fullest}, as one image has that many "
                f"objects of a class, found {self.scoring.max_detections}. Raise it."
            )
        return self.scoring.max_detections

    def statistic(self, rows: pd.DataFrame) -> Statistic:
        cells = rows.reset_index(drop=True).groupby(
            list(rows.columns.intersection(_MODEL_AND_DOMAIN))
        )
        parts = [
            (each.index, average_precision_function(each.matches.tolist()))
            for each in (_by_image(c) for _, c in cells)
        ]

        def statistic(weights: np.ndarray) -> float:
            found = (list(areas(weights[at]).values()) for at, areas in parts)
            # A domain without objects has no mAP.
            return float(np.mean([np.mean(each) for each in found if each] or [np.nan]))

        return statistic

    def score(self, rows: pd.DataFrame) -> float:
        if np.isnan(found := super().score(rows)):
            raise InputError("Expected objects in the part that is scored, found none. Add data.")
        return found

    def describe(self, metrics: Mapping[str, Any]) -> list[str]:
        count = metrics["pooled"]["without_detections"]
        return [f"{format_count(count, 'image')} had no detections"] if count else []

    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        names, areas = rows.classes.iloc[0], _areas(rows, "matches")
        classes = pd.DataFrame(map(_summary, areas.values()), [names[n] for n in areas])
        by_size = {size: _areas(rows, f"matches_{size}") for size in OBJECT_SIZES[1:]}
        metrics = {
            "headline": self.headline(rows),
            "pooled": _figures(rows)
            | {f"map_{size}": np.mean([*each.values()]) for size, each in by_size.items() if each}
            | {
                "max_detections": rows.most.max(),
                "without_detections": rows.sample_id[rows.detections == 0].nunique(),
            },
            "folds": {name: _figures(each) for name, each in rows.groupby("fold", sort=False)},
            "domains": {name: _figures(each) for name, each in rows.groupby("domain")},
            "classes": classes.to_dict("index"),
        }
        alone = rows.matches.map(
            lambda text: [*average_precision_function([text])(np.ones(1)).values()]
        )
        own = alone[alone.map(len) > 0].map(np.mean)
        cases: dict[str, list[ReportCase]] = best_to_worst(
            rows, own, own.map("mAP {:.2f}".format), 5
        )
        return TaskResult(
            metrics,
            rows[[*ROW_KEYS, "image", "detections", "matches"]],
            {"classes": classes.round(DIGITS).reset_index(names="class")},
            {"found": _found(rows, names)},
            cases,
        )


_MODEL_AND_DOMAIN = ["seed", "fold", "domain"]


def _require_pixels(subset: FoldSubset, answers: Mapping[str, np.ndarray]) -> None:
    """Boxes in another convention would only score badly, and nobody would know why."""
    boxes = np.concatenate(list(answers.values()))
    sides = [(subset.samples[id_].width, subset.samples[id_].height) for id_ in answers]
    frames = np.repeat(sides, list(map(len, answers.values())), axis=0)
    if len(boxes) and boxes[:, :4].max() <= 1.5:
        found = "none that reaches past 1.5. Multiply them by each image's width and height"
    elif (boxes[:, 2:4] > 1.1 * frames).any(axis=1).sum() > max(10, len(boxes) / 3):
        found = "many that leave the frame. Check the order of their numbers, and their scale"
    else:
        return
    raise InputError(f"Fold {subset.fold_name}: expected boxes in pixels, found {found}.")


def _by_image(rows: pd.DataFrame) -> pd.DataFrame:
    """As pycocotools orders them, which decides between equal scores."""
    return rows.sort_values("image", key=lambda ids: ids.astype(str).str.zfill(24))


def _areas(rows: pd.DataFrame, column: str) -> dict[int, np.ndarray]:
    """Each model's, averaged: the scores of two models are not on one scale."""
    runs = [
        average_precision_function(_by_image(run)[column].tolist())(np.ones(len(run)))
        for _, run in rows.groupby(["seed", "fold"])
    ]
    numbers = sorted({number for run in runs for number in run})
    return {n: np.mean([run[n] for run in runs if n in run], axis=0) for n in numbers}


def _summary(areas: np.ndarray) -> dict[str, float]:
    return {"map": areas.mean(), "map_50": areas[0], "map_75": areas[5]}


def _figures(rows: pd.DataFrame) -> dict[str, Any]:
    runs = [[*_areas(run, "matches").values()] for _, run in rows.groupby(["seed", "fold"])]
    means = [np.mean(run, axis=0) for run in runs if run]
    spread = (
        standard_error_over_seeds([each.mean() for each in means])
        if rows.fold.nunique() == 1
        else {}
    )
    figures = _summary(np.mean(means, axis=0)) if means else {}
    return figures | spread | {"samples": rows.sample_id.nunique()}


def _found(rows: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Objects that were found or missed, and false detections, at an IoU and a score of a half."""
    pairs = []
    for head, *rest in (each.split() for text in rows.matches for each in text.split(";") if each):
        number, objects = map(int, head.split(":"))
        marks = [m[0] for score, m in (each.split("/") for each in rest) if float(score) >= _SURE]
        name, hits = names[number], marks.count("1")
        pairs += [(name, name)] * hits + [(name, "nothing")] * (objects - hits)
        pairs += [("nothing", name)] * marks.count("0")
    return pd.DataFrame(pairs, columns=["actual", "predicted"])
