"""Draw few-shot episodes, in the same way for a frozen split and for training.

An N-way K-shot episode is one query sample to predict, and K labelled support samples for each of
N classes. Here a sample is an index into one part of a fold, and a class is an index into that
part's classes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldproof.utils.errors import InputError

_MAX_TRIES = 1000


class Episode(NamedTuple):
    """One query, and a list of supports for each of `classes`."""

    classes: list[int]
    query: int
    supports: list[list[int]]

    def with_shots(self, shots: int) -> Episode:
        """Return the episode with only the first `shots` supports of each class."""
        return self._replace(supports=[samples[:shots] for samples in self.supports])


@dataclass(frozen=True)
class Candidates:
    """The samples of one part from which episodes are drawn."""

    # For each class, the samples that show it at all.
    showing: list[list[int]]
    # For each class, the samples that show enough of it to be its query, or its support.
    queries: list[list[int]]
    supports: list[list[int]]
    # For each sample, its group. No two samples of an episode share one.
    groups: list[int]

    def max_shots_for(self, number: int) -> int:
        """Return how many shots the class with index `number` can fill, or -1 without a query."""
        if not self.queries[number]:
            return -1
        support_groups = {self.groups[sample] for sample in self.supports[number]}
        # One group is kept back, so that even the largest object can be a query.
        return len(support_groups) - 1

    def require_usable_classes(self, shots: int, ways: int) -> list[int]:
        """Return the classes that can fill `shots` supports, or raise if fewer than `ways` can."""
        classes = [
            index for index in range(len(self.queries)) if self.max_shots_for(index) >= shots
        ]
        if len(classes) < ways:
            raise InputError(
                f"Expected at least {ways} base classes with {shots + 1} training images from "
                f"different groups, found {len(classes)}. Add data, or ask for fewer shots."
            )
        return classes

    def draw(
        self,
        rng: np.random.RandomState,
        query_class: int,
        shots: int,
        ways: int = 1,
        class_pool: Sequence[int] = (),
        absent: bool = False,
    ) -> Episode:
        """Draw an episode for the class `asked`, with `ways - 1` other classes from `among`.

        The query shows none of the other classes. It shows `asked`, unless `absent` is set.
        """
        if absent:
            query_pool = sorted(set(range(len(self.groups))) - set(self.showing[query_class]))
        else:
            query_pool = self.queries[query_class]
        other_classes = [index for index in class_pool if index != query_class] if ways > 1 else []
        n_tries = _MAX_TRIES if query_pool else 0
        for _ in range(n_tries):
            query = query_pool[rng.randint(len(query_pool))]
            not_in_query = [index for index in other_classes if query not in self.showing[index]]
            if len(not_in_query) < ways - 1:
                continue
            distractors = rng.permutation(not_in_query)[: ways - 1]
            classes = rng.permutation([query_class, *distractors]).astype(int).tolist()
            if episode := self.draw_supports(rng, query, classes, shots):
                return episode
        raise InputError(
            f"Expected images for {ways}-way {shots}-shot episodes, found no query with enough "
            f"supports from other groups in {_MAX_TRIES:,} tries. Lower split.ways, split.shots "
            "or split.absent_queries."
        )

    def draw_supports(
        self, rng: np.random.RandomState, query: int, classes: list[int], shots: int
    ) -> Episode | None:
        """Draw supports for a given query, uniformly and each from a group of its own.

        Return None if a class has too few groups left.
        """
        used_groups = {self.groups[query]}
        supports = []
        for class_index in classes:
            pool = self.supports[class_index]
            chosen: list[int] = []
            for position in rng.permutation(len(pool)):
                sample = pool[position]
                if self.groups[sample] in used_groups:
                    continue
                used_groups.add(self.groups[sample])
                chosen.append(sample)
                if len(chosen) == shots:
                    break
            else:
                return None
            supports.append(chosen)
        return Episode(classes, query, supports)
