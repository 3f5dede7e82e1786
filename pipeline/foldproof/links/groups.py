"""Joining links and declared groups into sets that must stay together."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components


def with_groups(samples: pd.DataFrame, links: pd.DataFrame) -> pd.DataFrame:
    """Add `dup_group` and `group`, each named after its first sample."""
    declared = samples[samples.declared_group != ""]
    first = declared.groupby("declared_group").sample_id.transform("first")
    everything = pd.concat([links, pd.DataFrame({"a": first, "b": declared.sample_id})])
    ids = pd.Index(samples.sample_id)
    copies = links[links.kind != "sequence"]
    return samples.assign(
        dup_group=connected_sets(ids, copies), group=connected_sets(ids, everything)
    )


def connected_sets(ids: pd.Index, links: pd.DataFrame) -> np.ndarray:
    """For each id, the first id that `links` connect it to."""
    return ids.to_numpy()[components(len(ids), ids.get_indexer(links.a), ids.get_indexer(links.b))]


def components(count: int, a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """For each position, the first position that the pairs of `a` and `b` connect it to."""
    if not np.size(a):
        return np.arange(count)
    graph = coo_array((np.ones(np.size(a)), (a, b)), shape=(count, count))
    _, component = connected_components(graph, directed=False)
    return np.unique(component, return_index=True)[1][component]
