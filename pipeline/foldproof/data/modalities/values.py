"""The modality of tabular data, in which a sample is the numbers in one row."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from foldproof.data.modalities.base import Modality, SampleInput, ScannedSample
from foldproof.data.raw_files import RawFile
from foldproof.utils.arrays import from_bytes, to_bytes
from foldproof.utils.errors import InputError, UnreadableError
from foldproof.utils.text import format_list

_PREVIEW_VALUES = 12


class ValuesModality(Modality):
    """A sample is loaded as a float32 vector, with NaN for an empty cell."""

    noun = "row"
    converted_suffix = ".npy"
    gaps = ("rows that are only nearly equal are not searched for",)
    columns: ClassVar[Mapping[str, Any]] = {"length": 0}

    def scan_sample(self, sample: SampleInput) -> list[ScannedSample]:
        if np.isnan(sample.content).all():
            raise UnreadableError("no values")
        # Adding zero turns -0.0 into 0.0.
        converted = to_bytes((sample.content + 0.0).astype(np.float32))
        columns = {"length": len(sample.content)}
        return [ScannedSample.of(sample.bytes(), columns=columns, converted=converted)]

    def require_consistent(self, samples: pd.DataFrame) -> None:
        examples = samples.drop_duplicates("length")
        if len(examples) > 1:
            lengths = (f"{row.length} in {row.sample_id}" for row in examples.itertuples())
            raise InputError(
                f"Expected as many values in every row, found {format_list(lengths)}. If they are "
                "time series, give the source its `rate`."
            )

    def profile(self, samples: pd.DataFrame) -> dict[str, Any]:
        return {"values": int(samples.length.max())}

    def load(self, file: RawFile) -> np.ndarray:
        return from_bytes(file.read()).copy()

    def preview(self, file: RawFile, at: int | None = None) -> str:
        return format_list((f"{value:g}" for value in self.load(file)), _PREVIEW_VALUES)
