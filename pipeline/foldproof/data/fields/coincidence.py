"""Judge whether the rows of a table say so little that some are equal by chance."""

import numpy as np
import pandas as pd

from foldproof.data.fields.profile import count_pairs


def expect_coincidences(cells: pd.DataFrame) -> bool:
    """Say whether chance alone would make at least one pair of rows equal.

    Pairs that differ in just one column show how near unrelated rows come. Each of them might as
    well have agreed there too, as often as any two rows do.
    """
    hashes = [pd.util.hash_array(name + "=" + cells[name].to_numpy(object)) for name in cells]
    row_hashes = np.sum(hashes, axis=0)
    n_equal = _count_equal_pairs(row_hashes)
    n_pairs = len(cells) * (len(cells) - 1) / 2
    for column in hashes:
        n_near = _count_equal_pairs(row_hashes - column) - n_equal
        chance = _count_equal_pairs(column) / max(1, n_pairs)
        if n_near and n_near * chance >= 1 - chance:
            return True
    return False


def _count_equal_pairs(values: np.ndarray) -> int:
    return count_pairs(np.bincount(pd.factorize(values)[0]))
