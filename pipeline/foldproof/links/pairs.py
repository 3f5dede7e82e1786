"""Turn the pairs that a search has found among its samples into rows of links.csv."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import pandas as pd


class Pair(NamedTuple):
    """The positions of two linked samples, and how they are linked."""

    a: int
    b: int
    score: float
    kind: str = "near"


def link_table(
    samples: pd.DataFrame, pairs: Iterable[Pair], rejected: Collection[tuple[str, str]]
) -> pd.DataFrame:
    """Return a link for each pair of rows of `samples`, except the `rejected` pairs of hashes."""
    ids, shas = samples.sample_id.tolist(), samples.sha.tolist()
    links = [
        (*sorted((ids[a], ids[b])), kind, round(score, 2))
        for a, b, score, kind in pairs
        if (shas[a], shas[b]) not in rejected and (shas[b], shas[a]) not in rejected
    ]
    return pd.DataFrame(links, columns=["a", "b", "kind", "score"]).astype({"score": float})
