"""Read the few elements of DICOM headers that foldproof uses, and no pixels."""

import os
from collections.abc import Sequence
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

from foldproof.data.modalities.dicom.files import is_dicom, open_dataset, without_quoting_errors
from foldproof.data.modalities.dicom.skim import skim
from foldproof.utils.errors import UnreadableError
from foldproof.utils.parallel import map_chunks


class Header(NamedTuple):
    """Elements as the file writes them. Some name a person, so no `Header` is stored or shown."""

    instance_uid: str = ""
    study_date: str = ""
    modality: str = ""
    manufacturer: str = ""
    institution: str = ""
    model: str = ""
    name: str = ""
    patient_id: str = ""
    birth_date: str = ""
    sex: str = ""
    body_part: str = ""
    study_uid: str = ""
    series_uid: str = ""
    instance_number: str = ""
    n_frames: str = ""
    height: int = 0
    width: int = 0


# The tag of each field of `Header`, in order.
_TAGS = (
    *(0x0008_0018, 0x0008_0020, 0x0008_0060, 0x0008_0070, 0x0008_0080, 0x0008_1090),
    *(0x0010_0010, 0x0010_0020, 0x0010_0030, 0x0010_0040, 0x0018_0015),
    *(0x0020_000D, 0x0020_000E, 0x0020_0013, 0x0028_0008, 0x0028_0010, 0x0028_0011),
)
_BYTES_TO_SKIM = 1 << 15

# A path, with the size and the time of change that its file had.
type _Version = tuple[str, int, int]


def read_headers(root: Path, paths: Sequence[str]) -> dict[str, Header]:
    """Return the header of each DICOM file among `paths`. A damaged one's is empty."""
    folder, known = root.resolve(), _known_headers(root.resolve())
    versions = [version for path in paths if (version := _version(folder, path))]
    missing = [version for version in versions if version not in known]
    chunks = map_chunks(partial(_read_chunk, folder), missing, "Reading headers")
    known.update(zip(missing, chain.from_iterable(chunks), strict=True))
    return {version[0]: header for version in versions if (header := known[version])}


@cache
def _known_headers(root: Path) -> dict[_Version, Header | None]:
    """Return what this process has read in a folder, since a command asks several times."""
    return {}


def _version(root: Path, path: str) -> _Version | None:
    try:
        status = os.stat(f"{root}/{path}")  # noqa: PTH116 - joining paths would take longer
    except OSError, ValueError:
        return None
    return path, status.st_size, status.st_ctime_ns


def _read_chunk(root: Path, versions: Sequence[_Version]) -> list[Header | None]:
    return [_read_header(root / path) for path, _, _ in versions]


def _read_header(path: Path) -> Header | None:
    try:
        with path.open("rb") as file:
            start = file.read(_BYTES_TO_SKIM)
            if not is_dicom(start):
                return None
            file.seek(0)
            values = skim(start, _TAGS, _TAGS[-1]) or _parse(file)
    except UnreadableError:
        return Header()
    except OSError:
        return None
    *texts, height, width = (values.get(tag, b"") for tag in _TAGS)
    sizes = (int.from_bytes(size, "little") for size in (height, width))
    return Header._make([*map(_decode, texts), *sizes])


def _parse(file: BinaryIO) -> dict[int, bytes]:
    """Return what `skim` would, by way of pydicom."""
    with without_quoting_errors():
        dataset = open_dataset(file, header_only=True)
        texts = {tag: dataset.get_item(tag).value or b"" for tag in _TAGS[:-2] if tag in dataset}
        sizes = {tag: dataset[tag].value or 0 for tag in _TAGS[-2:] if tag in dataset}
        return {
            **{tag: text if isinstance(text, bytes) else b"" for tag, text in texts.items()},
            **{tag: size.to_bytes(4, "little") for tag, size in sizes.items()},
        }


def _decode(value: bytes) -> str:
    try:
        return value.strip(b" \0").decode()
    except UnicodeDecodeError:
        return value.strip(b" \0").decode("latin-1")
