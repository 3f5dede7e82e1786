"""Arrays as bytes, in NumPy's own format."""

import io

import numpy as np


def to_bytes(array: np.ndarray) -> bytes:
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def from_bytes(data: bytes) -> np.ndarray:
    return np.load(io.BytesIO(data))
