"""Share out a user's own rows among the parts of a corrected split."""

import warnings
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldproof.api.frames import Frames
from foldproof.audit.fix import FixPlan
from foldproof.audit.outcome import Outcome
from foldproof.data.readers.tables import column_key
from foldproof.data.reading.part_fields import PartField, find_part_column
from foldproof.data.reading.reader import Reading
from foldproof.utils.parts import PARTS
from foldproof.utils.text import format_count


class FixedSplit(NamedTuple):
    """A corrected split. The parts are your own rows if you gave DataFrames, else of `samples`."""

    train: pd.DataFrame
    val: pd.DataFrame
    test: pd.DataFrame
    # A row for each sample that was dropped or moved, with the reason.
    changes: pd.DataFrame

    def __repr__(self) -> str:
        sizes = (f"{name}: {format_count(len(own), 'row')}" for name, own in self._asdict().items())
        return f"FixedSplit({', '.join(sizes)})"


def apply_plan(plan: FixPlan, outcome: Outcome, frames: Frames) -> FixedSplit:
    """Return the rows of each part: of the DataFrames if those hold the split, else of samples."""
    names = ["data"] if "data" in frames.frames else list(frames.frames)
    is_whole = names == ["data"] or (names and outcome.reading.split.parts.keys() <= set(names))
    if is_whole:
        rows = _divide_frames(frames, names, outcome.reading, plan.parts)
    else:
        samples = outcome.samples.drop(columns="leak")
        samples["split"] = samples.sample_id.map(plan.parts)
        rows = {part: samples[samples.split == part] for part in PARTS}
    return FixedSplit(rows["train"], rows["val"], rows["test"], plan.changes)


def _divide_frames(
    frames: Frames, names: list[str], reading: Reading, parts: Mapping[str, str]
) -> dict[str, pd.DataFrame]:
    cells = pd.concat({name: frames.table(reading, name).cells for name in names}).fillna("")
    ids = pd.concat({name: frames.sample_ids(reading, name) for name in names}).set_axis(
        cells.index
    )
    origins = pd.Series(cells.index.get_level_values(0), cells.index)
    new_parts = ids.map(parts)
    if n_absent := int((ids == "").sum()):
        message = f"Left out {format_count(n_absent, 'row')} whose file was not found."
        warnings.warn(message, stacklevel=4)

    # With FIELD=A,B the column holds a fact, such as the hospital, which no split changes.
    option = reading.options.part
    field = None if "=" in (option or "") else find_part_column(cells, option)
    stated = cells[field.name].map(field.part_by_value) if field else origins
    # A sample that was listed in two parts keeps the rows of one, and a repeated row counts once.
    source = stated.where(stated == new_parts).groupby(ids).transform("first")
    source = source.fillna(stated.groupby(ids).transform("first"))
    is_repeat = cells.duplicated() & ids.duplicated() & (stated.groupby(ids).shift() == stated)
    new_parts = new_parts.where(((stated == source) | stated.isna()) & ~is_repeat)

    own = {name: frames.frames[name] for name in names}
    if field:
        own = _restate(own, field, stated, new_parts)
    divided = {}
    for part in PARTS:
        home = part if part in own else names[0]
        order = sorted(names, key=lambda name: name != home)
        pieces = [own[name][(new_parts[name] == part).to_numpy()] for name in order]
        # An empty piece would bring its columns along.
        divided[str(part)] = pd.concat([piece for piece in pieces if len(piece)] or pieces[:1])
    return divided


def _restate(
    frames: Mapping[str, pd.DataFrame], field: PartField, stated: pd.Series, new_parts: pd.Series
) -> dict[str, pd.DataFrame]:
    """Return the frames with each moved row's new part in the column of parts, in its own words."""
    columns = {
        name: position
        for name, frame in frames.items()
        for position, column in enumerate(frame)
        if column_key(str(column)) == field.name
    }
    words = {
        part: frames[name].iloc[int(np.argmax(stated[name] == part)), position]
        for name, position in columns.items()
        for part in stated[name].dropna().unique()
    }
    restated = {name: frame.copy() for name, frame in frames.items()}
    for name, position in columns.items():
        for part, word in words.items():
            has_moved = (new_parts[name] == part) & (stated[name] != part)
            restated[name].iloc[np.flatnonzero(has_moved), position] = word
    return restated
