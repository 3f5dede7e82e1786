"""The `signal` section of a dataset in params.yaml."""

import re
from typing import Literal, Self

from pydantic import PositiveFloat, PositiveInt, model_validator

from foldproof.utils.settings import Settings

# The id of a signal's window is that of its recording, followed by this.
WINDOW_NUMBER = re.compile(r"#\d{8,}$")


class SignalSettings(Settings):
    """A dataset's `signal` section: how its recordings are made uniform, and cut into samples."""

    rate: PositiveFloat | None = None
    """The sampling rate, in values a second, that every recording is resampled to. Without it,
    recordings with different rates stop the run."""

    channels: Literal["mono"] | list[str] | None = None
    """The channels to keep, by column name or else by number from 0, or `mono` for the mean of
    all. Without it, recordings with different channels stop the run."""

    window: PositiveInt | None = None
    """Cut each recording into samples of this many values, counted after resampling. The windows
    of one recording stay together in a split, and have its class."""

    hop: PositiveInt | None = None
    """The number of values from the start of one window to the start of the next. It needs
    `window`, which is also its default, so that windows do not overlap."""

    @model_validator(mode="after")
    def _hop_needs_a_window(self) -> Self:
        if self.hop and not self.window:
            raise ValueError("`hop` needs a `window`.")
        return self
