"""The modality of DICOM series, each of which is one sample and is converted to NIfTI."""

import gzip
import io
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from posixpath import dirname

import numpy as np
from PIL import Image

from foldproof.data.modalities.base import SampleInput, ScannedSample
from foldproof.data.modalities.dicom.geometry import read_slices, stack_slices
from foldproof.data.modalities.dicom.headers import read_headers
from foldproof.data.modalities.dicom.modality import DicomFiles, DicomModality, make_illegible
from foldproof.data.modalities.dicom.pixels import Frames
from foldproof.data.modalities.volume.modality import VolumeModality, describe_volume
from foldproof.data.modalities.volume.nifti import HEADER_SIZE, check_voxel_count, encode_volume
from foldproof.data.raw_files import RawFile
from foldproof.data.readers.ids import DICOM_SUFFIXES

# The description of a converted volume whose slices may show a name.
_MAY_SHOW_TEXT = "may hold burned-in text"


class DicomSeriesModality(DicomFiles, VolumeModality):
    """The files of one series in one folder are a sample, which is named after the first."""

    noun = "DICOM volume"
    suffixes = DICOM_SUFFIXES
    fallback_suffixes = ()
    joins_channel_files = False
    read_as = "volume"
    gaps = (*VolumeModality.gaps, *DicomModality.gaps)

    def join_files(self, root: Path, paths: Sequence[str]) -> dict[str, list[str]]:
        series = defaultdict(list)
        for path, header in read_headers(root, sorted(paths)).items():
            if header.series_uid:
                key = (dirname(path), header.patient_id, header.study_uid, header.series_uid)
                series[key].append(path)
        return {first: others for first, *others in series.values()}

    def scan_sample(self, sample: SampleInput) -> list[ScannedSample]:
        data = sample.bytes()
        first = Frames(data)
        check_voxel_count(first.n_pixels * (1 + len(sample.further_files)))
        slices, may_show_text, n_voxels = read_slices(first), first.may_show_text, first.n_pixels
        for name in sample.further_files:
            frames = Frames(sample.path.with_name(name).read_bytes())
            check_voxel_count(n_voxels := n_voxels + frames.n_pixels)
            slices += read_slices(frames)
            may_show_text |= frames.may_show_text
        volume = stack_slices(slices)
        converted = encode_volume(volume, _MAY_SHOW_TEXT if may_show_text else "")
        return [describe_volume(data, volume, converted)]

    def plain_values(self, path: Path) -> np.ndarray | None:
        return None

    def preview(self, file: RawFile, at: int | None = None) -> Image.Image:
        return _hide_text(super().preview(file, at), file)

    def large_preview(self, file: RawFile, side: int) -> Image.Image:
        return _hide_text(super().large_preview(file, side), file)


def _hide_text(image: Image.Image, file: RawFile) -> Image.Image:
    header = gzip.GzipFile(fileobj=io.BytesIO(file.read())).read(HEADER_SIZE)
    return make_illegible(image) if _MAY_SHOW_TEXT.encode() in header else image
