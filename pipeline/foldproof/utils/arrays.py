"""Convert arrays to and from bytes in NumPy's .npy format."""

import io
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from foldproof.utils.errors import UnreadableError

# A .npy file has eight bytes of magic and version, two for the header's length, and the header.
_LENGTH_START = 8
_HEADER_START = 10


def to_bytes(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def from_bytes(data: bytes) -> np.ndarray:
    """Return a read-only view of the array that `to_bytes` turned into `data`."""
    header_end = _HEADER_START + int.from_bytes(data[_LENGTH_START:_HEADER_START], "little")
    shape, is_fortran, dtype = _parse_header(data[_LENGTH_START:header_end])
    values = np.frombuffer(data, dtype, offset=header_end)
    return values.reshape(shape, order="F" if is_fortran else "C")


# Parsing a header takes longer than reading a vector, and thousands share one.
@lru_cache(64)
def _parse_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    return np.lib.format.read_array_header_1_0(io.BytesIO(header))


def load_untrusted(source: Path | bytes, name: str | None = None) -> Any:
    """Load a user's .npy array or .npz archive, or only the array called `name` in the archive."""
    try:
        loaded = np.load(source if isinstance(source, Path) else io.BytesIO(source))
        return loaded if name is None else loaded[name]
    except FileNotFoundError, PermissionError:
        raise
    except Exception:  # the reader raises nearly anything on damaged bytes
        raise UnreadableError("not an array of numbers, or damaged") from None
