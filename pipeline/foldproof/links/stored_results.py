"""Compute an array for each item in parallel, unless the store has it already."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import batched

import numpy as np

from foldproof.utils.arrays import from_bytes, to_bytes
from foldproof.utils.parallel import map_chunks
from foldproof.utils.store import StoreTable

# An item is a recording or a volume, and may be large.
_ITEMS_PER_CHUNK = 8


def stored_results[Item](
    table: StoreTable,
    compute: Callable[[Item], np.ndarray],
    items: Mapping[str, Item],
    description: str,
) -> dict[str, np.ndarray]:
    """Return `compute(item)` for each of the `items`, which are given by their keys in `table`."""
    stored = zip(items, table.get(items), strict=True)
    results = {key: value for key, value in stored if value is not None}
    missing = [key for key in items if key not in results]
    work = partial(_compute_chunk, compute)
    chunks = map_chunks(work, [items[key] for key in missing], description, _ITEMS_PER_CHUNK)
    for values, keys in zip(chunks, batched(missing, _ITEMS_PER_CHUNK, strict=False), strict=True):
        computed = dict(zip(keys, values, strict=True))
        table.put(computed.items())
        results |= computed
    return {key: from_bytes(results[key]) for key in items}


def _compute_chunk[Item](
    compute: Callable[[Item], np.ndarray], items: Sequence[Item]
) -> list[bytes]:
    return [to_bytes(compute(item)) for item in items]
