"""Sums weighted by the sign of a difference, which is the slope of a distance and of a rank."""

import numpy as np

from polars_copula.core.arrays import Floats, Indices, Ints
from polars_copula.core.intervals.cells import Cells
from polars_copula.core.jit import compiled
from polars_copula.core.prefix_tree import new_tree, weight_below


@compiled
def _fill_signed(weights: Floats, bounds: Ints, out: Floats) -> None:
    for row in range(len(weights)):
        for group in range(len(bounds) - 1):
            below = 0.0
            for level in range(bounds[group], bounds[group + 1]):
                out[row, level] = 2 * below + weights[row, level]
                below += weights[row, level]
            for level in range(bounds[group], bounds[group + 1]):
                out[row, level] -= below


def signed_sums(weights: Floats, bounds: Ints) -> Floats:
    """Return Σ_j sign(i - j) w_j along the last axis, within each group."""
    out = np.empty(weights.shape)
    rows = np.ascontiguousarray(weights).reshape(-1, bounds[-1])
    _fill_signed(rows, bounds, out.reshape(rows.shape))
    return out


@compiled
def _fill_below(keys: Indices, bounds: Ints, key_counts: Ints, tree: Floats, out: Floats) -> None:
    for group in range(len(key_counts)):
        own = slice(bounds[group], bounds[group + 1])
        weight_below(keys[own], key_counts[group], out[own], tree)


@compiled
def _finish_concordance(
    y: Indices, bounds: Ints, weights: Floats, tied: Floats, out: Floats
) -> None:
    """Turn the earlier weight below each cell's y into twice its signed sum over earlier cells."""
    for group in range(len(bounds) - 1):
        earlier = 0.0
        for cell in range(bounds[group], bounds[group + 1]):
            out[cell] = 2 * (2 * out[cell] + tied[y[cell]] - earlier)
            tied[y[cell]] += weights[cell]
            earlier += weights[cell]


def concordance_sums(cells: Cells, y_bounds: Ints, values: Floats) -> Floats:
    """Return Σ_j sign(x_i - x_j) sign(y_i - y_j) v_j over the rows j, in O(n log n)."""
    weights, key_counts = values * cells.counts, np.diff(y_bounds)
    keys = cells.y - np.repeat(y_bounds[:-1].astype(np.uint32), np.diff(cells.bounds))
    out, by_y = weights.copy(), np.zeros(y_bounds[-1])
    _fill_below(keys, cells.bounds, key_counts, new_tree(int(key_counts.max()), np.float64), out)
    _finish_concordance(cells.y, cells.bounds, weights, by_y, out)
    out -= signed_sums(by_y, y_bounds).take(cells.y)
    # Cells tied in x are sorted by y, so each has counted the others as concordant.
    return np.asarray(out - (np.bincount(cells.x, weights).take(cells.x) - weights))
