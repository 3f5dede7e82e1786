"""COCO's mAP. pycocotools matches the boxes; the average is taken here, where images have weights.

An image's matches are kept as text, so that scores.csv can give the score again: for each class
`id:objects`, then for each detection `score/marks`, with one mark for each of the ten thresholds.
"""

import contextlib
import io
from collections.abc import Callable, Sequence

import numpy as np
lazy from pycocotools.coco import COCO
lazy from pycocotools.cocoeval import COCOeval

SIZES = ("all", "small", "medium", "large")
THRESHOLDS = 10
_RECALLS = np.linspace(0, 1, 101)
_FALSE, _TRUE, _IGNORED = "0", "1", "-"


def match_boxes(
    truths: Sequence[np.ndarray], answers: Sequence[np.ndarray], most: int
) -> list[dict[str, str]]:
    """For each image, its matches by size of object.

    A truth is corners, class, area and whether it is a crowd; with a negative area it is ignored.
    An answer is corners, score and class.
    """
    found = []
    with contextlib.redirect_stdout(io.StringIO()):
        # One image at a time, so that only its own classes are walked through.
        for truth, answer in zip(truths, answers, strict=True):
            classes = sorted(
                {*truth[:, 4].astype(int).tolist(), *answer[:, 5].astype(int).tolist()}
            )
            sides = [
                [_entry(row, row[4], row[5]) | {"iscrowd": int(row[6])} for row in truth.tolist()],
                [_entry(row, row[5], None) | {"score": row[4]} for row in answer.tolist()],
            ]
            sets = [COCO(), COCO()]
            for coco, entries in zip(sets, sides, strict=True):
                coco.dataset = {
                    "images": [{"id": 1}],
                    "categories": [{"id": number} for number in classes],
                    "annotations": [each | {"id": n} for n, each in enumerate(entries, 1)],
                }
                coco.createIndex()
            evaluation = COCOeval(*sets, "bbox")
            evaluation.params.maxDets = [most]
            evaluation.evaluate()
            texts = [_as_text(each) for each in evaluation.evalImgs]
            found.append({size: ";".join(texts[at :: len(SIZES)]) for at, size in enumerate(SIZES)})
    return found


def _entry(row: list[float], class_id: float, area: float | None) -> dict[str, object]:
    width, height = row[2] - row[0], row[3] - row[1]
    return {
        "image_id": 1,
        "category_id": int(class_id),
        "bbox": [*row[:2], width, height],
        "area": width * height if area is None else area,
    }


def _as_text(result: dict[str, np.ndarray]) -> str:
    marks = np.where(result["dtIgnore"], _IGNORED, np.where(result["dtMatches"], _TRUE, _FALSE))
    pairs = zip(result["dtScores"], marks.T, strict=True)
    objects = np.count_nonzero(result["gtIgnore"] == 0)
    return " ".join(
        [f"{result['category_id']}:{objects}", *(f"{s!r}/{''.join(m)}" for s, m in pairs)]
    )


def precisions(matches: Sequence[str]) -> Callable[[np.ndarray], dict[int, np.ndarray]]:
    """Given each image's weight: for each class with objects, its AP at each threshold.

    Equal scores rank in the order of the images.
    """
    objects: dict[int, list[tuple[int, int]]] = {}
    detections: dict[int, list[tuple[float, int, str]]] = {}
    for image, text in enumerate(matches):
        for head, *rest in map(str.split, filter(None, text.split(";"))):
            class_id, count = map(int, head.split(":"))
            objects.setdefault(class_id, []).append((image, count))
            pairs = (each.split("/") for each in rest)
            detections.setdefault(class_id, []).extend((-float(s), image, m) for s, m in pairs)
    curves = {number: _Curves(objects[number], detections[number]) for number in sorted(objects)}
    return lambda weights: {
        number: ap for number, each in curves.items() if (ap := each.areas(weights)) is not None
    }


class _Curves:
    """One class's precision and recall, which change at true detections alone."""

    def __init__(
        self, objects: list[tuple[int, int]], ranked: list[tuple[float, int, str]]
    ) -> None:
        self._homes, self._counts = np.array(objects).T
        ranked.sort(key=lambda each: each[:2])
        self._images = np.array([image for _, image, _ in ranked], int)
        marks = np.array([list(each) for _, _, each in ranked], str).reshape(-1, THRESHOLDS).T
        self._true = [np.flatnonzero(each == _TRUE) for each in marks]
        self._ignored = [np.flatnonzero(each == _IGNORED) for each in marks]
        self._ignored_before = list(map(np.searchsorted, self._ignored, self._true, strict=True))

    def areas(self, weights: np.ndarray) -> np.ndarray | None:
        if not (objects := weights[self._homes] @ self._counts):
            return None
        own = weights[self._images]
        seen, found = own.cumsum(), []
        for true, ignored, before in zip(
            self._true, self._ignored, self._ignored_before, strict=True
        ):
            hits = own[true].cumsum()
            counted = seen[true] - np.append(0, own[ignored].cumsum())[before]
            envelope = np.maximum.accumulate(np.append(hits / np.maximum(counted, 1e-12), 0)[::-1])
            found.append(envelope[::-1][np.searchsorted(hits / objects, _RECALLS)].mean())
        return np.array(found)
