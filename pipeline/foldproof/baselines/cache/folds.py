"""Writing and reading a fold's cache: all that its training may see, and nothing of its test part.

Inputs are named by hash and read from the store, since a copy for each fold would be gigabytes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foldproof.data.episodes import Candidates, Episode
from foldproof.data.inputs import Arrays, Inputs, Statistics
from foldproof.utils.errors import CheckError
from foldproof.utils.files import read_json, write_json


class PartListing(NamedTuple):
    """What is written of the training or validation part. Field names are keys of cache.json."""

    ids: list[str]
    shas: list[str]
    domains: list[str]
    targets: np.ndarray
    # In a few-shot benchmark: the frozen episodes of the validation part, and the fields of the
    # `Candidates` that the training part draws its episodes from.
    episodes: Sequence[Episode] = ()
    candidates: Mapping[str, Any] | None = None


class CachedPart(NamedTuple):
    """One part of a fold as a baseline sees it, with a row for each sample in each array.

    `domains` holds numbers from 0. A part that is being tested has no domains, and has targets
    only if it has episodes, whose supports need them.
    """

    inputs: Arrays
    domains: np.ndarray
    targets: np.ndarray
    episodes: Sequence[Episode] = ()
    candidates: Candidates | None = None


@dataclass(frozen=True)
class FoldCache:
    """All that training is given. `statistics` are those of the training inputs."""

    classes: list[str]
    statistics: Statistics
    train: CachedPart
    val: CachedPart


def write_fold_cache(
    folder: Path, parts: Mapping[str, PartListing], inputs: Inputs, description: Mapping[str, Any]
) -> None:
    """Write the `train` and `val` parts. `description` holds `train_fingerprint` and `classes`."""
    write_json(folder / "statistics.json", inputs.statistics(parts["train"].shas)._asdict())
    listings = {name: part._asdict() for name, part in parts.items()}
    for name, listing in listings.items():
        np.savez_compressed(folder / f"{name}-targets.npz", listing.pop("targets"))
    write_json(folder / "cache.json", {**description, "inputs": inputs.description, **listings})


def read_fold_cache(folder: Path, inputs: Inputs, train_fingerprint: str) -> FoldCache:
    """Read a fold's cache, and raise if it was written for another split or other inputs."""
    stored = read_json(folder / "cache.json")
    expected = (train_fingerprint, inputs.description)
    found = (stored["train_fingerprint"], stored["inputs"])
    if found != expected:
        raise CheckError(
            f"{folder}: expected a cache of {expected}, found one of {found}. Run `dvc repro -f`."
        )
    trains_on_episodes = bool(stored["train"]["candidates"])

    def read_part(name: str) -> CachedPart:
        listing = stored[name]
        arrays = inputs.arrays(listing["shas"])
        return CachedPart(
            # Episodes read few images, and each seldom, so holding them in memory gains nothing.
            inputs=arrays if trains_on_episodes else arrays.load_if_small(),
            domains=np.unique(listing["domains"], return_inverse=True)[1],
            targets=np.load(folder / f"{name}-targets.npz")["arr_0"],
            episodes=[Episode(*episode) for episode in listing["episodes"]],
            candidates=Candidates(**listing["candidates"]) if listing["candidates"] else None,
        )

    statistics = Statistics(**read_json(folder / "statistics.json"))
    return FoldCache(stored["classes"], statistics, read_part("train"), read_part("val"))
