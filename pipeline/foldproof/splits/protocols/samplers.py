"""Samplers of few-shot episodes: foldproof's own, and those of two papers' public code.

Each yields episodes without end. Classes and samples are positions, as in `Candidates`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle

from numpy.random import RandomState

from foldproof.data.episodes import Candidates, Episode


@dataclass(frozen=True)
class EpisodeRequest:
    """The samples to draw episodes from, and the shape that the episodes must have."""

    candidates: Candidates
    shots: int
    ways: int = 1
    # The share of the queries that do not show the episode's class.
    absent_share: float = 0


def uniform(request: EpisodeRequest, rng: RandomState) -> Iterator[Episode]:
    """Ask for every class equally often, with any image that shows it as likely to be the query."""
    classes = range(len(request.candidates.queries))
    while True:
        for target_class in rng.permutation(len(classes)).tolist():
            is_absent = rng.rand() < request.absent_share
            yield request.candidates.draw(
                rng, target_class, request.shots, request.ways, classes, is_absent
            )


def pfenet(request: EpisodeRequest, rng: RandomState) -> Iterator[Episode]:
    """Take the images in turn as queries, and ask for a random class of each, as PFENet does.

    One large object admits an image. Any of its classes may then be asked for, however small.
    """
    candidates = request.candidates
    samples_by_class = [set(samples) for samples in candidates.showing]
    for query in cycle(sorted(set().union(*candidates.queries))):
        shown = [number for number, samples in enumerate(samples_by_class) if query in samples]
        target_class = shown[rng.randint(len(shown))]
        if episode := candidates.draw_supports(rng, query, [target_class], request.shots):
            yield episode


def hsnet(request: EpisodeRequest, rng: RandomState) -> Iterator[Episode]:
    """Take the pairs of query and class in turn, as HSNet does.

    Each support is drawn independently, so one may come twice.
    """
    candidates = request.candidates
    pairs = [
        (query, number) for number, queries in enumerate(candidates.queries) for query in queries
    ]
    for query, target_class in cycle(sorted(pairs)):
        one_shots = [
            candidates.draw_supports(rng, query, [target_class], 1) for _ in range(request.shots)
        ]
        supports = [episode.supports[0][0] for episode in one_shots if episode]
        yield Episode([target_class], query, [supports])


SAMPLERS: dict[str, Callable[[EpisodeRequest, RandomState], Iterator[Episode]]] = {
    "uniform": uniform,
    "pfenet": pfenet,
    "hsnet": hsnet,
}
