"""Run an audit: read the data and its split, search for links, and check the split."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from foldproof.audit.checks import list_gaps, run_checks, to_fold
from foldproof.audit.leaked import find_leaked
from foldproof.audit.outcome import Outcome
from foldproof.audit.price import LeakPrice, price_leak
from foldproof.data.layouts.roles import FIELD
from foldproof.data.manifest.build import build_manifest
from foldproof.data.manifest.convert import convert_dataset
from foldproof.data.reading.location import Location
from foldproof.data.reading.options import ReadOptions
from foldproof.data.reading.reader import Reading, read_dataset
from foldproof.splits.model import Fold
from foldproof.utils.errors import InputError
from foldproof.utils.parallel import status
from foldproof.utils.store import user_store
from foldproof.utils.text import format_list


def run_audit(
    name: str,
    location: Location,
    options: ReadOptions,
    predictions: Any = None,
    column: str | None = None,
    on_read: Callable[[Reading], None] = lambda reading: None,
) -> Outcome:
    """Audit the data at `location`. `on_read` is called before the search, which takes the time.

    `predictions` and their `column` are those of `price_leak`.
    """
    scratch = TemporaryDirectory(prefix="foldproof-")
    converted = Path(scratch.name, "converted")
    converted.mkdir()
    with status("Reading the data"):
        curated = Path(scratch.name, "curated")
        reading = read_dataset(location, options, curated, _are_masks(predictions))
    on_read(reading)
    root, settings = reading.raw.root, reading.settings
    with status("Searching for links"):
        labels = convert_dataset(reading.labels, settings, root, converted)
        manifest = build_manifest(labels, settings, root, converted, user_store())
    reading = replace(reading, split=reading.split.with_windows(manifest.samples.sample_id))

    fold = to_fold(reading.split, manifest) if reading.split.parts else None
    with status("Checking the split"):
        findings = run_checks(reading, manifest, fold)
        leaked = find_leaked(manifest, fold or Fold([], [], []), reading.group_name)
    outcome = Outcome(
        name, reading, manifest, fold, findings, list_gaps(reading, manifest), leaked, scratch
    )
    if predictions is None:
        return outcome
    with status("Scoring the predictions"):
        return replace(outcome, price=_price(outcome, predictions, column))


def _are_masks(predictions: Any) -> bool:
    """Say whether predictions are a folder, or arrays by name, and so no table of labels."""
    if isinstance(predictions, Mapping):
        return np.ndim(next(iter(predictions.values()), "")) > 1
    return isinstance(predictions, Path) and predictions.is_dir()


def _price(outcome: Outcome, predictions: Any, column: str | None) -> LeakPrice:
    reading = outcome.reading
    if not outcome.scored_ids:
        raise InputError(
            "--predictions: expected a test part to score them on, found no split. Name the parts "
            "with --train and --test, or with --part."
        )
    if reading.notes and outcome.manifest.classes.empty:
        raise InputError(
            "--predictions: expected labels to score them against, but could not read "
            f"{format_list(reading.notes)}."
        )
    label_fields = FIELD.findall(reading.settings.used_sources[0].label or "")
    return price_leak(
        outcome.manifest,
        reading.raw.root,
        outcome.converted,
        outcome.scored_ids,
        set(outcome.scored_leaks.index),
        predictions,
        _own_rows(reading, set(outcome.scored_ids)),
        next((name for name in label_fields if name in reading.description.columns), None),
        column=column,
    )


def _own_rows(reading: Reading, ids: set[str]) -> pd.DataFrame | None:
    """Return the user's own rows of these samples, from the shortest table that has them all."""
    for table in sorted(reading.tables, key=lambda table: len(table.cells)):
        if len(table.cells) >= len(ids):
            rows = reading.samples_in(table)
            rows = rows[rows.isin(ids)]
            if rows.nunique() == len(ids) and table.cells.index.is_unique:
                return table.cells.loc[rows.index].set_axis(rows.to_numpy())
    return None
