"""The modality of medical volumes, such as CT and MRI scans, in NIfTI files."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from PIL import Image
lazy from nibabel import orientations

from foldproof.data.modalities.base import Modality, SampleInput, ScannedSample
from foldproof.data.modalities.volume.channels import read_channels
from foldproof.data.modalities.volume.nifti import Volume, encode_volume, read_volume, write_volume
from foldproof.data.modalities.volume.preview import draw_middle_slices, draw_slice
from foldproof.data.raw_files import RawFile
from foldproof.data.readers.ids import PICTURE_VOLUME_SUFFIXES, VOLUME_SUFFIXES
from foldproof.links.discover import LinkSearches
from foldproof.utils.errors import InputError
from foldproof.utils.hashing import hash_bytes
from foldproof.utils.text import format_list
lazy from foldproof.data.modalities.volume.copies import volume_links

_PREVIEW_SIDE = 200


class VolumeModality(Modality):
    """Volumes with equal voxels are copies, in whatever order their axes are stored."""

    noun = "volume"
    suffixes: ClassVar[tuple[str, ...]] = VOLUME_SUFFIXES
    fallback_suffixes: ClassVar[tuple[str, ...]] = PICTURE_VOLUME_SUFFIXES
    joins_channel_files = True
    mask_suffix = ".nii.gz"
    searches = implied_searches = ("near",)
    gaps: ClassVar[tuple[str, ...]] = (
        "tilted or warped copies of a volume, and second scans, are not searched for",
    )
    columns: ClassVar[Mapping[str, Any]] = {"shape": "", "spacing": "", "channels": ""}

    def scan_sample(self, sample: SampleInput) -> list[ScannedSample]:
        data = sample.bytes()
        if sample.n_channel_files > 1:
            volume = read_channels(sample.path, sample.n_channel_files)
            joined = encode_volume(volume)
        else:
            volume, joined = read_volume(data), None
        return [describe_volume(data, volume, joined)]

    def link_search(self, raw: Path, converted: Path, store: Path) -> LinkSearches:
        return LinkSearches(partial(volume_links, raw, converted, store))

    def plain_values(self, path: Path) -> np.ndarray:
        return read_volume(path).voxels

    def profile(self, samples: pd.DataFrame) -> dict[str, Any]:
        profile = {}
        for column in ("shape", "spacing"):
            medians = samples[column].str.split(expand=True).astype(float).median()
            profile[f"median_{column}"] = " × ".join(f"{median:.4g}" for median in medians)
        return profile

    def item_fields(self, sample: Any) -> dict[str, Any]:
        size, spacing = sample.shape.split(), sample.spacing.split()
        return {"size": np.array(size, int), "spacing": np.array(spacing, float)}

    def load(self, file: RawFile) -> np.ndarray:
        """Return the voxels as float32, with the shape [channels, x, y, z]."""
        voxels = read_volume(file.read()).voxels_by_channel
        return np.moveaxis(voxels, -1, 0).astype(np.float32, order="C")

    def export_suffix(self, file: RawFile, sample: Any, with_mask: bool) -> str:
        """Return the file's own suffix, or NIfTI's for a case whose channel files were joined."""
        return ".nii.gz" if file.span else super().export_suffix(file, sample, with_mask)

    def channel_files(self, samples: pd.DataFrame) -> tuple[list[str], int]:
        """Name the channels by number: under any name but CT, nnU-Net standardises each scan."""
        counts = sorted(set(samples.channels))
        if len(counts) > 1:
            raise InputError(
                "--format nnunet: expected as many channels in every scan, found "
                f"{format_list(counts)}."
            )
        n_channels = int(counts[0])
        return [f"channel{number}" for number in range(n_channels)], n_channels

    def export_channel(self, file: RawFile, number: int, path: Path) -> None:
        volume = read_volume(file.read())
        voxels = volume.voxels_by_channel[..., number]
        write_volume(path, volume._replace(voxels=voxels))

    def preview(self, file: RawFile, at: int | None = None) -> Image.Image:
        """Draw the slice `at` of the first channel, or by default its three middle slices."""
        channel = self.load(file)[0]
        if at is None:
            return draw_middle_slices(channel, _PREVIEW_SIDE)
        return draw_slice(channel[..., at], _PREVIEW_SIDE)

    def large_preview(self, file: RawFile, side: int) -> Image.Image:
        return draw_middle_slices(self.load(file)[0], side)


def describe_volume(data: bytes, volume: Volume, converted: bytes | None) -> ScannedSample:
    """Return the record of a volume whose file, or first file, holds `data`."""
    axes = orientations.io_orientation(volume.affine)
    canonical = orientations.apply_orientation(volume.voxels, axes)
    content_key = hash_bytes(np.ascontiguousarray(canonical, np.float32).tobytes())
    shape = volume.voxels.shape
    columns = {
        "shape": " ".join(map(str, shape[:3])),
        "spacing": " ".join(f"{step:.6g}" for step in volume.spacing),
        "channels": str(shape[3] if len(shape) > 3 else 1),
    }
    return ScannedSample.of(data, content_key=content_key, columns=columns, converted=converted)
