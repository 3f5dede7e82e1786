"""Join links and declared groups into the sets of samples that must stay together."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from foldproof.links.table import COPY_KINDS


def add_group_columns(samples: pd.DataFrame, links: pd.DataFrame) -> pd.DataFrame:
    """Return `samples` with two more columns, which name each set after its first sample.

    `dup_group` joins copies and near-copies. `group` joins all links and the declared groups.
    """
    declared = samples[samples.declared_group != ""]
    first_id = declared.groupby("declared_group").sample_id.transform("first")
    all_links = pd.concat([links, pd.DataFrame({"a": first_id, "b": declared.sample_id})])
    copy_links = links[links.kind.isin(COPY_KINDS)]
    ids = pd.Index(samples.sample_id)
    return samples.assign(
        dup_group=connected_sets(ids, copy_links), group=connected_sets(ids, all_links)
    )


def connected_sets(ids: pd.Index, links: pd.DataFrame) -> np.ndarray:
    """Return, for each id, the first id of its connected component under `links`."""
    return ids.to_numpy()[components(len(ids), ids.get_indexer(links.a), ids.get_indexer(links.b))]


def join_sets(sets: np.ndarray, a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Return `sets`, which gives each node the lowest node of its set, after adding edges."""
    return components(len(sets), sets[a], sets[b])[sets]


def chain_sizes(sets: np.ndarray, a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Return, for each edge (a, b), how many sets the edges join it to.

    `sets` gives each node the lowest node of its set, as `components` does.
    """
    chains = components(len(sets), sets[a], sets[b])
    return np.bincount(chains)[chains[sets[a]]]


def components(count: int, a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Return, for each of `count` nodes, the lowest node that the edges (a, b) connect it to."""
    if not np.size(a):
        return np.arange(count)
    graph = coo_array((np.ones(np.size(a)), (a, b)), shape=(count, count))
    _, labels = connected_components(graph, directed=False)
    _, first_nodes = np.unique(labels, return_index=True)
    return first_nodes[labels]
