"""Read and save predicted 3D masks as one NIfTI file for each scan."""

from pathlib import Path

from foldproof.data.modalities.volume.nifti import Volume, read_volume, write_volume
from foldproof.data.readers.ids import PICTURE_VOLUME_SUFFIXES, VOLUME_SUFFIXES
from foldproof.tasks.predictions.base import PredictionFormat
from foldproof.tasks.subset import FoldSubset, UnitPredictions
from foldproof.utils.text import safe_path


class VolumeFiles(PredictionFormat):
    """NIfTI files or pictures whose voxels are class ids."""

    expected_files = "masks (<fold>/<id>.nii.gz)"
    saved_suffix = ".nii.gz"

    def holds_one_prediction(self, path: Path) -> bool:
        is_volume = path.name.lower().endswith((*VOLUME_SUFFIXES, *PICTURE_VOLUME_SUFFIXES))
        return is_volume or super().holds_one_prediction(path)

    def decode(self, path: Path) -> Volume:
        return read_volume(path)

    def save(self, subset: FoldSubset, predictions: UnitPredictions, folder: Path) -> None:
        for unit, class_ids in predictions:
            volume = scan_grid(subset, unit.sample_id)._replace(voxels=class_ids)
            write_volume(folder / f"{safe_path(unit.key)}.nii.gz", volume)


def scan_grid(subset: FoldSubset, sample_id: str) -> Volume:
    """Return a scan's shape and affine, from the header of its converted mask, which has both."""
    return read_volume(subset.mask_file(sample_id).path, header_only=True)
