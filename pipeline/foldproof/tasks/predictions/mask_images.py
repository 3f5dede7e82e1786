"""Read and save predicted masks as one PNG file for each image or episode."""

from pathlib import Path

import numpy as np

from foldproof.data.annotations.masks.files import write_mask
from foldproof.data.annotations.masks.raw_mask import read_raw_mask
from foldproof.data.readers.ids import is_image
from foldproof.tasks.predictions.base import PredictionFormat
from foldproof.tasks.subset import FoldSubset, UnitPredictions
from foldproof.utils.text import safe_path


class ClassMapFiles(PredictionFormat):
    """Grey or palette images whose pixels are class ids."""

    expected_files = "masks (<fold>/<id>.png)"
    saved_suffix = ".png"

    def holds_one_prediction(self, path: Path) -> bool:
        return is_image(path.name) or super().holds_one_prediction(path)

    def decode(self, path: Path) -> np.ndarray:
        return read_raw_mask(path.read_bytes(), path.name).values

    def save(self, subset: FoldSubset, predictions: UnitPredictions, folder: Path) -> None:
        for unit, class_ids in predictions:
            write_mask(folder / f"{safe_path(unit.key)}.png", class_ids)


class BinaryMaskFiles(ClassMapFiles):
    """Black and white images, in which the object is white."""

    def decode(self, path: Path) -> np.ndarray:
        return read_raw_mask(path.read_bytes(), path.name).as_seen()

    def save(self, subset: FoldSubset, predictions: UnitPredictions, folder: Path) -> None:
        images = ((unit, mask.astype(np.uint8) * 255) for unit, mask in predictions)
        super().save(subset, images, folder)
