"""The ways of choosing a list of episodes: ours, and those of two papers' public code."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle

from numpy.random import RandomState

from foldproof.data.episodes import Candidates, Episode


@dataclass(frozen=True)
class Request:
    candidates: Candidates
    shots: int
    ways: int = 1
    absent_share: float = 0


def uniform(request: Request, random: RandomState) -> Iterator[Episode]:
    """Every class is asked for equally often, and any image that shows it is as likely."""
    classes = range(len(request.candidates.queries))
    while True:
        for asked in random.permutation(len(classes)).tolist():
            absent = random.rand() < request.absent_share
            yield request.candidates.draw(
                random, asked, request.shots, request.ways, classes, absent
            )


def pfenet(request: Request, random: RandomState) -> Iterator[Episode]:
    """Images in turn. One large object admits an image; any of its classes may then be asked."""
    candidates = request.candidates
    showing = [set(samples) for samples in candidates.showing]
    for query in cycle(sorted(set().union(*candidates.queries))):
        present = [number for number, samples in enumerate(showing) if query in samples]
        asked = present[random.randint(len(present))]
        if episode := candidates.around(random, query, [asked], request.shots):
            yield episode


def hsnet(request: Request, random: RandomState) -> Iterator[Episode]:
    """Pairs of image and class in turn. Each support is drawn anew, so one may come twice."""
    candidates = request.candidates
    pairs = [(query, number) for number, each in enumerate(candidates.queries) for query in each]
    for query, asked in cycle(sorted(pairs)):
        draws = [candidates.around(random, query, [asked], 1) for _ in range(request.shots)]
        yield Episode([asked], query, [[draw.supports[0][0] for draw in draws if draw]])


SAMPLERS: dict[str, Callable[[Request, RandomState], Iterator[Episode]]] = {
    "uniform": uniform,
    "pfenet": pfenet,
    "hsnet": hsnet,
}
