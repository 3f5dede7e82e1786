"""`foldproof.audit` and `foldproof.groups`: audits of folders, tables and DataFrames."""

import json
import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldproof.api.audit_result import AuditResult
from foldproof.api.frames import Frames
from foldproof.audit.outcome import Outcome
from foldproof.audit.run import run_audit
from foldproof.data.manifest.groups import POSSIBLE_PREFIX, columns_with, join_ids
from foldproof.data.reading.location import absolute, locate
from foldproof.data.reading.options import NONE, ReadOptions
from foldproof.data.reading.questions import ask_about_reading
from foldproof.utils.errors import InputError, UndecidedError
from foldproof.utils.parts import Part
from foldproof.utils.settings import as_list
from foldproof.utils.strings import python_strings
from foldproof.utils.text import format_count, format_list

type PathName = str | PathLike[str]
type Rows = pd.DataFrame | pd.Series | np.ndarray
type PartData = Rows | PathName | Sequence[PathName] | None
type Fields = str | Sequence[str]

_ROWS = (pd.DataFrame, pd.Series, np.ndarray)


def audit(
    data: Rows | PathName | None = None,
    *,
    train: PartData = None,
    val: PartData = None,
    test: PartData = None,
    path: str | None = None,
    root: PathName | None = None,
    label: str | None = None,
    part: str | None = None,
    group: Fields = (),
    not_group: Fields = (),
    ignore: Fields = (),
    groups: PathName | None = None,
    pairs: PathName | None = None,
    images: str | None = None,
    recipe: PathName | None = None,
    settings: Mapping[str, Any] = {},
    predictions: Any = None,
    column: str | None = None,
) -> AuditResult:
    """Check a split for leaks, as `foldproof audit` does. A leak is a result, and raises nothing.

    `data` is a folder, a table's path or a DataFrame, and each part a DataFrame or paths. The files
    that DataFrames name are looked for below `root`. `settings` holds the keys of --set, and the
    other arguments are the command's options.
    """
    parts: dict[Part, PartData] = {"train": train, "val": val, "test": test}
    given = {"data": data, "train": train, "val": val, "test": test}
    frames = Frames(
        {name: _as_frame(name, own) for name, own in given.items() if isinstance(own, _ROWS)}
    )
    options = ReadOptions(
        parts={
            name: [frames.paths[name]]
            if name in frames.paths
            else list(map(absolute, _listed(own)))
            for name, own in parts.items()
            if own is not None
        },
        group=_listed(group),
        not_group=_listed(not_group),
        path=path,
        label=label,
        part=part,
        ignore=_listed(ignore),
        groups=absolute(groups) if groups else None,
        pairs=absolute(pairs) if pairs else None,
        images=images,
        recipe=str(recipe) if recipe else None,
        overrides=[f"{key}={json.dumps(value)}" for key, value in settings.items()],
    )
    if isinstance(data, str | PathLike):
        name, location = absolute(data).name, locate(absolute(data), options)
    elif frames.paths:
        name, location = "your data", frames.locate(path, absolute(root) if root else None)
    else:
        raise InputError(
            f"Expected a folder, a table or a DataFrame to audit, found {type(data).__name__}. "
            "Give it first, or give `train` and `test` as DataFrames."
        )
    if isinstance(predictions, str | PathLike):
        predictions = Path(predictions).expanduser()
    try:
        with python_strings():
            outcome = run_audit(name, location, options, predictions, column)
    except InputError as error:
        raise type(error)(frames.in_own_words(str(error))) from None
    return AuditResult(outcome, frames, location)


def _as_frame(name: str, rows: Rows) -> pd.DataFrame:
    if rows.ndim not in (1, 2):
        raise InputError(
            f"{name}: expected a row for each sample, found an array of the shape {rows.shape}. "
            "Save images as files, and give their paths."
        )
    return pd.DataFrame(rows)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, tuple) else as_list(value)


def groups(data: Rows, **options: Any) -> np.ndarray:
    """Return a number for each row, equal for rows that must stay on one side of any split.

    Give it to scikit-learn as `groups=`. The options are those of `audit`. Rows that share a
    possible id are kept together too, with a warning, unless `not_group` names it.
    """
    if not isinstance(data, _ROWS):
        raise InputError(
            f"Expected a DataFrame, found {type(data).__name__}. For a folder, use "
            "`foldproof.audit(folder).samples`, whose column `group` says the same."
        )
    result = audit(data, **{"part": NONE, **options})
    outcome, index = result.outcome, result.frames.frames["data"].index
    for question in ask_about_reading(outcome.reading, will_be_split=True):
        raise UndecidedError(f"Undecided: {question.message}. {question.advice}")
    ids = result.frames.sample_ids(outcome.reading, "data")
    errors = ids.map(outcome.manifest.by_id.err).fillna("not found")
    if (errors != "").any():
        rows = (f"{index[row]} ({error})" for row, error in errors[errors != ""].items())
        raise InputError(
            f"Expected a sample that can be read in every row, found none in "
            f"{format_count(int((errors != '').sum()), 'row')}: {format_list(rows, 3)}. Drop those "
            "rows, since nothing shows what they belong with."
        )
    return pd.factorize(ids.map(_with_possible_ids(outcome)))[0]


def _with_possible_ids(outcome: Outcome) -> pd.Series:
    """Return each sample's group, joined with those that share a possible id."""
    samples = outcome.manifest.by_id
    columns = [
        column
        for column in columns_with(POSSIBLE_PREFIX, samples)
        if (samples[samples[column] != ""].groupby(column).group.nunique() > 1).any()
    ]
    if not columns:
        return samples.group
    joined = pd.Series(
        join_ids(dict(samples[["group", *columns]].items()), len(samples)), samples.index
    )
    names = [column.removeprefix(POSSIBLE_PREFIX) for column in columns]
    advice = f"Say which are ids with group={names}, and which are not with not_group={names}."
    if 2 * joined.value_counts().max() > len(joined):
        raise UndecidedError(f"{format_list(names)} may be ids, and would join most rows. {advice}")
    warnings.warn(
        f"Rows that share {format_list(names)} were kept together. {advice}", stacklevel=3
    )
    return joined
