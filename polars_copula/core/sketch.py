"""The O(n³) sums of a centred Gram matrix, from a bounded sample of its levels.

Up to the sample's size they are exact. Beyond it, levels are taken at even steps through their
sorted order, in proportion to their share of the trace, and the result is rescaled by the
exactly known Σa², which cancels most of the sampling error.
"""

import numpy as np

from polars_copula.core import simd
from polars_copula.core.arrays import Floats, Indices, Ints
from polars_copula.core.clouds import gather_into, gram_row
from polars_copula.core.jit import compiled
from polars_copula.core.kernels import Cloud


@compiled
def choose_levels(mass: Floats, chosen: Indices, chances: Floats) -> int:
    """Fill `chosen` with a sample and `chances` with its inclusion chances; return its size."""
    size, rate = len(chosen), 0.0
    if len(mass) > size:
        for _ in range(4):  # levels that are certain leave more room for the rest
            room, rest = size - 1.0, 1e-300
            for level in range(len(mass)):
                if mass[level] * rate >= 1:
                    room -= 1
                else:
                    rest += max(mass[level], 0.0)
            rate = room / rest
    count, progress = 0, 0.5
    for level in range(len(mass)):
        chance = 1.0 if len(mass) <= size else min(max(mass[level], 0.0) * rate, 1.0)
        progress += chance
        if progress >= 1 and count < size:
            progress -= 1
            chosen[count], chances[count] = level, chance
            count += 1
    return count


@compiled
def _top_eigenvalue(matrix: Floats, diagonal: Floats) -> float:
    """Power iteration on `matrix` + diag(`diagonal`), from its first and its heaviest rows."""
    size, heaviest = len(matrix), 0
    for i in range(size):
        matrix[i, i] = diagonal[i]
        heaviest = i if diagonal[i] > diagonal[heaviest] else heaviest
    vector, norm = np.empty(size), 1.0
    for i in range(size):
        vector[i] = matrix[heaviest, i] + 0.3 * matrix[0, i]
    for _ in range(30):
        vector = np.dot(matrix, vector)
        norm = np.sqrt(np.dot(vector, vector))
        for i in range(size):
            vector[i] /= norm + 1e-300
    return norm


@compiled
def sketch_groups(
    cloud: Cloud,
    counts: Floats,
    shifts: Floats,
    diagonal: Floats,
    bounds: Ints,
    size: int,
    out: Floats,
) -> None:
    """For each group, estimate three things of the matrix √count · a · √count over levels.

    They are its Σa² and its tr a³ with the diagonal set to zero, and its top eigenvalue.
    """
    chosen, chances, mass = np.empty(size, np.uint32), np.empty(size), np.empty(size)
    points, row = np.zeros((len(cloud[0]), size + simd.PADDING)), np.empty(size + simd.PADDING)
    scales, own_shifts = np.empty(size), np.empty(size)
    for group in range(len(bounds) - 1):
        first = bounds[group]
        masses = np.empty(bounds[group + 1] - first)
        for level in range(len(masses)):
            masses[level] = counts[first + level] * diagonal[first + level]
        count = choose_levels(masses, chosen, chances)
        for i in range(count):
            mass[i] = masses[chosen[i]]
            chosen[i] += first
            scales[i], own_shifts[i] = np.sqrt(counts[chosen[i]] / chances[i]), shifts[chosen[i]]
        gather_into(cloud, chosen[:count], points)
        matrix = np.empty((count, count))
        for i in range(count):
            gram_row((points, cloud[1], cloud[2]), i, 0, count, row)
            for j in range(count):
                matrix[i, j] = (row[j] - own_shifts[i] - own_shifts[j]) * scales[i] * scales[j]
            matrix[i, i] = 0.0
        flat = matrix.ravel()
        out[group, 0] = np.dot(flat, flat)
        out[group, 1] = np.dot(np.dot(matrix, matrix).ravel(), flat)
        out[group, 2] = _top_eigenvalue(matrix, mass)


def rescale(cubic: Floats, sampled_squares: Floats, true_squares: Floats) -> Floats:
    """Correct a sampled third-order sum by how far the sample's Σa² is from the true one."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.nan_to_num(np.maximum(true_squares, 0) / sampled_squares, nan=1, posinf=1)
    corrected = cubic * ratio**1.5
    # A sample that is far off has missed rare close pairs: then err towards more skewness.
    return np.where((ratio > 0.5) & (ratio < 2), corrected, np.maximum(cubic, corrected))
