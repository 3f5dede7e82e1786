"""The one form that predictions take, wherever they came from."""

from collections.abc import Iterable
from typing import Any, NamedTuple

STAMP = "fold.json"


class Predictions(NamedTuple):
    """Those of one model. `answers` gives ids and predictions, and may be read only once."""

    fold: str
    seed: int
    train_fingerprint: str | None
    answers: Iterable[tuple[str, Any]]
