"""Medical volumes, as NIfTI."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from PIL import Image
lazy from nibabel import orientations

from foldproof.data.modalities.base import Modality, SampleInput, ScannedSample
from foldproof.data.modalities.volume.nifti import read_volume
from foldproof.data.raw_files import RawFile
from foldproof.utils.hashing import hash_bytes

_DRAWN = 200


class VolumeModality(Modality):
    noun = "volume"
    gaps = ("resampled or cropped copies of a volume are not searched for",)
    columns: ClassVar[dict[str, Any]] = {"shape": "", "spacing": "", "channels": ""}

    def scan_sample(self, job: SampleInput) -> list[ScannedSample]:
        volume = read_volume(data := job.bytes())
        turn = orientations.io_orientation(volume.affine)
        upright = np.ascontiguousarray(orientations.apply_orientation(volume.voxels, turn), "f4")
        columns = {
            "shape": " ".join(map(str, volume.voxels.shape[:3])),
            "spacing": " ".join(f"{step:.6g}" for step in volume.spacing),
            "channels": str((*volume.voxels.shape, 1)[3]),
        }
        return [ScannedSample.of(data, likeness=hash_bytes(upright.tobytes()), columns=columns)]

    def profile(self, samples: pd.DataFrame) -> dict[str, Any]:
        medians = {
            name: samples[name].str.split(expand=True).astype(float).median()
            for name in ("shape", "spacing")
        }
        return {f"median_{k}": " × ".join(f"{n:.4g}" for n in v) for k, v in medians.items()}

    def about(self, sample: Any) -> dict[str, Any]:
        size, spacing = sample.shape.split(), sample.spacing.split()
        return {"size": np.array(size, int), "spacing": np.array(spacing, float)}

    def load(self, file: RawFile) -> np.ndarray:
        """[channels, x, y, z]"""
        voxels = read_volume(file.read()).voxels
        return np.moveaxis(voxels.reshape(*voxels.shape[:3], -1), -1, 0).astype(np.float32, "C")

    def preview(self, file: RawFile, at: int | None = None) -> Image.Image:
        """One slice, by default the middle one."""
        first = self.load(file)[0]
        plane = np.nan_to_num(np.rot90(first[..., first.shape[2] // 2 if at is None else at]))
        low, high = np.percentile(plane, [1, 99])
        grey = ((plane - low) / (high - low or 1)).clip(0, 1) * 255
        return Image.fromarray(grey.astype(np.uint8)).convert("RGB").resize((_DRAWN, _DRAWN))


MEDIUM = VolumeModality()
