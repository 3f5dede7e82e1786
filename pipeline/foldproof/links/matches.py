"""Tell whether two matches between keypoints speak for the same turn, zoom and shift."""

from typing import NamedTuple

import numpy as np

# How far the zoom and turn of two matches may differ, as a share of the zoom.
_ARROW_TOLERANCE = 0.5
# How far a keypoint may lie from where another match predicts it, as a share of their distance.
_PLACE_TOLERANCE = 0.35
# In pixels. Closer keypoints describe the same spot, and so do not confirm each other.
_MIN_DISTANCE = 4


class Matches(NamedTuple):
    """Matched keypoints of two pictures, as parallel arrays of complex numbers.

    Near each match, a point z of the first picture lies at `target + factor * (z - source)` in
    the second. For a mirrored match, the first picture is taken upside down.
    """

    source: np.ndarray
    target: np.ndarray
    factor: np.ndarray

    @classmethod
    def between(cls, first: np.ndarray, second: np.ndarray, is_mirrored: np.ndarray) -> Matches:
        """Match two equally long arrays of keypoints, one by one."""
        centres, arrows = (
            np.where(is_mirrored, first[field].conj(), first[field])
            for field in ("centre", "arrow")
        )
        return cls(centres, second["centre"], second["arrow"] / arrows)

    def take(self, chosen: np.ndarray | slice | tuple[slice, None]) -> Matches:
        return Matches(*(field[chosen] for field in self))

    def agree_with(self, others: Matches) -> np.ndarray:
        """Return whether each match and its counterpart in `others` fit one movement."""
        factor = (self.factor + others.factor) / 2
        source_step, target_step = others.source - self.source, others.target - self.target
        distance = np.abs(target_step)
        return (
            (np.abs(self.factor - others.factor) < _ARROW_TOLERANCE * np.abs(factor))
            & (np.abs(target_step - factor * source_step) < _PLACE_TOLERANCE * distance)
            & (distance > _MIN_DISTANCE)
        )
