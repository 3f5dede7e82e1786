"""Medical volumes, as NIfTI."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from PIL import Image
lazy from nibabel import orientations

from foldproof.data.modalities.base import Modality, SampleInput, ScannedSample
from foldproof.data.modalities.volume.nifti import read_volume, write_volume
from foldproof.data.raw_files import RawFile
from foldproof.data.readers.ids import (
    VOLUME_SUFFIXES,
)
from foldproof.utils.errors import InputError
from foldproof.utils.hashing import hash_bytes
from foldproof.utils.text import format_list

_DRAWN = 200


class VolumeModality(Modality):
    noun = "volume"
    suffixes = VOLUME_SUFFIXES
    mask_suffix = ".nii.gz"
    gaps = ("resampled or cropped copies of a volume are not searched for",)
    columns: ClassVar[Mapping[str, Any]] = {"shape": "", "spacing": "", "channels": ""}

    def scan_sample(self, sample: SampleInput) -> list[ScannedSample]:
        volume = read_volume(data := sample.bytes())
        turn = orientations.io_orientation(volume.affine)
        upright = np.ascontiguousarray(orientations.apply_orientation(volume.voxels, turn), "f4")
        columns = {
            "shape": " ".join(map(str, volume.voxels.shape[:3])),
            "spacing": " ".join(f"{step:.6g}" for step in volume.spacing),
            "channels": str((*volume.voxels.shape, 1)[3]),
        }
        return [ScannedSample.of(data, content_key=hash_bytes(upright.tobytes()), columns=columns)]

    def profile(self, samples: pd.DataFrame) -> dict[str, Any]:
        medians = {
            name: samples[name].str.split(expand=True).astype(float).median()
            for name in ("shape", "spacing")
        }
        return {f"median_{k}": " × ".join(f"{n:.4g}" for n in v) for k, v in medians.items()}

    def item_fields(self, sample: Any) -> dict[str, Any]:
        size, spacing = sample.shape.split(), sample.spacing.split()
        return {"size": np.array(size, int), "spacing": np.array(spacing, float)}

    def load(self, file: RawFile) -> np.ndarray:
        """[channels, x, y, z]"""
        voxels = read_volume(file.read()).voxels
        return np.moveaxis(voxels.reshape(*voxels.shape[:3], -1), -1, 0).astype(np.float32, "C")

    def channel_files(self, samples: pd.DataFrame) -> tuple[list[str], int]:
        """nnU-Net standardises each scan by itself under any channel name but CT."""
        counts = sorted(set(samples.channels))
        if len(counts) > 1:
            raise InputError(
                "--format nnunet: expected as many channels in every scan, found "
                f"{format_list(counts)}."
            )
        return [f"channel{number}" for number in range(int(counts[0]))], int(counts[0])

    def export_channel(self, file: RawFile, number: int, path: Path) -> None:
        volume = read_volume(file.read())
        voxels = volume.voxels.reshape(*volume.voxels.shape[:3], -1)[..., number]
        write_volume(path, volume._replace(voxels=voxels))

    def preview(self, file: RawFile, at: int | None = None) -> Image.Image:
        """One slice, by default the middle one."""
        first = self.load(file)[0]
        plane = np.nan_to_num(np.rot90(first[..., first.shape[2] // 2 if at is None else at]))
        low, high = np.percentile(plane, [1, 99])
        grey = ((plane - low) / (high - low or 1)).clip(0, 1) * 255
        return Image.fromarray(grey.astype(np.uint8)).convert("RGB").resize((_DRAWN, _DRAWN))
