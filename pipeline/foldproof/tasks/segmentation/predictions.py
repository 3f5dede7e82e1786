"""Predicted binary masks on disk: one black and white PNG for each image."""

from pathlib import Path
from typing import Any

import numpy as np

from foldproof.data.annotations.masks.raw_mask import read_raw_mask
from foldproof.tasks.predictions.base import Pairs
from foldproof.tasks.semantic_segmentation.predictions import ClassMapFiles
from foldproof.tasks.subset import FoldSubset


class MaskFiles(ClassMapFiles):
    def decoded(self, path: Path) -> Any:
        return read_raw_mask(path.read_bytes(), path.name).as_seen()

    def save(self, subset: FoldSubset, answers: Pairs, folder: Path) -> None:
        super().save(
            subset, ((unit, mask.astype(np.uint8) * 255) for unit, mask in answers), folder
        )
