"""What the benchmarks of copied rows, sounds, volumes and videos share."""

import zlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from foldproof.links.groups import components


def is_in_half(name: str, half: str) -> bool:
    return zlib.crc32(name.encode()) % 2 == (half == "report")


def count_pairs(*labels: Sequence) -> int:
    """Count the pairs of samples that are equal in all of the `labels`."""
    sizes = pd.DataFrame(dict(enumerate(labels))).value_counts()
    return int((sizes * (sizes - 1) // 2).sum())


def print_scores(samples: pd.DataFrame, pairs: Sequence[tuple[int, int]], seconds: float) -> None:
    """Print recall and precision. Every two samples of one group count as a reported pair.

    `samples` has the columns `origin`, `source` and `edit`, which is empty for an original.
    """
    a, b = np.reshape(pairs, (-1, 2)).T
    group = pd.Series(components(len(samples), a, b))
    is_copy = samples.edit != ""
    original_group = group[~is_copy].set_axis(samples.origin[~is_copy])
    found = (samples.origin.map(original_group) == group)[is_copy]
    print(found.groupby(samples.edit, sort=False).mean().round(3).to_string())
    reported = count_pairs(group)
    print(f"{len(samples)} samples, {len(found)} copies, recall {found.mean():.3f}")
    print(f"precision {count_pairs(group, samples.origin) / reported:.3f}")
    print(f"precision by source {count_pairs(group, samples.source) / reported:.3f}")
    print(f"{1000 * seconds / len(samples):.1f} ms of CPU a sample")
    for first, second in zip(a, b, strict=True):
        if samples.origin[first] != samples.origin[second]:
            where = "within" if samples.source[first] == samples.source[second] else "across"
            print(f"linked {where} sources:", samples.origin[first], samples.origin[second])
