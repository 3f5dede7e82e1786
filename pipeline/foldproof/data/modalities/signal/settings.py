"""What a dataset can say about its recordings."""

from typing import Literal, Self

from pydantic import PositiveFloat, PositiveInt, model_validator

from foldproof.utils.settings import Settings


class SignalSettings(Settings):
    """`window` and `hop` count values at the common rate."""

    rate: PositiveFloat | None = None
    channels: Literal["mono"] | list[str] | None = None
    window: PositiveInt | None = None
    hop: PositiveInt | None = None

    @model_validator(mode="after")
    def _hop_needs_a_window(self) -> Self:
        if self.hop and not self.window:
            raise ValueError("`hop` needs a `window`.")
        return self
