"""Recognise and open DICOM files, without letting pydicom quote their headers."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

lazy import pydicom

from foldproof.utils.errors import UnreadableError

START_SIZE = 132
_PREAMBLE_SIZE = 128
# Old files have no preamble. They start with a short element of group 2 or 8: its tag, and then
# its type and length, or its length alone.
_FIRST_ELEMENT = re.compile(
    rb"[\x02\x08]\0[\0-\x18]\0(?:[A-Z]{2}[\0-\x40]\0|[\0-\x40]\0\0\0)"
    rb"|\0\x08\0[\0-\x18][A-Z]{2}\0[\0-\x40]"
)

# These would print the value that they find fault with, which may be a patient's name.
warnings.filterwarnings("ignore", module="pydicom")
for _library in ("pydicom", "pylibjpeg", "openjpeg"):
    logging.getLogger(_library).propagate = False
    logging.getLogger(_library).addHandler(logging.NullHandler())


def is_dicom(data: bytes) -> bool:
    """Say whether a file that starts with these bytes is DICOM."""
    return data[_PREAMBLE_SIZE:START_SIZE] == b"DICM" or bool(_FIRST_ELEMENT.match(data))


def is_dicom_file(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return is_dicom(file.read(START_SIZE))
    except OSError:
        return False


def open_dataset(file: BinaryIO, header_only: bool = False) -> Any:
    """Parse a file. One that does not state its transfer syntax is given the one it was read in."""
    dataset = pydicom.dcmread(file, force=True, stop_before_pixels=header_only)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        dataset.file_meta.TransferSyntaxUID = {
            (True, True): pydicom.uid.ImplicitVRLittleEndian,
            (False, True): pydicom.uid.ExplicitVRLittleEndian,
            (False, False): pydicom.uid.ExplicitVRBigEndian,
        }[dataset.original_encoding]  # type: ignore[index]
    return dataset


@contextmanager
def without_quoting_errors() -> Iterator[None]:
    """Replace pydicom's errors, which may hold a value of the header, with a fixed reason."""
    try:
        yield
    except UnreadableError, MemoryError:
        raise
    except Exception:  # pydicom raises nearly anything on damaged bytes
        raise UnreadableError("damaged or cut short") from None
