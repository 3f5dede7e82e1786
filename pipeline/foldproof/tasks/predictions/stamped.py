"""The one form that a model's predictions take before scoring, wherever they came from.

A *stamp* names the fold and the `train_fingerprint` of the data that the model was trained on.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

# Holds the stamp of a folder of predictions, or of an exported fold.
STAMP_FILE = "fold.json"

# Pairs of a sample's or an episode's id, and its prediction.
type KeyedPredictions = Iterable[tuple[str, Any]]


class Predictions(NamedTuple):
    """The predictions of one model, which is one fold's training run with one seed."""

    fold: str
    seed: int
    train_fingerprint: str | None
    """None if nothing shows what the model was trained on. The result is then unverified."""
    pairs: KeyedPredictions
    """This may be a generator, so it can be read only once."""
