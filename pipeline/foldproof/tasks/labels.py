"""Parse a predicted class, which may be a name, a number, or a score for each class."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from foldproof.data.names import name_key, ordered_folder_names
from foldproof.tasks.predictions.arrays import as_array
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list

# How far rounding may push a probability outside 0 to 1.
_PROBABILITY_TOLERANCE = 1e-4
# How much the sums of rounded percentages may differ, as a share of their mean.
_SUM_TOLERANCE = 0.02

# A class name, or scores by class name.
type Label = str | Mapping[str, float]


def parse_label(
    prediction: Any, classes: Sequence[str], where: str, required: Sequence[str] = ()
) -> Label:
    """Parse a class name, a position in `classes`, a score for each class, or scores by name.

    Scores by name must cover the `required` classes. `where` starts any error message.
    """
    if isinstance(prediction, str):
        return _match_class(prediction, classes, where)
    if isinstance(prediction, Mapping):
        names = [_match_class(str(name), classes, where) for name in prediction]
        values = np.array([as_array(value) for value in prediction.values()])
        if missing := sorted(set(required) - set(names)):
            raise InputError(
                f"{where}: expected a score for every class, found none for "
                f"{format_list(missing)}. Add the missing column or fill the empty cell, which may "
                "have been a NaN."
            )
    else:
        names = list(classes)
        values = as_array(prediction)

    is_integer = values.ndim == 0 and values.dtype.kind in "iu"
    if is_integer and 0 <= values < len(classes):
        return classes[int(values)]
    is_number_for_each = values.shape == (len(names),) and values.dtype.kind in "iuf"
    if not (names and is_number_for_each and np.isfinite(values).all()):
        raise InputError(
            f"{where}: expected a class name, a number from 0 to {len(classes) - 1}, or "
            f"{len(classes)} finite probabilities, found {str(prediction)[:80]}. The classes are, "
            f"in order: {format_list(classes, 10)}."
        )
    return dict(zip(names, map(float, values), strict=True))


def as_probabilities(scores: np.ndarray) -> np.ndarray:
    """Turn one model's [samples, classes] scores into probabilities. NaN is a class left out.

    Scores from 0 to 1 are kept, and percentages or votes are divided by their sum. Any others are
    taken for logits, which rank samples only after a softmax.
    """
    lowest, highest = np.nanmin(scores), np.nanmax(scores)
    if lowest >= -_PROBABILITY_TOLERANCE and highest <= 1 + _PROBABILITY_TOLERANCE:
        return scores
    totals = np.nansum(scores, axis=1, keepdims=True)
    if lowest >= 0 and np.allclose(totals, totals.mean(), rtol=_SUM_TOLERANCE):
        return scores / totals
    exponentials = np.exp(scores - np.nanmax(scores, axis=1, keepdims=True))
    return exponentials / np.nansum(exponentials, axis=1, keepdims=True)


def most_likely_class(label: Label) -> str:
    return label if isinstance(label, str) else max(label, key=label.__getitem__)


def _match_class(name: str, classes: Sequence[str], where: str) -> str:
    """Return the class that `name` means: itself, another spelling, or an export's folder."""
    if name in classes:
        return name
    for class_name in classes:
        if name_key(class_name) == name_key(name):
            return class_name
    class_of_folder = dict(zip(ordered_folder_names(classes), classes, strict=True))
    if name in class_of_folder:
        return class_of_folder[name]
    # A table may hold the class "3" as "3.0".
    without_decimals = re.sub(r"(?<=\d)[.,]0+$", "", name)
    if without_decimals in classes:
        return without_decimals
    raise InputError(
        f"{where}: expected one of the classes {format_list(classes, 10)}, found '{name}'. "
        "Correct it."
    )
