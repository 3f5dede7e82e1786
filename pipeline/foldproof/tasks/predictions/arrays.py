"""Convert a user's tensors to NumPy, without importing torch."""

from typing import Any

import numpy as np


def as_array(value: Any) -> np.ndarray:
    """Return a tensor, or anything like an array, as a NumPy array.

    A tensor may be on a GPU, carry gradients, or be of a type that NumPy lacks, such as bfloat16.
    """
    if hasattr(value, "detach"):
        if value.is_floating_point():
            value = value.float()
        value = value.detach().cpu()
    return np.asarray(value)
