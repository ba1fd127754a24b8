"""Row sums with the feature form, in O(n).

As a = ΦΦᵀ, row i's sum against b is φ_i · (bΦ)_i, and its gradient is that with φ's gradient.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from polars_copula.core.arrays import Floats, Indices
from polars_copula.core.clouds import gram_block
from polars_copula.core.forms.features import Features
from polars_copula.core.forms.side import Side
from polars_copula.core.intervals.cells import Cells, RowSums, ranked_columns
from polars_copula.core.intervals.running import centred_times
from polars_copula.core.intervals.signs import signed_sums
from polars_copula.core.intervals.slopes import pivot_gradients
from polars_copula.core.jit import compiled
from polars_copula.core.pairings.features import FeaturePair
from polars_copula.core.threads import run_all, spread

_TABLE_VALUES = 2**22


def _cells_of(cells: Cells, levels: slice) -> slice:
    return slice(*np.searchsorted(cells.x, np.array([levels.start, levels.stop], np.uint32)))


def _dots(side: Features, cells: Cells, mix: Floats, right: Callable[[Indices], Floats]) -> Floats:
    """Return (φ mix) · right(y's level) for each cell, followed by its gradients in φ's point."""
    out, weights = np.empty((1 + ranked_columns(side), len(cells.x))), side.basis.weights @ mix

    def run(levels: slice) -> None:
        left = [side.rows(levels) @ mix, *pivot_gradients(side, levels, weights)]
        own = _cells_of(cells, levels)
        for part in side.chunks(own.stop - own.start):
            rows, other = cells.x[own][part] - levels.start, right(cells.y[own][part])
            for table, sums in zip(left, out[:, own], strict=True):
                sums[part] = np.einsum("ij,ij->i", table.take(rows, axis=0), other)

    run_all(run, side.chunks(len(side.levels.counts)), "interval")
    return out


def _row_sums(dots: Floats) -> RowSums:
    return RowSums(dots[0], dots[1:])


def feature_pair_sums(pair: FeaturePair, cells: Cells) -> tuple[RowSums, RowSums]:
    """Return the sums of two sides of features against each other."""
    moments, (swapped, places) = pair.moments(pair.partners[None])[0], cells.swapped()
    return (
        _row_sums(_dots(pair.x, cells, moments, pair.y.rows)),
        _row_sums(_dots(pair.y, swapped, moments.T, pair.x.rows)).take(places),
    )


def own_feature_sums(side: Features) -> RowSums:
    """Return the sums of features against themselves, for each level."""
    return _row_sums(_dots(side, Cells.of_levels(side), side.scatter, side.rows))


def feature_gradient_totals(side: Features) -> Floats:
    """Return Σ_j ∂k(u_i, u_j)/∂u_i, as (ranked columns, levels)."""
    first, weights = slice(0, 1), side.basis.weights
    # The features factorise the kernel anchored at the first pivot, so their mean is taken from it.
    values = gram_block(side.with_pivots(first), len(weights))
    mean = (values[:, -1] - values[:, 0]) @ weights - side.rows(first)
    mean_of_pivots = weights @ mean.T
    mean_of_pivots[0] += 1
    gradients = partial(pivot_gradients, side, weights=side.sizes * mean_of_pivots)
    parts = spread(gradients, side.chunks(len(side.levels.counts)), "interval")
    return np.concatenate(list(parts), axis=1)[:, :, 0]


@compiled
def _add_rows(table: Floats, rows: Indices, targets: Indices, counts: Floats, out: Floats) -> None:
    for cell in range(len(rows)):
        for feature in range(table.shape[1]):
            out[targets[cell], feature] += counts[cell] * table[rows[cell], feature]


def _sums_by_level(side: Features, other: Side, cells: Cells, mix: Floats) -> Floats:
    """Return Σ φ mix over the rows of each of the other side's levels."""
    out = np.zeros((len(other.levels.counts), mix.shape[1]))
    chunks = side.chunks(len(side.levels.counts))
    for levels, table in zip(chunks, spread(lambda at: side.rows(at) @ mix, chunks), strict=True):
        own = _cells_of(cells, levels)
        _add_rows(table, cells.x[own] - levels.start, cells.y[own], cells.counts[own], out)
    return out


def _by_level(table: Floats) -> Callable[[Indices], Floats]:
    """Return a look-up of the columns of a (features, levels) table."""
    rows = np.ascontiguousarray(table.T)
    return lambda levels: rows.take(levels, axis=0)


def mixed_sums(side: Features, other: Side, cells: Cells) -> tuple[RowSums, RowSums]:
    """Return the sums of features and of a line or labels against each other."""
    dots = np.zeros((1 + ranked_columns(side), len(cells.x)))
    gradients = np.zeros((ranked_columns(other), len(cells.x)))
    step, identity = max(1, _TABLE_VALUES // len(other.levels.counts)), np.eye(side.rank)
    for start in range(0, side.rank, step):
        mix = identity[:, start : start + step]
        sums = np.ascontiguousarray(_sums_by_level(side, other, cells, mix).T)
        dots += _dots(side, cells, mix, _by_level(centred_times(other, sums)))
        if len(gradients):
            signed = signed_sums(sums, other.levels.bounds)
            gradients -= _dots(side, cells, mix, _by_level(signed))[0]
    return _row_sums(dots), RowSums(dots[0], gradients)
