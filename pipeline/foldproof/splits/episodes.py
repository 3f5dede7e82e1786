"""A fold's classes and its frozen episodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from foldproof.data.episodes import Candidates, Episode
from foldproof.data.manifest.tables import Manifest


@dataclass
class Episodes:
    """The mappings are by part. `classes["train"]` are the base classes.

    `drawn` holds a list of lines for each seed. A line's numbers are `ways` positions in the
    part's classes, then positions in its ids: the query, and each class's supports in turn. An
    episode with fewer shots takes the first of them.
    """

    classes: dict[str, list[str]]
    omitted: dict[str, dict[str, str]]
    novel_pixels: str
    ways: int
    shots: dict[str, list[int]]
    # The least that a support, and a query, shows of its class: `share` and `pixels`.
    floors: dict[str, dict[str, float]]
    drawn: dict[str, list[list[str]]]
    # With the paper's lists, the training pairs of id and class that may be used.
    training_pairs: list[str] | None = None

    def of(self, part: str) -> Iterator[tuple[int, int, Episode]]:
        """The seed, the number and the episode, with all its shots."""
        for seed, lines in enumerate(self.drawn.get(part, [])):
            for number, line in enumerate(lines):
                numbers = list(map(int, line.split()))
                classes, (query, *rest) = numbers[: self.ways], numbers[self.ways :]
                each = len(rest) // self.ways
                supports = [rest[at : at + each] for at in range(0, len(rest), each)]
                yield seed, number, Episode(classes, query, supports)

    def before_testing(self) -> dict[str, Any]:
        """All that training and selection depend on."""
        return {
            name: {k: v for k, v in value.items() if k != "test"}
            if isinstance(value, dict)
            else value
            for name, value in vars(self).items()
        }


def encode_episode(episode: Episode) -> str:
    supports = (sample for each in episode.supports for sample in each)
    return " ".join(map(str, (*episode.classes, episode.query, *supports)))


def pair_names(contents: pd.DataFrame) -> pd.Series:
    return contents.sample_id + " " + contents.class_id.astype(str)


def find_candidates(
    manifest: Manifest,
    groups: pd.Series,
    classes: list[str],
    floors: dict[str, dict[str, float]],
    pairs: list[str] | None = None,
) -> Candidates:
    """`groups` is indexed by the part's ids. Given `pairs`, no other pair is a candidate."""
    contents = manifest.contents[manifest.contents.sample_id.isin(groups.index)]
    contents = contents.assign(position=groups.index.get_indexer(contents.sample_id))
    listed = contents if pairs is None else contents[pair_names(contents).isin(pairs)]

    def by_class(rows: pd.DataFrame, share: float = 0, pixels: float = 0) -> list[list[int]]:
        rows = rows[(rows.share >= share) & (rows.pixels >= pixels)]
        found = rows.groupby("class_name").position.agg(list)
        return [sorted(found.get(name, [])) for name in classes]

    return Candidates(
        by_class(contents),
        by_class(listed, **floors["query"]),
        by_class(listed, **floors["support"]),
        pd.factorize(groups)[0].tolist(),
    )
