"""Drawing episodes, the same way for a frozen split and for training.

Samples are positions in one part of a fold, and classes are positions in that part's classes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldproof.utils.errors import InputError

_MOST_TRIES = 1000


class Episode(NamedTuple):
    """`supports` has a list for each of `classes`."""

    classes: list[int]
    query: int
    supports: list[list[int]]

    def with_shots(self, shots: int) -> Episode:
        return self._replace(supports=[each[:shots] for each in self.supports])


@dataclass(frozen=True)
class Candidates:
    """For each class: the samples that show it, and those that may be its query or its support."""

    showing: list[list[int]]
    queries: list[list[int]]
    supports: list[list[int]]
    groups: list[int]

    def most_shots(self, number: int) -> int:
        """One group is kept back, so that even the largest object can be a query."""
        groups = {self.groups[sample] for sample in self.supports[number]}
        return len(groups) - 1 if self.queries[number] else -1

    def able(self, shots: int) -> list[int]:
        """The classes that can fill an episode."""
        return [number for number in range(len(self.queries)) if self.most_shots(number) >= shots]

    def draw(
        self,
        random: np.random.RandomState,
        asked: int,
        shots: int,
        ways: int = 1,
        among: Sequence[int] = (),
        absent: bool = False,
    ) -> Episode:
        """An episode whose query shows `asked`, unless `absent`, and none of its other classes."""
        pool, rivals = self.queries[asked], [number for number in among if number != asked]
        if absent:
            pool = sorted(set(range(len(self.groups))) - set(self.showing[asked]))
        for _ in range(_MOST_TRIES if pool else 0):
            query = pool[random.randint(len(pool))]
            others = [number for number in rivals if ways > 1 and query not in self.showing[number]]
            if len(others) < ways - 1:
                continue
            classes = random.permutation([asked, *random.permutation(others)[: ways - 1]])
            if episode := self.around(random, query, classes.astype(int).tolist(), shots):
                return episode
        raise InputError(
            f"Expected images for {ways}-way {shots}-shot episodes, found no query with enough "
            f"supports from other groups in {_MOST_TRIES:,} tries. Lower split.ways, split.shots "
            "or split.absent_queries."
        )

    def around(
        self, random: np.random.RandomState, query: int, classes: list[int], shots: int
    ) -> Episode | None:
        """Supports drawn evenly from all that may be one, no two from one group."""
        taken, supports = {self.groups[query]}, []
        for number in classes:
            chosen: list[int] = []
            for at in random.permutation(len(self.supports[number])):
                if (group := self.groups[sample := self.supports[number][at]]) not in taken:
                    taken.add(group)
                    chosen.append(sample)
                    if len(chosen) == shots:
                        break
            else:
                return None
            supports.append(chosen)
        return Episode(classes, query, supports)

    def require_able(self, shots: int, ways: int) -> list[int]:
        if len(able := self.able(shots)) < ways:
            raise InputError(
                f"Expected at least {ways} base classes with {shots + 1} training images from "
                f"different groups, found {len(able)}. Add data, or ask for fewer shots."
            )
        return able
