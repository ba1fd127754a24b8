"""Matchings to cross two sides under: random ones, or all the distinct ones in turn."""

import numpy as np

from polars_copula.core.arrays import Floats, Indices
from polars_copula.core.jit import compiled
from polars_copula.core.pairings.pair import Pair
from polars_copula.core.random import shuffle_copies


def random_matchings(pair: Pair, state: np.uint64, count: int) -> Indices:
    """Return partners shuffled within groups."""
    out = np.empty((count, pair.offsets[-1]), np.uint32)
    shuffle_copies(pair.y.levels.sequence, pair.offsets, state, out)
    return out


def arrangement_counts(pair: Pair) -> Floats:
    """Count each group's distinct arrangements: the orders of the side that has fewer."""
    fewest = np.minimum(pair.x.log_arrangements, pair.y.log_arrangements)
    return np.asarray(np.rint(np.exp(np.minimum(fewest, 100))))


@compiled
def _unrank(
    counts: Floats, other: Indices, moves_x: bool, total: int, first: int, out: Indices
) -> None:
    """Write the orders number first, first + 1, … of one side's levels, as partners."""
    n, left, slots = len(other), np.empty(len(counts), np.int64), np.empty(len(counts), np.int64)
    for matching in range(len(out)):
        index, orders, start = first + matching, total, 0
        for level in range(len(counts)):
            left[level], slots[level] = int(counts[level]), start
            start += left[level]
        for row in range(n):
            level, share = 0, orders * left[0] // (n - row)
            while index >= share:
                index -= share
                level += 1
                share = orders * left[level] // (n - row)
            orders = share
            left[level] -= 1
            if moves_x:
                out[matching, slots[level]] = other[row]
                slots[level] += 1
            else:
                out[matching, row] = level


def enumerated_matchings(pair: Pair, first: int, count: int) -> Indices:
    """Return the arrangements number first, first + 1, … of a pair of one group."""
    moves_x = bool(pair.x.log_arrangements[0] < pair.y.log_arrangements[0])
    moved, out = pair.x if moves_x else pair.y, np.empty((count, pair.offsets[-1]), np.uint32)
    total = int(arrangement_counts(pair)[0])
    _unrank(moved.levels.counts, pair.y.levels.sequence, moves_x, total, first, out)
    return out
