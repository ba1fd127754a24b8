"""How much one row moves an estimate: through its own terms, and through the other rows' ranks.

Influences are on the scale of `Estimate.value`, and are right up to a constant in each sample.
"""

from typing import NamedTuple

import numpy as np

from polars_copula.core.arrays import Floats, Indices, Ints, per_row
from polars_copula.core.estimates import Estimate
from polars_copula.core.forms.side import Side
from polars_copula.core.intervals.cells import Cells, PairSums, compares_samples, ranked_columns
from polars_copula.core.intervals.row_sums import pair_row_sums, u_centred_gradients
from polars_copula.core.intervals.signs import signed_sums
from polars_copula.core.intervals.slopes import self_gradients
from polars_copula.core.pairings.pair import Pair


class Influence(NamedTuple):
    """Both parts are (2, cells): for the value, and for the ratio times its norm."""

    direct: Floats
    through_ranks: Floats


# The direct influence of each cell, and the gradients in the coordinates of x and of y.
_Terms = tuple[Floats, list[Floats]]


def share(part: Floats, whole: Floats) -> Floats:
    """Return part / whole, or 0 where that is undefined."""
    is_defined = (whole > 0) & ~np.isnan(part)
    return np.asarray(np.divide(part, whole, out=np.zeros(is_defined.shape), where=is_defined))


def _dependence_terms(pair: Pair, sums: PairSums, cells: Cells, total: Estimate) -> list[_Terms]:
    # A row is in a row and a column of the matrix, which share its diagonal element.
    diagonals = pair.x.diagonal.take(cells.x), pair.y.diagonal.take(cells.y)
    direct = 2 * sums.crossed[0].products - diagonals[0] * diagonals[1]
    gradients = [2 * side.gradients for side in sums.crossed]
    ratio_direct, ratio_gradients = direct, []
    for which, norm in enumerate([total.x_norm, total.y_norm]):
        own, weight = sums.alone[which], _per_cell(share(total.value, norm), cells)
        ratio_direct = ratio_direct - weight * (own.products - diagonals[which] ** 2 / 2)
        ratio_gradients.append(gradients[which] - 2 * weight * own.gradients)
    return [(direct, gradients), (ratio_direct, ratio_gradients)]


def _sample_terms(
    pair: Pair, sums: PairSums, cells: Cells, total: Estimate, *, unbiased: bool = False
) -> list[_Terms]:
    (products, crossed), totals = sums.crossed[0], sums.alone[0].gradients
    n, size = per_row(pair.sizes, cells.bounds), pair.y.levels.counts.take(cells.y)
    to_self = self_gradients(pair.x).take(cells.x, axis=1)
    to_others = (1 - size / n) * totals - size * crossed
    direct, gradient, none = 2 * n * products, 2 * n * crossed, sums.crossed[1].gradients
    if unbiased:
        gradient = 2 * ((n - size) / (size - 1) * (totals - to_others - to_self) - to_others)
    # The norm is the sum of k(u, u) - k(u, v) over the pairs of rows from different samples.
    norm_direct = (n - size) * pair.x.diagonal.take(cells.x) + 2 * size * products
    norm_gradient = 2 * ((n - size) * to_self - to_others)
    ratio = _per_cell(share(total.value, total.x_norm), cells)
    return [
        (direct, [gradient, none]),
        (direct - ratio * norm_direct, [gradient - ratio * norm_gradient, none]),
    ]


def _per_cell(values: Floats, cells: Cells) -> Floats:
    """Give each cell its test's value; the blocks of one test share theirs."""
    return values if len(values) == 1 else per_row(values, cells.bounds)


def _through_ranks(
    side: Side, levels: Indices, cells: Cells, n: Ints, gradients: list[Floats]
) -> Floats:
    """A row raises the rank of every row above it by 1 / n, and of a tied row by half that."""
    out, examples = np.zeros((len(gradients), len(levels))), side.levels.examples.take(levels)
    for column in range(ranked_columns(side)):
        if side.columns.raw is None:
            bounds, ranks = side.offsets, side.columns.ranks[column].take(examples)
            slots = (ranks >> 1) + per_row(bounds[:-1], cells.bounds)
        else:  # blocks, whose values are the ranks among all rows
            bounds = np.append(0, n)
            slots = side.columns.raw[column].take(examples).astype(np.int64) >> 1
        for sums, gradient in zip(out, gradients, strict=True):
            by_rank = np.bincount(slots, gradient[column] * cells.counts, bounds[-1])
            sums -= signed_sums(np.asarray(by_rank, np.float64), bounds).take(slots)
    return out * _per_cell(side.geometry.stretch[: len(n)] / (2 * n), cells)


def _rank_influences(pair: Pair, cells: Cells, n: Ints, terms: list[_Terms]) -> Floats:
    x_part, y_part = (
        _through_ranks(side, levels, cells, n, [gradients[which] for _, gradients in terms])
        for which, (side, levels) in enumerate([(pair.x, cells.x), (pair.y, cells.y)])
    )
    return x_part + y_part


def influences(pair: Pair, cells: Cells, total: Estimate, n: Ints) -> Influence:
    """Return the influence of a row of each cell, given each test's U-statistic and its rows."""
    find_terms = _sample_terms if compares_samples(pair) else _dependence_terms
    terms = find_terms(pair, pair_row_sums(pair, cells), cells, total)
    direct = np.stack([direct for direct, _ in terms])
    return Influence(direct, _rank_influences(pair, cells, n, terms))


def unbiased_rank_influences(pair: Pair, cells: Cells, total: Estimate, n: Ints) -> Floats:
    """Return `Influence.through_ranks` without its bias, which matters in small blocks."""
    if not (ranked_columns(pair.x) or ranked_columns(pair.y)):
        return np.zeros((2, len(cells.x)))
    if compares_samples(pair):
        terms = _sample_terms(pair, pair_row_sums(pair, cells), cells, total, unbiased=True)
    else:
        terms = _dependence_terms(pair, u_centred_gradients(pair, cells), cells, total)
    return _rank_influences(pair, cells, n, terms)
