"""The overlap of two random subsets of the rows, and with it the exact test of a 2×2 table."""

import numpy as np

from polars_copula.core.arrays import Floats, Ints
from polars_copula.core.jit import compiled


@compiled
def overlap_chances(n: int, first: int, second: int) -> Floats:
    """The chance of each size 0, 1, … of the overlap of random subsets of these two sizes."""
    chances = np.zeros(min(first, second) + 1)
    neither, mode = float(n - first - second), (first + 1) * (second + 1) // (n + 2)
    chances[mode] = whole = 1.0
    for size in range(mode, len(chances) - 1):
        step = float(first - size) * (second - size) / ((size + 1) * (neither + size + 1))
        chances[size + 1] = chances[size] * step
        whole += chances[size + 1]
        if chances[size + 1] < 1e-305:
            break
    for size in range(mode, 0, -1):
        step = size * (neither + size) / (float(first - size + 1) * (second - size + 1))
        chances[size - 1] = chances[size] * step
        whole += chances[size - 1]
        if chances[size - 1] < 1e-305:
            break
    for size in range(len(chances)):
        chances[size] /= whole
    return chances


@compiled
def overlap_tails(n: Ints, first: Ints, second: Ints, distances: Floats) -> Floats:
    """The chance that n · overlap is at least this far from its mean, with which S grows."""
    p = np.zeros(len(n))
    for test in range(len(n)):
        chances = overlap_chances(n[test], first[test], second[test])
        centre, observed, nearer = first[test] * second[test], distances[test], 0.0
        for size in range(len(chances)):
            if abs(n[test] * size - centre) >= observed:
                p[test] += chances[size]
            else:
                nearer += chances[size]
        p[test] /= p[test] + nearer
    return p


def two_by_two_p_values(n: Ints, first: Ints, second: Ints, overlaps: Ints) -> Floats:
    """Return the exact p-values of tables, from a margin of each side and the rows in both."""
    return overlap_tails(n, first, second, np.abs(n * overlaps - first * second).astype(np.float64))
