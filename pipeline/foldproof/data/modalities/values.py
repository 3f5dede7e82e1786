"""The modality of tabular data, in which a sample is the numbers in one row."""

from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from foldproof.data.modalities.base import Modality, SampleInput, ScannedSample, sample_files
from foldproof.data.raw_files import RawFile
from foldproof.links.discover import LinkSearches
from foldproof.links.pairs import link_table
from foldproof.utils.arrays import from_bytes, to_bytes
from foldproof.utils.errors import InputError, UnreadableError
from foldproof.utils.text import format_list
lazy from foldproof.links.rows.search import copied_rows

_PREVIEW_VALUES = 12


class ValuesModality(Modality):
    """A sample is loaded as a float32 vector, with NaN for an empty cell."""

    noun = "row"
    converted_suffix = ".npy"
    searches = implied_searches = ("near",)
    gaps = ("rows with added noise, or too few distinct values to tell a copy, are not linked",)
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

    def link_search(self, raw: Path, converted: Path, store: Path) -> LinkSearches:
        return LinkSearches(partial(self._link_copied_rows, raw, converted))

    def profile(self, samples: pd.DataFrame) -> dict[str, Any]:
        return {"values": int(samples.length.max())}

    def load(self, file: RawFile) -> np.ndarray:
        return from_bytes(file.read()).copy()

    def preview(self, file: RawFile, at: int | None = None) -> str:
        """List the first values with all of their digits, so that rounding can be seen."""
        values = (str(value).removesuffix(".0") for value in self.load(file))
        return format_list(values, _PREVIEW_VALUES)

    def _link_copied_rows(
        self, raw: Path, converted: Path, rows: pd.DataFrame, rejected: Collection[tuple[str, str]]
    ) -> pd.DataFrame:
        # Only an excluded row can have another length than the rest.
        rows = rows[rows.length == rows.length.mode()[0]].sort_values(["rel_path", "line"])
        # Equal rows that are no exact copies were told apart by their particulars.
        rows = rows.drop_duplicates("content_sha")
        values = np.stack([self.load(file) for file in sample_files(rows, raw, converted)])
        tables = rows.groupby(["rel_path", "split", "domain_id"]).ngroup().to_numpy()
        return link_table(rows, copied_rows(values, tables), rejected)
