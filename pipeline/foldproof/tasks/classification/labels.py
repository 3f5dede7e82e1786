"""Predictions of a class, in the forms that people give them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from foldproof.data.names import name_key, ordered_folder_names
from foldproof.tasks.base import as_array
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list

_ROUNDING = 1e-4

Label = str | Mapping[str, float]


def parse_label(
    given: Any, classes: Sequence[str], where: str, needed: Sequence[str] = ()
) -> Label:
    """A name, a position in `classes`, a number for each of them, or numbers by name.

    Numbers by name must cover the classes in `needed`.
    """
    if isinstance(given, str):
        return _known(given, classes, where)
    if isinstance(given, Mapping):
        names, values = (
            [_known(str(n), classes, where) for n in given],
            np.array([as_array(value) for value in given.values()]),
        )
        if lacking := sorted(set(needed) - set(names)):
            raise InputError(
                f"{where}: expected a score for every class, found none for {format_list(lacking)}. "
                "Add the missing column or fill the empty cell, which may have been a NaN."
            )
    else:
        names, values = list(classes), as_array(given)
    if values.ndim == 0 and values.dtype.kind in "iu" and 0 <= values < len(classes):
        return classes[int(values)]
    if (
        not names
        or values.shape != (len(names),)
        or values.dtype.kind not in "iuf"
        or not np.isfinite(values).all()
    ):
        raise InputError(
            f"{where}: expected a class name, a number from 0 to {len(classes) - 1}, or "
            f"{len(classes)} finite probabilities, found {str(given)[:80]}. The classes are, in "
            f"order: {format_list(classes, 10)}."
        )
    return dict(zip(names, map(float, values), strict=True))


def as_probabilities(scores: np.ndarray) -> np.ndarray:
    """Turn one model's [samples, classes] scores into probabilities. NaN is a class left out.

    Scores from 0 to 1 are kept, and percentages or votes are divided by their sum. Any others are
    taken for logits, which rank samples only after a softmax.
    """
    if np.nanmin(scores) >= -_ROUNDING and np.nanmax(scores) <= 1 + _ROUNDING:
        return scores
    totals = np.nansum(scores, axis=1, keepdims=True)
    if np.nanmin(scores) >= 0 and np.allclose(totals, totals.mean(), rtol=0.02):
        return scores / totals
    powers = np.exp(scores - np.nanmax(scores, axis=1, keepdims=True))
    return powers / np.nansum(powers, axis=1, keepdims=True)


def most_likely_class(answer: Label) -> str:
    return answer if isinstance(answer, str) else max(answer, key=answer.__getitem__)


def _known(name: str, classes: Sequence[str], where: str) -> str:
    if name in classes:
        return name
    for known in (known for known in classes if name_key(known) == name_key(name)):
        return known
    exported = dict(zip(ordered_folder_names(classes), classes, strict=True))
    if name in exported:
        return exported[name]
    if (whole := re.sub(r"(?<=\d)[.,]0+$", "", name)) in classes:
        return whole
    raise InputError(
        f"{where}: expected one of the classes {format_list(classes, 10)}, found '{name}'. Correct it."
    )
