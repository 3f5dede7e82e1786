"""Time series and speech, and the `Recording` that each of their file formats is read into."""

from typing import NamedTuple

import numpy as np

# The most values that a recording may have, over all of its channels.
MAX_VALUES = 500_000_000
TOO_LONG = f"longer than the limit of {MAX_VALUES:,} values"


class Recording(NamedTuple):
    """Evenly spaced values of one or more channels."""

    # [time, channels], with NaN where a value is missing.
    values: np.ndarray
    channels: list[str]
    # Values a second, if the file shows it.
    rate: float | None = None

    @classmethod
    def with_numbered_channels(cls, values: np.ndarray, rate: float | None = None) -> Recording:
        """Name the channels "0", "1" and so on, for a format that has no names."""
        return cls(values, [str(number) for number in range(values.shape[1])], rate)
