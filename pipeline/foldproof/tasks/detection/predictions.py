"""Read detections from COCO's results, YOLO's text files or a table, and save them as a table.

A detection is six numbers: x_min, y_min, x_max, y_max, score and class id.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from foldproof.data.annotations.boxes import CORNERS, to_corners
from foldproof.data.annotations.boxes.coco import bbox_corners
from foldproof.data.annotations.boxes.table import BOX_SYNONYMS
from foldproof.data.annotations.boxes.yolo import read_yolo_lines
from foldproof.data.readers.coco import read_user_json
from foldproof.data.readers.numbers import parse_number_columns
from foldproof.data.readers.tables import Row, read_table
from foldproof.tasks.labels import parse_label
from foldproof.tasks.predictions.base import PredictionFormat
from foldproof.tasks.predictions.columns import (
    KEY_COLUMNS,
    PredictionTable,
    identify_row,
    is_named_as_prediction,
)
from foldproof.tasks.predictions.keys import UnmatchedPrediction
from foldproof.tasks.predictions.stamped import KeyedPredictions
from foldproof.tasks.subset import FoldSubset, UnitPredictions
from foldproof.utils.csv_files import write_csv
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list

DETECTION_LENGTH = 6
_SCORE_COLUMNS = ("score", "confidence", "conf")
_CLASS_COLUMNS = ("class_id", "predicted_id", "predicted_name", "class_name", "class", "label")


class _NormalisedDetections(list[list[float]]):
    """Detections whose corners are fractions of the image's width and height, not pixels."""


