"""The numbers in a table's row."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from foldproof.data.modalities.base import Modality, SampleInput, ScannedSample
from foldproof.data.raw_files import RawFile
from foldproof.utils.arrays import from_bytes, to_bytes
from foldproof.utils.errors import InputError, UnreadableError
from foldproof.utils.hashing import hash_bytes
from foldproof.utils.text import format_list


class ValuesModality(Modality):
    noun = "row"
    converted_suffix = ".npy"
    gaps = ("rows that are only nearly equal are not searched for",)
    columns: ClassVar[Mapping[str, Any]] = {"length": 0}

    def scan_sample(self, sample: SampleInput) -> list[ScannedSample]:
        if np.isnan(sample.content).all():
            raise UnreadableError("no values")
        converted = to_bytes((sample.content + 0.0).astype(np.float32))
        about: Any = {"columns": {"length": len(sample.content)}, "converted": converted}
        return [ScannedSample.of(sample.bytes(), content_key=hash_bytes(sample.bytes()), **about)]

    def require_consistent(self, samples: pd.DataFrame) -> None:
        if len(firsts := samples.drop_duplicates("length")) > 1:
            found = (f"{row.length} in {row.sample_id}" for row in firsts.itertuples())
            raise InputError(
                f"Expected as many values in every row, found {format_list(found)}. If they are time "
                "series, give the source its `rate`."
            )

    def profile(self, samples: pd.DataFrame) -> dict[str, Any]:
        return {"values": int(samples.length.max())}

    def load(self, file: RawFile) -> np.ndarray:
        return from_bytes(file.read()).copy()

    def preview(self, file: RawFile, at: int | None = None) -> str:
        return format_list((f"{value:g}" for value in self.load(file)), 12)
