"""Refuse labels that are not classes: measurements, or several labels in one cell."""

import re
from collections import defaultdict

import pandas as pd

from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list

_NUMBER_WITH_UNIT = re.compile(r"([-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d+)?)\s*([^\W\d]*|%)")
# Grades and stages are numbers too, but there are few of them.
_MOST_GRADES = 12
# These signs seldom stand inside the name of one class.
_LIST_SIGNS = ("|", ";", "\n")
_OTHER_SEPARATORS = (",", "+", "&", "/", " ")


def require_single_labels(labels: LabelledSamples, settings: DatasetSettings) -> None:
    """Raise an error if the labels do not look like classes. Declared classes are believed."""
    annotation = labels.annotation
    if not annotation.one_class_per_sample or annotation.classes_are_groups or settings.classes:
        return
    counts = labels.samples.class_id.map(labels.classes.canonical_name).value_counts().sort_index()
    if _are_measurements(counts):
        examples = format_list(counts.index, 4)
        found = f"{len(counts):,} different numbers ({examples}), as of a measurement"
        advice = "There is no regression task yet: put the values into a few named ranges"
    elif combined := _combined_labels(list(counts.index)):
        found = "several labels in one cell, such as " + format_list(map(repr, combined), 3)
        advice = "There is no multi-label task yet: make a benchmark for each label"
    else:
        return
    raise InputError(
        f"Expected one class for each sample, found {found}. {advice}, or choose another column "
        "with the source's `class`. If each really is one class, list them under the dataset's "
        "`classes` in params.yaml."
    )


def _are_measurements(counts: pd.Series) -> bool:
    """Say whether the labels that index `counts` are measured values, such as ages.

    Class numbers run without gaps or are about equally frequent. Measured values are neither.
    """
    matches = [_NUMBER_WITH_UNIT.fullmatch(name.casefold()) for name in counts.index]
    numbers = [match for match in matches if match]
    units = {match[2] for match in numbers}
    # A few cells may say "unknown" or ">89".
    if len(numbers) < max(5, 0.8 * len(counts)) or len(units) > 3:
        return False
    values = sorted(float(match[1].replace(",", ".")) for match in numbers)
    are_whole = all(value.is_integer() for value in values)
    if are_whole and values[0] <= 1 and values[-1] - values[0] < len(values):
        return False
    if len(values) <= _MOST_GRADES:
        return bool(counts.median() == 1)
    return bool(not are_whole or counts.median() < 3 or counts.max() > 3 * counts.min())


def _combined_labels(names: list[str]) -> list[str]:
    """Return the names that are lists of labels, judged by how their pieces recur."""
    for separator in (*_LIST_SIGNS, *_OTHER_SEPARATORS):
        pieces = {name: _split_label(name, separator) for name in names}
        combined = [name for name in names if len(pieces[name]) > 1]
        if combined and _are_lists(list(pieces.values()), separator):
            return combined
    return []


def _split_label(name: str, separator: str) -> tuple[str, ...]:
    stripped = (piece.strip(" []{}()'\"").casefold() for piece in name.split(separator))
    return tuple(filter(None, stripped))


def _are_lists(names: list[tuple[str, ...]], separator: str) -> bool:
    """Say whether these class names, each split at `separator`, are lists of labels."""
    alone = {pieces[0] for pieces in names if len(pieces) == 1}
    several = [pieces for pieces in names if len(pieces) > 1]
    positions = defaultdict(set)
    for pieces in names:
        for position, piece in enumerate(pieces):
            positions[piece].add(position)
    # A hierarchy, such as animal|cat, has each of its pieces at one position.
    n_movable = sum(len(places) > 1 for places in positions.values())
    if separator in _LIST_SIGNS:
        return n_movable > 0 or any(alone.intersection(pieces) for pieces in several)
    # "baseball bat" may be one class among many, beside "baseball" and "bat".
    n_made_of_classes = sum(alone.issuperset(pieces) for pieces in several)
    if n_made_of_classes and (separator != " " or 10 * n_made_of_classes >= len(names)):
        return True
    # Gleason's 3+4 and 4+3 are two classes, and all such names have one length.
    lengths_vary = len(set(map(len, names))) > 1 or separator == ","
    return lengths_vary and len(positions) <= len(names) and 3 * n_movable >= len(positions)
