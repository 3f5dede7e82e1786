"""The classes and the frozen episodes of a few-shot fold.

An episode is one question: a query sample, and `shots` labelled support samples for each of
`ways` classes. Base classes are trained on, and test (novel) classes are only tested on.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from foldproof.data.episodes import Candidates, Episode
from foldproof.data.manifest.tables import Manifest


class NumberedEpisode(NamedTuple):
    """An episode, with the number of its seed and its position among that seed's episodes."""

    seed: int
    number: int
    episode: Episode


@dataclass
class Episodes:
    """A fold's classes and episodes. The field names are stored, and hashed into fingerprints."""

    # Class names by part. Those of "train" are the base classes.
    classes: dict[str, list[str]]
    # By part, the classes that have too few samples for an episode, each with the reason.
    omitted: dict[str, dict[str, str]]
    # What training does with the pixels of a test class: "drop", "background" or "ignore".
    novel_pixels: str
    ways: int
    # By part, the numbers of shots that are scored. Fewer shots take the first supports.
    shots: dict[str, list[int]]
    # For "support" and "query", the smallest `share` and `pixels` that the class must cover.
    floors: dict[str, dict[str, float]]
    # By part, a list of episodes for each seed. Each is a line from `encode_episode`.
    drawn: dict[str, list[list[str]]]
    # If the protocol has an `only` list, the `pair_names` that training may use.
    training_pairs: list[str] | None = None

    @property
    def novel_classes(self) -> set[str]:
        """Return the classes that are kept out of training, whether tested or omitted."""
        return {*self.classes["test"], *self.omitted["test"]}

    def of(self, part: str) -> Iterator[NumberedEpisode]:
        """Yield every episode of `part`, with the largest number of shots."""
        for seed, lines in enumerate(self.drawn.get(part, [])):
            for number, line in enumerate(lines):
                yield NumberedEpisode(seed, number, _decode_episode(line, self.ways))

    def without_test_part(self) -> dict[str, Any]:
        """Return the fields less their "test" entries: all that training and selection use."""
        fields = dict(vars(self))
        for name, value in vars(self).items():
            if isinstance(value, dict):
                fields[name] = {key: entry for key, entry in value.items() if key != "test"}
        return fields


def encode_episode(episode: Episode) -> str:
    """Return an episode as a line of numbers: its classes, its query, then each class's supports.

    Classes are positions in the part's classes, and samples are positions in the part's ids.
    """
    supports = (sample for class_supports in episode.supports for sample in class_supports)
    return " ".join(map(str, (*episode.classes, episode.query, *supports)))


def _decode_episode(line: str, ways: int) -> Episode:
    numbers = list(map(int, line.split()))
    query, *supports = numbers[ways:]
    shots = len(supports) // ways
    by_class = [supports[start : start + shots] for start in range(0, len(supports), shots)]
    return Episode(numbers[:ways], query, by_class)


def pair_names(contents: pd.DataFrame) -> pd.Series:
    """Return "<sample id> <class id>" for each row of `Manifest.contents`."""
    return contents.sample_id + " " + contents.class_id.astype(str)


def find_candidates(
    manifest: Manifest,
    groups: pd.Series,
    classes: list[str],
    floors: dict[str, dict[str, float]],
    pairs: list[str] | None = None,
) -> Candidates:
    """Return the samples of one part that may be a query or a support of each class.

    `groups` holds the group of each sample of the part, by id. If `pairs` is given, only those
    `pair_names` are candidates.
    """
    contents = manifest.class_shares[manifest.class_shares.sample_id.isin(groups.index)]
    contents = contents.assign(position=groups.index.get_indexer(contents.sample_id))
    allowed = contents if pairs is None else contents[pair_names(contents).isin(pairs)]

    def by_class(rows: pd.DataFrame, share: float = 0, pixels: float = 0) -> list[list[int]]:
        large_enough = rows[(rows.share >= share) & (rows.pixels >= pixels)]
        positions = large_enough.groupby("class_name").position.agg(list)
        return [sorted(positions.get(name, [])) for name in classes]

    return Candidates(
        by_class(contents),
        by_class(allowed, **floors["query"]),
        by_class(allowed, **floors["support"]),
        pd.factorize(groups)[0].tolist(),
    )
