"""Convert one image's raw boxes to pixels of the upright image, and find their faults."""

from typing import NamedTuple

import numpy as np

from foldproof.data.annotations.boxes import ImageBoxes
from foldproof.data.modalities.image.decode import Orientation

# The codes of the findings about boxes.
EMPTY = "empty-box"
INVERTED = "inverted-box"
OUTSIDE = "box-out-of-frame"
REPEATED = "repeated-box"
WRONG_SIZE = "box-size-mismatch"
REORIENTED = "boxes-turned"
UNKNOWN_FRAME = "box-orientation-unknown"
# These faults can exclude the whole image: with one box left out, it would be scored wrongly.
EXCLUSION_REASONS = {
    INVERTED: "a box is inverted",
    OUTSIDE: "a box lies outside",
    WRONG_SIZE: "annotation states another size",
    UNKNOWN_FRAME: "boxes may or may not be turned",
}
# A box may overhang by this many pixels, as tools disagree on whether the first pixel is 0 or 1.
_OVERHANG_TOLERANCE = 1.0
# The EXIF orientations that mirror each axis of the stored pixels, before any swap of the axes.
_MIRRORS_X = (2, 3, 7, 8)
_MIRRORS_Y = (3, 4, 6, 7)


class PlacedBoxes(NamedTuple):
    """One image's usable boxes, and the codes of the findings about them."""

    findings: list[str]
    # The reason for excluding the image, or "".
    exclusion: str = ""
    # [boxes, 4]: left, top, right and bottom, in pixels of the upright image.
    corners: np.ndarray = np.empty((0, 4))
    # Each box's position among the raw boxes.
    raw_indices: np.ndarray = np.empty(0, int)

    @classmethod
    def excluded_for(cls, code: str) -> PlacedBoxes:
        return cls([code], EXCLUSION_REASONS[code])


def place_boxes(
    marked: ImageBoxes, turn: int, stored: tuple[int, int], frame: str | None
) -> PlacedBoxes:
    """Scale, clip and reorient the raw boxes in `marked`, and drop the empty ones.

    `turn` is the image's EXIF orientation, and `stored` its size before that is applied. `frame`
    is the source's `box_frame`: whether boxes were drawn on the "stored" or the "upright" image.
    """
    orientation = Orientation(turn, stored)
    upright = orientation.upright_size
    if marked.size not in (None, stored, upright):
        return PlacedBoxes.excluded_for(WRONG_SIZE)
    if marked.size and stored != upright:
        # The size that the annotation states shows which way up it was drawn.
        frame = "stored" if marked.size == stored else "upright"
    if not orientation.is_upright and frame is None and marked.boxes:
        return PlacedBoxes.excluded_for(UNKNOWN_FRAME)
    must_reorient = not orientation.is_upright and frame == "stored"

    size = np.array(stored if must_reorient else upright, float)
    # [box, least or greatest corner, x or y]
    boxes = np.array([box.corners for box in marked.boxes], float).reshape(-1, 2, 2)
    if marked.normalised:
        boxes *= size
    if (boxes[:, 1] < boxes[:, 0]).any():
        return PlacedBoxes.excluded_for(INVERTED)
    if marked.from_bottom:
        boxes[..., 1] = size[1] - boxes[:, ::-1, 1]
    non_empty = np.flatnonzero((boxes[:, 1] > boxes[:, 0]).all(axis=1))
    clipped = boxes[non_empty].clip(0, size)
    if (clipped[:, 1] == clipped[:, 0]).any():
        return PlacedBoxes.excluded_for(OUTSIDE)

    findings = []
    if len(non_empty) < len(boxes):
        findings.append(EMPTY)
    if (np.abs(clipped - boxes[non_empty]) > _OVERHANG_TOLERANCE).any():
        findings.append(OUTSIDE)
    if must_reorient and len(non_empty):
        findings.append(REORIENTED)
        clipped = _reorient(clipped, orientation, size)
    # Adding zero turns -0.0 into 0.0.
    corners = clipped.reshape(-1, 4).round(3) + 0.0
    return PlacedBoxes(findings, corners=corners, raw_indices=non_empty)


def _reorient(boxes: np.ndarray, orientation: Orientation, size: np.ndarray) -> np.ndarray:
    """Move boxes of shape [box, corner, axis] from the stored pixels to the upright image."""
    is_mirrored = [orientation.exif_code in _MIRRORS_X, orientation.exif_code in _MIRRORS_Y]
    boxes = np.sort(np.where(is_mirrored, size - boxes, boxes), axis=1)
    return boxes[..., ::-1] if orientation.swaps_axes else boxes
