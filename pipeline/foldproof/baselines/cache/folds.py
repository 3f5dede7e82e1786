"""A fold's cache: all that its training may see, and nothing of its test part.

Inputs are named by hash and read from the store, since a copy for each fold would be gigabytes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import methodcaller
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foldproof.data.episodes import Candidates, Episode
from foldproof.data.inputs import Arrays, Inputs, Statistics
from foldproof.utils.errors import CheckError
from foldproof.utils.files import read_json, write_json


class PartSource(NamedTuple):
    ids: list[str]
    shas: list[str]
    domains: list[str]
    targets: np.ndarray
    episodes: Sequence[Episode] = ()
    candidates: Mapping[str, Any] | None = None


class CachedPart(NamedTuple):
    """What a baseline is given of a part. For testing, there are targets only for episodes."""

    inputs: Arrays
    domains: np.ndarray
    targets: np.ndarray
    episodes: Sequence[Episode] = ()
    candidates: Candidates | None = None


@dataclass(frozen=True)
class FoldCache:
    classes: list[str]
    statistics: Statistics
    train: CachedPart
    val: CachedPart


def write_fold_cache(
    folder: Path, parts: Mapping[str, PartSource], inputs: Inputs, description: Mapping[str, Any]
) -> None:
    write_json(folder / "statistics.json", inputs.statistics(parts["train"].shas)._asdict())
    listings = {name: part._asdict() for name, part in parts.items()}
    for name, listing in listings.items():
        np.savez_compressed(folder / f"{name}-targets.npz", listing.pop("targets"))
    write_json(folder / "cache.json", {**description, "inputs": inputs.description, **listings})


def read_fold_cache(folder: Path, inputs: Inputs, train_fingerprint: str) -> FoldCache:
    stored, expected = read_json(folder / "cache.json"), (train_fingerprint, inputs.description)
    if (found := (stored["train_fingerprint"], stored["inputs"])) != expected:
        raise CheckError(
            f"{folder}: expected a cache of {expected}, found one of {found}. Run `dvc repro -f`."
        )
    # Training on episodes reads few images, and each seldom.
    hold = (
        (lambda arrays: arrays) if stored["train"]["candidates"] else methodcaller("load_if_small")
    )
    train, val = (
        CachedPart(
            hold(inputs.arrays(stored[name]["shas"])),
            np.unique(stored[name]["domains"], return_inverse=True)[1],
            np.load(folder / f"{name}-targets.npz")["arr_0"],
            [Episode(*episode) for episode in stored[name]["episodes"]],
            Candidates(**stored[name]["candidates"]) if stored[name]["candidates"] else None,
        )
        for name in ("train", "val")
    )
    statistics = Statistics(**read_json(folder / "statistics.json"))
    return FoldCache(stored["classes"], statistics, train, val)
