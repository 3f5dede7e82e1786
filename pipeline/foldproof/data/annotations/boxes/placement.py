"""Laying one image's raw boxes on its upright pixels, and noting what is wrong with them."""

from typing import NamedTuple

import numpy as np

from foldproof.data.annotations.boxes import ImageBoxes

EMPTY, INVERTED, OUTSIDE = "empty-box", "inverted-box", "box-out-of-frame"
WRONG_SIZE, TURNED, UNKNOWN_FRAME = "box-size-mismatch", "boxes-turned", "box-orientation-unknown"
REPEATED = "repeated-box"
# The reason for which such an image is withheld. With a box left out, it would be scored wrongly.
WITHHELD_FOR = {
    INVERTED: "a box is inverted",
    OUTSIDE: "a box lies outside",
    WRONG_SIZE: "annotation states another size",
    UNKNOWN_FRAME: "boxes may or may not be turned",
}
# Tools disagree on whether the first pixel is 0 or 1.
_SLACK = 1.0


class PlacedBoxes(NamedTuple):
    """`corners` are those of the raw boxes at the positions in `kept`."""

    findings: list[str]
    withheld: str = ""
    corners: np.ndarray = np.empty((0, 4))
    kept: np.ndarray = np.empty(0, int)


def place_boxes(
    marked: ImageBoxes, turn: int, stored: tuple[int, int], frame: str | None
) -> PlacedBoxes:
    """`turn` is the image's EXIF orientation, and `frame` what the user says boxes lie on."""
    upright = (stored[1], stored[0]) if turn > 4 else stored
    if marked.size not in (None, stored, upright):
        return PlacedBoxes([WRONG_SIZE], WITHHELD_FOR[WRONG_SIZE])
    if marked.size and stored != upright:
        frame = "stored" if marked.size == stored else "upright"
    if turn != 1 and frame is None and marked.boxes:
        return PlacedBoxes([UNKNOWN_FRAME], WITHHELD_FOR[UNKNOWN_FRAME])
    must_turn = turn != 1 and frame == "stored"
    size = np.array(stored if must_turn else upright, float)
    boxes = np.array([box.corners for box in marked.boxes], float).reshape(-1, 2, 2)
    boxes *= size if marked.normalised else 1
    if (boxes[:, 1] < boxes[:, 0]).any():
        return PlacedBoxes([INVERTED], WITHHELD_FOR[INVERTED])
    if marked.from_bottom:
        boxes[..., 1] = size[1] - boxes[:, ::-1, 1]
    kept = np.flatnonzero((boxes[:, 1] > boxes[:, 0]).all(axis=1))
    clipped = boxes[kept].clip(0, size)
    if (clipped[:, 1] == clipped[:, 0]).any():
        return PlacedBoxes([OUTSIDE], WITHHELD_FOR[OUTSIDE])
    findings = {
        EMPTY: len(kept) < len(boxes),
        OUTSIDE: (np.abs(clipped - boxes[kept]) > _SLACK).any(),
        TURNED: must_turn and len(kept),
    }
    corners = (_turned(clipped, turn, size) if must_turn else clipped).reshape(-1, 4).round(3)
    return PlacedBoxes(
        [code for code, applies in findings.items() if applies], "", corners + 0.0, kept
    )


def _turned(boxes: np.ndarray, turn: int, size: np.ndarray) -> np.ndarray:
    mirrored = [turn in (2, 3, 7, 8), turn in (3, 4, 6, 7)]
    boxes = np.sort(np.where(mirrored, size - boxes, boxes), axis=1)
    return boxes[..., ::-1] if turn > 4 else boxes
