"""The one form that predictions take, wherever they came from."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from foldproof.benchmark import Benchmark
from foldproof.files import write_json

STAMP = "fold.json"


class Predictions(NamedTuple):
    """Those of one model. `answers` gives ids and predictions, and may be read only once."""

    fold: str
    seed: int
    train_fingerprint: str | None
    answers: Iterable[tuple[str, Any]]


def write_stamp(folder: Path, benchmark: Benchmark, fold: str, **more: object) -> None:
    stamp = {
        "benchmark": benchmark.name,
        "version": benchmark.split.version,
        "fold": fold,
        "train_fingerprint": benchmark.split.train_fingerprint(fold),
    }
    write_json(folder / STAMP, stamp | more)
