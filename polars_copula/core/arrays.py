"""Array types, and helpers for rows that lie group after group.

`offsets` always means: group g holds the rows `offsets[g]:offsets[g + 1]`.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Hashes = NDArray[np.uint64]
# Unsigned, so that compiled loops skip the check for negative indices.
Indices = NDArray[np.uint32]


def offsets_of(sizes: NDArray[Any]) -> Ints:
    """Return the offsets of groups with these sizes."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def sizes_of(offsets: Ints) -> Ints:
    """Return the size of each group."""
    return offsets[1:] - offsets[:-1]


def group_sums(values: NDArray[Any], offsets: Ints) -> Floats:
    """Sum the last axis over each group. No group may be empty."""
    return np.add.reduceat(values, offsets[:-1], axis=-1, dtype=np.float64)


def count_true(mask: NDArray[Any], offsets: Ints) -> Ints:
    """Count the true values in each group, empty groups included."""
    return sizes_of(np.searchsorted(np.flatnonzero(mask), offsets))


def per_row(values: NDArray[Any], offsets: Ints) -> NDArray[Any]:
    """Give each row its group's value. A single group is left to broadcasting."""
    return values if len(offsets) == 2 else np.repeat(values, sizes_of(offsets), axis=-1)


def select_groups(offsets: Ints, groups: Ints) -> tuple[Ints | slice, Ints]:
    """Return the rows of the chosen groups, and their new offsets."""
    sizes = offsets[groups + 1] - offsets[groups]
    chosen = offsets_of(sizes)
    if len(groups) and (np.diff(groups) == 1).all():
        return slice(int(offsets[groups[0]]), int(offsets[groups[-1] + 1])), chosen
    return np.repeat(offsets[groups] - chosen[:-1], sizes) + np.arange(chosen[-1]), chosen


def runs_of_cost(costs: NDArray[Any], limit: float) -> list[slice]:
    """Cut a sequence into consecutive runs that each cost about `limit`."""
    run = (np.cumsum(costs) - costs) // limit
    edges = [0, *(np.flatnonzero(run[1:] != run[:-1]) + 1).tolist(), len(costs)]
    return [slice(start, stop) for start, stop in pairwise(edges) if stop > start]


def equal_sets(keys: NDArray[Any]) -> list[Ints]:
    """Return the positions of each distinct key."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []
