"""Row sums of lines and labels, from running sums.

Each pairing gives the sums of the two uncentred kernels; `_centred` then takes off the shifts.
"""

import numpy as np

from polars_copula.core.arrays import Floats, group_sums, per_row
from polars_copula.core.forms.line import Line
from polars_copula.core.forms.side import Side
from polars_copula.core.intervals.cells import Cells, RowSums, ranked_columns
from polars_copula.core.intervals.signs import concordance_sums, signed_sums
from polars_copula.core.threads import spread

_THREADED_CELLS = 30_000


def centred_times(side: Side, weights: Floats) -> Floats:
    """Return a line's or labels' centred matrix times weights that are given for each level."""
    bounds, shifts = side.levels.bounds, side.shifts
    if isinstance(side, Line):
        product = signed_sums(side.values * weights, bounds)
        product -= side.values * signed_sums(weights, bounds)
    else:
        product = side.self_similarity * weights
    product -= shifts * per_row(group_sums(weights, bounds), bounds)
    return np.asarray(product - per_row(group_sums(shifts * weights, bounds), bounds))


def gradient_times(side: Side, weights: Floats) -> Floats:
    """Return Σ_j ∂k(u_i, u_j)/∂u_i w_j for a line or labels, as (ranked columns, levels)."""
    if not ranked_columns(side):
        return np.empty((0, len(weights)))
    return -signed_sums(weights, side.levels.bounds)[None]


def _centred(
    x: Side, y: Side, cells: Cells, products: Floats, gradients: tuple[Floats, Floats]
) -> tuple[RowSums, RowSums]:
    """Return both sides' sums against the other's centred matrix, from the uncentred ones."""
    s, t = x.shifts.take(cells.x), y.shifts.take(cells.y)
    n = per_row(x.sizes, cells.bounds)
    s_sum, t_sum, st_sum = (
        per_row(group_sums(values * cells.counts, cells.bounds), cells.bounds)
        for values in (s, t, s * t)
    )
    # With k = a + s_i + s_j and l = b + t_i + t_j, Σ_j kl = Σ_j ab + a t + b s + these terms.
    products = products - (n * s * t + s * t_sum + t * s_sum + st_sum)
    centred: list[Floats] = []
    for side, levels, other, gradient in (
        (x, cells.x, t, gradients[0]),
        (y, cells.y, s, gradients[1]),
    ):
        weights = np.asarray(np.bincount(levels, other * cells.counts), np.float64)
        products -= centred_times(side, weights).take(levels)
        shifted = other * gradient_times(side, side.levels.counts).take(levels, axis=1)
        centred.append(gradient - shifted - gradient_times(side, weights).take(levels, axis=1))
    return RowSums(products, centred[0]), RowSums(products, centred[1])


def _lines(x: Line, y: Line, cells: Cells) -> tuple[Floats, tuple[Floats, Floats]]:
    u, v = x.values.take(cells.x), y.values.take(cells.y)
    plain, by_u, by_v, by_both = spread(
        lambda values: concordance_sums(cells, y.levels.bounds, values),
        [np.ones_like(u), u, v, u * v],
        threaded=len(u) > _THREADED_CELLS,
    )
    x_gradient, y_gradient = v * plain - by_v, u * plain - by_u
    return u * x_gradient - v * by_u + by_both, (x_gradient, y_gradient)


def _line_in_labels(x: Line, y: Side, cells: Cells) -> tuple[Floats, tuple[Floats, Floats]]:
    by_label, places = cells.swapped()
    u, weights = x.values.take(by_label.y), by_label.counts * y.self_similarity.take(by_label.x)
    bounds = np.searchsorted(by_label.x, np.arange(len(y.levels.counts) + 1, dtype=np.uint32))
    plain, by_u = signed_sums(np.stack([weights, weights * u]), bounds)
    return (by_u - u * plain).take(places), (-plain.take(places), np.zeros_like(u))


def running_sums(x: Side, y: Side, cells: Cells) -> tuple[RowSums, RowSums]:
    """Return the sums of two lines, a line and labels, or two label columns against each other."""
    if isinstance(x, Line):
        cross = _lines(x, y, cells) if isinstance(y, Line) else _line_in_labels(x, y, cells)
        return _centred(x, y, cells, *cross)
    products = x.self_similarity.take(cells.x) * y.self_similarity.take(cells.y) * cells.counts
    return _centred(x, y, cells, products, (np.zeros_like(products),) * 2)


def own_running_sums(side: Side) -> RowSums:
    """Return the sums of a line or of labels against itself, for each level."""
    cells = Cells.of_levels(side)
    if not isinstance(side, Line):
        return running_sums(side, side, cells)[0]
    u = side.values
    n, first, second = (
        per_row(values, cells.bounds)
        for values in (side.sizes, side.level_sums(u), side.level_sums(u * u))
    )
    gradient = n * u - first
    return _centred(side, side, cells, u * (gradient - first) + second, (gradient, gradient))[0]
