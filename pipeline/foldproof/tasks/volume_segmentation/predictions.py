"""Predicted volume masks on disk: one NIfTI file for each case."""

from pathlib import Path
from typing import Any

from foldproof.data.annotations.masks.files import is_volume
from foldproof.data.modalities.volume.nifti import Volume, read_volume, write_volume
from foldproof.tasks.predictions.base import Pairs, PredictionFormat
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.text import safe_path


class VolumeFiles(PredictionFormat):
    wanted = "masks (<fold>/<id>.nii.gz)"
    saved_as = ".nii.gz"

    def holds_one(self, path: Path) -> bool:
        return is_volume(path.name) or super().holds_one(path)

    def decoded(self, path: Path) -> Any:
        return read_volume(path)

    def save(self, subset: FoldSubset, answers: Pairs, folder: Path) -> None:
        for unit, ids in answers:
            volume = grid_of(subset, unit.sample_id)._replace(voxels=ids)
            write_volume(folder / f"{safe_path(unit.Index)}.nii.gz", volume)


def grid_of(subset: FoldSubset, sample_id: str) -> Volume:
    """A converted mask has its scan's grid."""
    return read_volume(subset.mask_file(sample_id).path, header_only=True)
