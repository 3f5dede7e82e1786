"""Predicted class maps on disk: one PNG of class ids for each image."""

from pathlib import Path
from typing import Any

from foldproof.data.annotations.masks.files import write_mask
from foldproof.data.annotations.masks.raw_mask import read_raw_mask
from foldproof.data.readers.ids import is_image
from foldproof.tasks.predictions.base import Pairs, PredictionFormat
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.text import safe_path


class ClassMapFiles(PredictionFormat):
    wanted = "masks (<fold>/<id>.png)"
    saved_as = ".png"

    def holds_one(self, path: Path) -> bool:
        return is_image(path.name) or super().holds_one(path)

    def decoded(self, path: Path) -> Any:
        return read_raw_mask(path.read_bytes(), path.name).values

    def save(self, subset: FoldSubset, answers: Pairs, folder: Path) -> None:
        for unit, ids in answers:
            write_mask(folder / f"{safe_path(unit.Index)}.png", ids)
