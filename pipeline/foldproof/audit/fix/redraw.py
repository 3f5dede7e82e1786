"""Give each group one part, keeping the parts' sizes and classes and moving few samples.

This is an integer program. Groups with equal counts are interchangeable, so its variables are how
many groups of each kind go to each part, and there are few of them even in a large dataset.
"""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd
lazy from scipy import optimize, sparse

from foldproof.audit.fix.errors import CannotMoveError
from foldproof.utils.hashing import hash_value

# What it costs to miss a part's size, or its count of a class, by one sample. A move costs 1.
_SIZE_COST = 10.0
_CLASS_COST = 3.0
# A limit on time would make the result depend on the machine.
_SOLVER_OPTIONS = {"node_limit": 200, "mip_rel_gap": 0.02}

# A group's number of samples for each pair of a stratum and a part.
type _Kind = tuple[tuple[tuple[int, int], int], ...]


def redraw_groups(listed: pd.DataFrame, seed: int) -> dict[str, str]:
    """Return each group's part, from the columns sample_id, part, group and class_name."""
    part_codes, parts = pd.factorize(listed.part)
    # A class that is one group, as a person is, cannot be shared out.
    is_divisible = listed.groupby("class_name").group.transform("nunique") > 1
    strata, classes = pd.factorize(listed.class_name.where(is_divisible, ""))
    # A sample in two parts counts half in each.
    weights = 1 / listed.groupby("sample_id").part.transform("size")

    counts: dict[str, Counter[tuple[int, int]]] = defaultdict(Counter)
    for group, stratum, part, weight in zip(listed.group, strata, part_codes, weights, strict=True):
        counts[group][stratum, part] += weight
    groups_by_kind: dict[_Kind, list[str]] = defaultdict(list)
    for group in sorted(counts, key=lambda group: hash_value([seed, group])):
        groups_by_kind[tuple(sorted(counts[group].items()))].append(group)

    n_groups = {kind: len(groups) for kind, groups in sorted(groups_by_kind.items())}
    placed = _solve(n_groups, len(classes), len(parts))
    return {
        group: part
        for kind, numbers in zip(n_groups, placed, strict=True)
        for group, part in zip(groups_by_kind[kind], parts.repeat(numbers), strict=True)
    }


def _solve(n_groups: dict[_Kind, int], n_strata: int, n_parts: int) -> np.ndarray:
    """Return how many groups of each kind go to each part, with the shape (kinds, parts)."""
    n_kinds, available = len(n_groups), np.array(list(n_groups.values()))
    # The last row counts the samples of all strata.
    sizes = sparse.dok_array((n_strata + 1, n_kinds))
    targets = np.zeros((n_strata + 1, n_parts))
    staying = np.zeros((n_kinds, n_parts))
    for position, kind in enumerate(n_groups):
        for (stratum, part), count in kind:
            staying[position, part] += count
            for row in (stratum, n_strata):
                sizes[row, position] += count
                targets[row, part] += count * available[position]
    moves = staying.sum(axis=1, keepdims=True) - staying
    miss_costs = np.repeat([*[_CLASS_COST] * n_strata, _SIZE_COST], n_parts)

    # After the numbers of groups come each target's shortfall, and then its excess.
    each_part, misses = sparse.eye_array(n_parts), sparse.eye_array(targets.size)
    matrix = sparse.block_array(
        [
            [sparse.kron(sizes, each_part), misses, -misses],
            [sparse.kron(sparse.eye_array(n_kinds), np.ones((1, n_parts))), None, None],
            [sparse.kron(np.ones((1, n_kinds)), each_part), None, None],
        ]
    )
    # The targets are met, every group is placed, and no part is empty.
    lower = np.concatenate([targets.ravel(), available, np.ones(n_parts)])
    upper = np.concatenate([targets.ravel(), available, np.full(n_parts, np.inf)])
    costs = np.concatenate([moves.ravel(), miss_costs, miss_costs])
    solution = optimize.milp(
        costs,
        constraints=optimize.LinearConstraint(matrix, lower, upper),
        integrality=np.arange(len(costs)) < moves.size,
        options=dict(_SOLVER_OPTIONS),
    )
    if solution.x is None:
        raise CannotMoveError("no way to share out the groups was found")
    return np.rint(solution.x[: moves.size]).astype(int).reshape(moves.shape)
