"""Arrays as bytes, in NumPy's own format."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from foldproof.errors import UnreadableError


def to_bytes(array: np.ndarray) -> bytes:
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def from_bytes(data: bytes) -> np.ndarray:
    return np.load(io.BytesIO(data))


def load_untrusted(source: Path | bytes, name: str | None = None) -> Any:
    """An array, an archive of arrays, or the one called `name` in it."""
    try:
        found = np.load(source if isinstance(source, Path) else io.BytesIO(source))
        return found if name is None else found[name]
    except (FileNotFoundError, PermissionError):
        raise
    except Exception:  # the reader raises nearly anything on damaged bytes
        raise UnreadableError("not an array of numbers, or damaged") from None
