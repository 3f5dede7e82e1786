"""Read the few elements of DICOM headers that foldproof uses, and no pixels."""

import os
from collections.abc import Sequence
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

lazy from pydicom.filereader import read_partial

from foldproof.data.modalities.dicom.files import START_SIZE, is_dicom, without_quoting_errors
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
_LAST_TAG = _TAGS[-1]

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
            if not is_dicom(file.read(START_SIZE)):
                return None
            file.seek(0)
            with without_quoting_errors():
                dataset = read_partial(file, _is_past_header, force=True, specific_tags=[*_TAGS])
                texts = (_text(dataset.get_item(tag)) for tag in _TAGS[:-2])
                return Header(*texts, dataset.get("Rows") or 0, dataset.get("Columns") or 0)  # type: ignore[call-arg, arg-type]
    except UnreadableError:
        return Header()
    except OSError:
        return None


def _is_past_header(tag: int, value_type: str | None, length: int) -> bool:
    # The tag's own comparison is written in Python, and would take a fifth of the time.
    return int.__gt__(tag, _LAST_TAG)


def _text(element: Any) -> str:
    """Return an element's text from its bytes, which is several times faster than converting it."""
    value = getattr(element, "value", None) or b""
    if not isinstance(value, bytes):
        return str(value)
    try:
        return value.strip(b" \0").decode()
    except UnicodeDecodeError:
        return value.strip(b" \0").decode("latin-1")
