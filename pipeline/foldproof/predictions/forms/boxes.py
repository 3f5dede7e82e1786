"""Detections: COCO's results, YOLO's text with a confidence, or a table of corners."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from foldproof.boxes import CORNERS, corners_of
from foldproof.boxes.coco import bbox_corners
from foldproof.boxes.table import BOX_SYNONYMS
from foldproof.boxes.yolo import yolo_lines
from foldproof.csvfiles import write_csv
from foldproof.errors import InputError
from foldproof.predictions.forms.base import Form, Pairs
from foldproof.predictions.forms.columns import KEY_COLUMNS, PredictionTable, says_predicted
from foldproof.predictions.forms.labels import placed
from foldproof.predictions.keys import Loose
from foldproof.readers.coco import read_any_json
from foldproof.readers.numbers import number_columns
from foldproof.readers.tables import Row, read_table
from foldproof.tasks.exam import Exam
from foldproof.tasks.labels import accepted_label
from foldproof.text import some_of

_SCORES = ("score", "confidence", "conf")
_CLASSES = ("class_id", "predicted_id", "predicted_name", "class_name", "class", "label")


class _Shares(list[list[float]]):
    """Boxes whose corners are shares of the image's sides."""


class BoxFiles(Form):
    wanted = "COCO's results as JSON, YOLO's text files, a CSV file"
    saved_as = "predictions.csv"

    def read(self, path: Path, key: str) -> Iterable[Loose] | None:
        suffix = path.suffix.lower()
        if suffix == ".json":
            return self._from_coco(path) if isinstance(read_any_json(path), list) else None
        if suffix in (".csv", ".tsv"):
            return self.from_rows(read_table(path, {"id": KEY_COLUMNS}), str(path))
        return [Loose(key, _from_yolo(path))] if suffix == ".txt" else super().read(path, key)

    def _from_coco(self, path: Path) -> Iterator[Loose]:
        categories = {id_: n for n, id_ in enumerate(self.manifest.notes["category_ids"])}
        images = defaultdict(list)
        for each in read_any_json(path):
            corners = bbox_corners(each, path)
            if str(each.get("category_id")) not in map(str, categories) or "score" not in each:
                raise InputError(
                    f"{path}: expected a `score`, and a `category_id` among {some_of(categories)}, "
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
        return map(Loose, found, found.values(), strict=True)

    @cached_property
    def _by_coco_id(self) -> dict[str, str]:
        return dict(
            zip(self.manifest.samples.coco_id, self.manifest.samples.sample_id, strict=True)
        )

    def from_rows(self, rows: Sequence[Row], where: str) -> Iterator[Loose]:
        header = rows[0].cells if rows else {}
        wanted = (*BOX_SYNONYMS["xyxy"], _SCORES)
        numbers = [next((name for name in own if name in header), "") for own in wanted]
        labels = [name for name in header if name in _CLASSES or says_predicted(name)]
        if not all(numbers) or not (labels or self.column):
            raise InputError(
                f"{where}: expected rows with {', '.join(CORNERS)}, score and class, found "
                f"{some_of(header, 12) or 'none'}. Rename the columns."
            )
        corner_names = {name for own in BOX_SYNONYMS["xyxy"] for name in own if len(name) > 1}
        endings = tuple(f"_{name}" for name in corner_names)
        if doubles := [n for n in header if says_predicted(n) and n.endswith(endings)]:
            raise InputError(
                f"{where}: expected one box in each row, found {some_of(doubles)} beside "
                f"{some_of(numbers[:4])}. Keep only the predicted one, under the latter names."
            )
        images: dict[Loose, list[list[float]]] = {placed(row, where): [] for row in rows}
        rows = [row for row in rows if any(row.cells[name] for name in (*numbers, *labels))]
        table = PredictionTable(rows, self.classes, where)
        classes = table.labels(self._class_column(table, labels)) if rows else []
        values = number_columns(rows, numbers, where).tolist()
        for row, box, given in zip(rows, values, classes, strict=True):
            name = accepted_label(given, self.classes, f"{where}, line {row.line}")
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

    def completed(self, exam: Exam, answers: Pairs) -> Pairs:
        """Detectors write nothing for an image in which they found nothing."""
        answered = set()
        for key, boxes in answers:
            answered.add(key)
            if isinstance(boxes, _Shares) and (sample := exam.samples.get(key)):
                boxes = np.reshape(boxes, (-1, 6)) * ([sample.width, sample.height] * 2 + [1, 1])
            yield key, boxes
        yield from ((key, []) for key in exam.units.index if key not in answered)

    def save(self, exam: Exam, answers: Pairs, folder: Path) -> None:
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
