"""Detections: COCO's results, YOLO's text with a confidence, or a table of corners."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from foldproof.data.annotations.boxes import CORNERS, corners_of
from foldproof.data.annotations.boxes.coco import bbox_corners
from foldproof.data.annotations.boxes.table import BOX_SYNONYMS
from foldproof.data.annotations.boxes.yolo import yolo_lines
from foldproof.data.readers.coco import read_any_json
from foldproof.data.readers.numbers import number_columns
from foldproof.data.readers.tables import Row, read_table
from foldproof.tasks.classification.labels import parse_label
from foldproof.tasks.classification.predictions import placed
from foldproof.tasks.predictions.base import Pairs, PredictionFormat
from foldproof.tasks.predictions.columns import KEY_COLUMNS, PredictionTable, says_predicted
from foldproof.tasks.predictions.keys import UnmatchedPrediction
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.csv_files import write_csv
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list

_SCORES = ("score", "confidence", "conf")
_CLASSES = ("class_id", "predicted_id", "predicted_name", "class_name", "class", "label")


class _Shares(list[list[float]]):
    """Boxes whose corners are shares of the image's sides."""


class BoxFiles(PredictionFormat):
    wanted = "COCO's results as JSON, YOLO's text files, a CSV file"
    saved_as = "predictions.csv"

    def read(self, path: Path, key: str) -> Iterable[UnmatchedPrediction] | None:
        suffix = path.suffix.lower()
        if suffix == ".json":
            return self._from_coco(path) if isinstance(read_any_json(path), list) else None
        if suffix in (".csv", ".tsv"):
            return self.from_rows(read_table(path, {"id": KEY_COLUMNS}), str(path))
        return (
            [UnmatchedPrediction(key, _from_yolo(path))]
            if suffix == ".txt"
            else super().read(path, key)
        )

    def _from_coco(self, path: Path) -> Iterator[UnmatchedPrediction]:
        categories = {id_: n for n, id_ in enumerate(self.manifest.info.category_ids or ())}
        images = defaultdict(list)
        for each in read_any_json(path):
            corners = bbox_corners(each, path)
            if str(each.get("category_id")) not in map(str, categories) or "score" not in each:
                raise InputError(
                    f"{path}: expected a `score`, and a `category_id` among {format_list(categories)}, "
                    f"found {str(each)[:120]}. Use the ids of `foldproof export --format coco`."
                )
            number = categories[int(each["category_id"])]
            images[str(each.get("image_id"))].append([*corners, each["score"], number])
        for id_ in (id_ for id_ in images if id_.isdecimal() and id_ not in self._by_coco_id):
            raise InputError(
                f"{path}: expected an `image_id` from samples.csv's `coco_id`, found {id_}. Use "
                "the ids of `foldproof export --format coco`, or file names."
            )
        found = {self._by_coco_id.get(id_, id_): boxes for id_, boxes in images.items()}
        if not found:
            raise InputError(f"{path}: expected detections, found an empty list. Predict again.")
        return map(UnmatchedPrediction, found, found.values(), strict=True)

    @cached_property
    def _by_coco_id(self) -> dict[str, str]:
        return dict(
            zip(self.manifest.samples.coco_id, self.manifest.samples.sample_id, strict=True)
        )

    def from_rows(self, rows: Sequence[Row], where: str) -> Iterator[UnmatchedPrediction]:
        header = rows[0].cells if rows else {}
        wanted = (*BOX_SYNONYMS["xyxy"], _SCORES)
        numbers = [next((name for name in own if name in header), "") for own in wanted]
        labels = [name for name in header if name in _CLASSES or says_predicted(name)]
        if not all(numbers) or not (labels or self.column):
            raise InputError(
                f"{where}: expected rows with {', '.join(CORNERS)}, score and class, found "
                f"{format_list(header, 12) or 'none'}. Rename the columns."
            )
        corner_names = {name for own in BOX_SYNONYMS["xyxy"] for name in own if len(name) > 1}
        endings = tuple(f"_{name}" for name in corner_names)
        if doubles := [n for n in header if says_predicted(n) and n.endswith(endings)]:
            raise InputError(
                f"{where}: expected one box in each row, found {format_list(doubles)} beside "
                f"{format_list(numbers[:4])}. Keep only the predicted one, under the latter names."
            )
        images: dict[UnmatchedPrediction, list[list[float]]] = {
            placed(row, where): [] for row in rows
        }
        rows = [row for row in rows if any(row.cells[name] for name in (*numbers, *labels))]
        table = PredictionTable(rows, self.classes, where)
        classes = table.labels(self._class_column(table, labels)) if rows else []
        values = number_columns(rows, numbers, where).tolist()
        for row, box, given in zip(rows, values, classes, strict=True):
            name = parse_label(given, self.classes, f"{where}, line {row.line}")
            images[placed(row, where)].append([*box, self.manifest.class_ids[str(name)]])
        return (each._replace(answer=boxes) for each, boxes in images.items())

    def _class_column(self, table: PredictionTable, usual: list[str]) -> str:
        if self.column:
            return table.named_column(self.column)
        found = [name for name in table.header if name in usual or table.holds_names(name)]
        found = [name for name in found if table.readings(name)] or usual
        found = [name for name in found if says_predicted(name)] or found
        # A name beside its id is one prediction.
        first = table.readings(found[0])
        if any(not any(each in first for each in table.readings(name)) for name in found[1:]):
            raise table.ambiguity(found, ", which disagree")
        return found[0]

    def completed(self, subset: FoldSubset, answers: Pairs) -> Pairs:
        """Detectors write nothing for an image in which they found nothing."""
        answered = set()
        for key, boxes in answers:
            answered.add(key)
            if isinstance(boxes, _Shares) and (sample := subset.samples.get(key)):
                boxes = np.reshape(boxes, (-1, 6)) * ([sample.width, sample.height] * 2 + [1, 1])
            yield key, boxes
        yield from ((key, []) for key in subset.units.index if key not in answered)

    def save(self, subset: FoldSubset, answers: Pairs, folder: Path) -> None:
        rows = []
        for unit, boxes in answers:
            own = [[unit.Index, *box[:5], self.classes[int(box[5])]] for box in boxes.tolist()]
            rows += own or [[unit.Index, *[None] * 5, ""]]
        columns = ["sample_id", *CORNERS, "score", "class_name"]
        write_csv(folder / self.saved_as, pd.DataFrame(rows, columns=columns))


def _from_yolo(path: Path) -> _Shares:
    boxes = _Shares()
    for place, number, values in yolo_lines(path):
        if len(values) != 5:
            raise InputError(
                f"{place}: expected a class, 4 numbers and a confidence, found {len(values)} "
                "numbers after the class. Save the detections with their confidences."
            )
        boxes.append([*corners_of("centre", *values[:4]), values[4], number])
    return boxes