class BoxFiles(PredictionFormat):
    """Files of detections. An image that they leave out has none."""

    expected_files = "COCO's results as JSON, YOLO's text files, a CSV file"
    saved_suffix = "predictions.csv"
    reads_tables = True

    def read(self, path: Path, key: str) -> Iterable[UnmatchedPrediction] | None:
        match path.suffix.lower():
            case ".json":
                is_coco_results = isinstance(read_user_json(path), list)
                return self._read_coco(path) if is_coco_results else None
            case ".csv" | ".tsv":
                return self.from_rows(read_table(path, {"id": KEY_COLUMNS}), str(path))
            case ".txt":
                return [UnmatchedPrediction(key, _read_yolo(path))]
        return super().read(path, key)

    def from_rows(self, rows: Sequence[Row], where: str) -> Iterator[UnmatchedPrediction]:
        """Read one detection from each row. A row with only an id is an image without any."""
        header = list(rows[0].cells) if rows else []
        # The four corners and the score, with "" for any that is missing.
        numeric_columns = [
            next((name for name in synonyms if name in header), "")
            for synonyms in (*BOX_SYNONYMS["xyxy"], _SCORE_COLUMNS)
        ]
        class_columns = [
            name for name in header if name in _CLASS_COLUMNS or is_named_as_prediction(name)
        ]
        if not all(numeric_columns) or not (class_columns or self.column):
            raise InputError(
                f"{where}: expected rows with {', '.join(CORNERS)}, score and class, found "
                f"{format_list(header, 12) or 'none'}. Rename the columns."
            )
        _require_one_box_per_row(header, numeric_columns[:4], where)

        by_image: dict[UnmatchedPrediction, list[list[float]]] = {
            identify_row(row, where): [] for row in rows
        }
        box_columns = [*numeric_columns, *class_columns]
        box_rows = [row for row in rows if any(row.cells[name] for name in box_columns)]
        table = PredictionTable(box_rows, self.classes, where)
        labels = table.labels(self._choose_class_column(table, class_columns)) if box_rows else []
        numbers = parse_number_columns(box_rows, numeric_columns, where).tolist()
        for row, corners_and_score, label in zip(box_rows, numbers, labels, strict=True):
            class_name = parse_label(label, self.classes, f"{where}, line {row.line}")
            class_id = self.manifest.class_ids[str(class_name)]
            by_image[identify_row(row, where)].append([*corners_and_score, class_id])
        return (image._replace(prediction=detections) for image, detections in by_image.items())

    def complete(self, subset: FoldSubset, predictions: KeyedPredictions) -> KeyedPredictions:
        """Scale YOLO's boxes to pixels, and add an empty prediction for each image left out.

        Detectors write nothing for an image in which they found nothing.
        """
        predicted = set()
        for key, detections in predictions:
            predicted.add(key)
            if isinstance(detections, _NormalisedDetections) and key in subset.samples:
                sample = subset.samples[key]
                scale = [sample.width, sample.height, sample.width, sample.height, 1, 1]
                detections = np.reshape(detections, (-1, DETECTION_LENGTH)) * scale
            yield key, detections
        for key in subset.units.index:
            if key not in predicted:
                yield key, []

    def save(self, subset: FoldSubset, predictions: UnitPredictions, folder: Path) -> None:
        rows = []
        for unit, detections in predictions:
            for *corners, score, class_id in detections.tolist():
                rows.append([unit.key, *corners, score, self.classes[int(class_id)]])
            if not len(detections):
                rows.append([unit.key, None, None, None, None, None, ""])
        columns = ["sample_id", *CORNERS, "score", "class_name"]
        write_csv(folder / self.saved_suffix, pd.DataFrame(rows, columns=columns))

    def _read_coco(self, path: Path) -> Iterator[UnmatchedPrediction]:
        category_ids = self.manifest.info.category_ids or ()
        class_of_category = {category: class_id for class_id, category in enumerate(category_ids)}
        by_image_id = defaultdict(list)
        for result in read_user_json(path):
            corners = bbox_corners(result, path)
            has_known_category = str(result.get("category_id")) in map(str, class_of_category)
            if not has_known_category or "score" not in result:
                raise InputError(
                    f"{path}: expected a `score`, and a `category_id` among "
                    f"{format_list(class_of_category)}, found {str(result)[:120]}. Use the ids of "
                    "`foldproof export --format coco`."
                )
            class_id = class_of_category[int(result["category_id"])]
            by_image_id[str(result.get("image_id"))].append([*corners, result["score"], class_id])
        if not by_image_id:
            raise InputError(f"{path}: expected detections, found an empty list. Predict again.")

        by_key = {}
        for image_id, detections in by_image_id.items():
            if image_id.isdecimal() and image_id not in self._sample_of_coco_id:
                raise InputError(
                    f"{path}: expected an `image_id` from samples.csv's `coco_id`, found "
                    f"{image_id}. Use the ids of `foldproof export --format coco`, or file names."
                )
            by_key[self._sample_of_coco_id.get(image_id, image_id)] = detections
        return (UnmatchedPrediction(key, detections) for key, detections in by_key.items())

    @cached_property
    def _sample_of_coco_id(self) -> dict[str, str]:
        samples = self.manifest.samples
        return dict(zip(samples.coco_id, samples.sample_id, strict=True))

    def _choose_class_column(self, table: PredictionTable, class_columns: list[str]) -> str:
        """Return the column of predicted classes. `class_columns` have a name that suggests so."""
        if self.column:
            return table.require_column(self.column)
        candidates = [
            name for name in table.header if name in class_columns or table.holds_names(name)
        ]
        candidates = [name for name in candidates if table.readings(name)] or class_columns
        candidates = [name for name in candidates if is_named_as_prediction(name)] or candidates
        # Columns that agree, such as a name beside its id, are one prediction.
        chosen, *others = candidates
        chosen_readings = table.readings(chosen)
        for other in others:
            if not any(reading in chosen_readings for reading in table.readings(other)):
                raise table.ambiguity_error(candidates, ", which disagree")
        return chosen


def _require_one_box_per_row(header: list[str], corner_columns: list[str], where: str) -> None:
    """Refuse columns such as `pred_x_min`, which suggest that `corner_columns` hold the truth."""
    corner_suffixes = tuple(
        f"_{name}" for synonyms in BOX_SYNONYMS["xyxy"] for name in synonyms if len(name) > 1
    )
    second_box = [
        name for name in header if is_named_as_prediction(name) and name.endswith(corner_suffixes)
    ]
    if second_box:
        raise InputError(
            f"{where}: expected one box in each row, found {format_list(second_box)} beside "
            f"{format_list(corner_columns)}. Keep only the predicted one, under the latter names."
        )


def _read_yolo(path: Path) -> _NormalisedDetections:
    detections = _NormalisedDetections()
    for where, class_id, numbers in read_yolo_lines(path):
        if len(numbers) != 5:
            raise InputError(
                f"{where}: expected a class, 4 numbers and a confidence, found {len(numbers)} "
                "numbers after the class. Save the detections with their confidences."
            )
        *centre_and_size, confidence = numbers
        detections.append([*to_corners("centre", *centre_and_size), confidence, class_id])
    return detections
