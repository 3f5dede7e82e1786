"""Arrays as bytes, in NumPy's own format."""

import io
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from foldproof.utils.errors import UnreadableError


def to_bytes(array: np.ndarray) -> bytes:
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def from_bytes(data: bytes) -> np.ndarray:
    """Read-only, of what `to_bytes` gave."""
    start = 10 + int.from_bytes(data[8:10], "little")
    shape, is_fortran, dtype = _layout(data[8:start])
    return np.frombuffer(data, dtype, offset=start).reshape(shape, order="F" if is_fortran else "C")


# Parsing a header takes longer than reading a vector, and thousands share one.
@lru_cache(64)
def _layout(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    return np.lib.format.read_array_header_1_0(io.BytesIO(header))


def load_untrusted(source: Path | bytes, name: str | None = None) -> Any:
    """An array, an archive of arrays, or the one called `name` in it."""
    try:
        found = np.load(source if isinstance(source, Path) else io.BytesIO(source))
        return found if name is None else found[name]
    except FileNotFoundError, PermissionError:
        raise
    except Exception:  # the reader raises nearly anything on damaged bytes
        raise UnreadableError("not an array of numbers, or damaged") from None
