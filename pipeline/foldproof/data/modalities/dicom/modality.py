"""The modality of DICOM files whose every file is a sample, and gets the searches for images."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
from PIL import Image

from foldproof.data.modalities.base import Modality
from foldproof.data.modalities.dicom.files import is_dicom, is_dicom_file
from foldproof.data.modalities.dicom.headers import Header, read_headers
from foldproof.data.modalities.dicom.identities import HEADER_ROLES, header_fields
from foldproof.data.modalities.dicom.pixels import Frames, check_size
from foldproof.data.modalities.image.modality import ImageModality
from foldproof.data.raw_files import RawFile
from foldproof.data.readers.ids import DICOM_SUFFIXES, IMAGE_SUFFIXES
from foldproof.utils.errors import UnreadableError
from foldproof.utils.hashing import hash_file
from foldproof.utils.parallel import map_chunks
lazy from foldproof.data.modalities.image.scan import ImageRecord

# A picture that may show a name is reduced to this many pixels a side, where no text can be read.
_ILLEGIBLE_SIDE = 32


class DicomFiles(Modality):
    """What the two ways to read DICOM share: how files are known, and what their headers give."""

    is_known_by_content = True
    index_files = ("dicomdir",)
    header_roles = HEADER_ROLES
    default_group_scope: ClassVar[str | None] = "global"

    def recognises(self, path: Path) -> bool:
        return path.name.lower() not in self.index_files and is_dicom_file(path)

    def header_fields(self, root: Path, paths: Sequence[str]) -> pd.DataFrame:
        headers = read_headers(root, paths)
        # A file without a picture is no sample, and must not speak for or against an id.
        pictures = {path: header for path, header in headers.items() if header.width}
        return header_fields(root, pictures).reindex(paths, fill_value="")


class DicomModality(DicomFiles, ImageModality):
    """Other pictures may lie among the files, as their masks or as exported copies."""

    noun = "DICOM image"
    suffixes = (*DICOM_SUFFIXES, *IMAGE_SUFFIXES)
    read_as = "image"
    gaps = ("one patient under two ids is found only by a shared study or a copied picture",)

    def scan_for_exact_copies(
        self, samples: pd.DataFrame, raw: Path, converted: Path, store: Path
    ) -> pd.DataFrame:
        paths = samples.rel_path[samples.err == ""].tolist()
        headers = read_headers(raw, paths)
        if len(headers) < len(paths):
            return self.scan_dataset(samples, raw, converted, store)
        work = partial(_describe_files, raw.resolve())
        chunks = map_chunks(work, list(headers.items()), "Hashing files", prefer="threads")
        described = chain.from_iterable(chunks)
        records = [ImageRecord(err=err) if err else next(described) for err in samples.err]
        return samples.drop(columns="err").join(pd.DataFrame(records))

    def preview(self, file: RawFile, at: int | None = None) -> Image.Image:
        data, image = file.read(), super().preview(file)
        return image if is_dicom(data) and not Frames(data).may_show_text else make_illegible(image)

    def large_preview(self, file: RawFile, side: int) -> Image.Image:
        return self.preview(file)

    def profile(self, samples: pd.DataFrame) -> dict[str, Any]:
        return {f"median_{side}": int(samples[side].median()) for side in ("width", "height")}

    profile_table = Modality.profile_table  # type: ignore[assignment]


def make_illegible(image: Image.Image) -> Image.Image:
    """Blur a picture, so that its anatomy can be compared and its text cannot be read."""
    small = image.resize((_ILLEGIBLE_SIDE, _ILLEGIBLE_SIDE), Image.Resampling.BOX)
    return small.resize(image.size, Image.Resampling.BICUBIC)


def _describe_files(root: Path, files: Sequence[tuple[str, Header]]) -> list[ImageRecord]:
    return [_describe_file(root / path, header) for path, header in files]


def _describe_file(path: Path, header: Header) -> ImageRecord:
    """Return what can be recorded of a file without decoding it."""
    record = ImageRecord(hash_file(path), path.stat().st_size)
    n_frames = int(header.n_frames) if header.n_frames.isdecimal() else 1
    try:
        check_size(header.width, header.height, n_frames)
    except UnreadableError as error:
        return record._replace(err=str(error))
    return record._replace(width=header.width, height=header.height, pages=max(1, n_frames))
