"""Give the reader a user's DataFrames, and lead from its samples back to their rows."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from foldproof.data.layouts.walk import RawFolder
from foldproof.data.readers.ids import are_file_names
from foldproof.data.readers.tables import column_key
from foldproof.data.reading.location import Location, absolute
from foldproof.data.reading.options import resolve_field
from foldproof.data.reading.reader import Reading
from foldproof.data.reading.side_tables import SideTable
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list

_CELLS_TO_PROBE = 20


class Frames:
    """DataFrames by name, each saved as a table with one line for each row."""

    def __init__(self, frames: Mapping[str, pd.DataFrame]) -> None:
        self.frames = dict(frames)
        self._folder = TemporaryDirectory(prefix="foldproof-")
        self.paths = {name: Path(self._folder.name, f"{name}.jsonl") for name in frames}
        for name, frame in frames.items():
            if frame.empty:
                raise InputError(f"{name}: expected a row for each sample, found none.")
            self.paths[name].write_text(_as_json_lines(name, frame), encoding="utf-8")

    def locate(self, path_column: str | None, root: Path | None) -> Location:
        """Return the files that the rows name, from `root` or the current folder, or else none."""
        start = root or Path.cwd()
        named = [
            absolute(start / str(cell))
            for frame in self.frames.values()
            for cell in _cells_naming_files(frame, path_column, start)
        ]
        files = [path for path in dict.fromkeys(named) if path.is_file()]
        if named and not files:
            raise InputError(
                f"Expected the files that the rows name, found none, as at {named[0]}. Give the "
                "folder that they start from as `root`. To compare the rows alone, drop the column."
            )
        table = self.paths.get("data")
        if not files:
            names = sorted(path.name for path in self.paths.values())
            return Location(RawFolder(Path(self._folder.name), names), table)
        common = Path(os.path.commonpath([path.parent for path in files]))
        # Class folders and part folders are only seen from above.
        top = start if root and common.is_relative_to(start) else common
        raw = RawFolder(top, sorted(path.relative_to(top).as_posix() for path in files))
        return Location(raw, table, sorted({path.parent for path in files}))

    def sample_ids(self, reading: Reading, name: str) -> pd.Series:
        """Return the id of each row's sample, by position, or "" where its file is not there."""
        ids = reading.samples_in(self.table(reading, name))
        lines = range(1, len(self.frames[name]) + 1)
        return ids.reindex(lines, fill_value="").reset_index(drop=True)

    def in_own_words(self, message: str) -> str:
        """Return a message that names the DataFrames, and not the files that stand for them."""
        for name, path in self.paths.items():
            message = message.replace(str(path), name)
        return message

    def table(self, reading: Reading, name: str) -> SideTable:
        return next(table for table in reading.tables if table.path == self.paths[name])


def _as_json_lines(name: str, frame: pd.DataFrame) -> str:
    # A named index is a column that pandas has set aside, and may well be the patient.
    levels = [level for level in frame.index.names if level and level not in frame]
    frame = frame.reset_index(levels) if levels else frame
    names = [str(column) for column in frame]
    keys = pd.Index(map(column_key, names))
    if keys.has_duplicates:
        repeated = format_list(keys[keys.duplicated()])
        raise InputError(f"{name}: expected each column once, found {repeated} twice. Rename one.")
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return "".join(
        json.dumps(dict(zip(names, row, strict=True)), default=_as_json) + "\n" for row in rows
    )


def _as_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _cells_naming_files(frame: pd.DataFrame, path_column: str | None, start: Path) -> pd.Series:
    """Return the cells of `path_column`, or without one, of the first column that names files."""
    by_key = {column_key(str(column)): cells.dropna() for column, cells in frame.items()}
    by_key |= (
        {column_key(str(frame.index.name)): frame.index.to_series()} if frame.index.name else {}
    )
    if path_column:
        return by_key[resolve_field("path", path_column, by_key)]
    for cells in by_key.values():
        probe = cells.iloc[:: len(cells) // _CELLS_TO_PROBE + 1]
        # Unlike Path.is_file, this answers for text of any length.
        if any(isinstance(cell, str | Path) and os.path.isfile(start / cell) for cell in probe):  # noqa: PTH113
            return cells
    # Without their files the rows would be compared by their numbers alone, and might pass.
    missing = (cells for cells in by_key.values() if are_file_names(cells.iloc[:_CELLS_TO_PROBE]))
    return next(missing, pd.Series([], dtype=object))
