"""Choosing the fastest way to a pair's row sums."""

from copy import copy

import numpy as np

from polars_copula.core.arrays import per_row
from polars_copula.core.forms.dense import Dense
from polars_copula.core.forms.features import Features
from polars_copula.core.forms.side import Side
from polars_copula.core.intervals import features, running
from polars_copula.core.intervals.cells import Cells, PairSums, RowSums, compares_samples
from polars_copula.core.intervals.dense import dense_sums
from polars_copula.core.intervals.slopes import self_gradients
from polars_copula.core.pairings.features import FeaturePair
from polars_copula.core.pairings.pair import Pair


def _crossed(pair: Pair, cells: Cells) -> tuple[RowSums, RowSums]:
    if isinstance(pair, FeaturePair):
        return features.feature_pair_sums(pair, cells)
    if isinstance(pair.x, Features):
        return features.mixed_sums(pair.x, pair.y, cells)
    if isinstance(pair.y, Features):
        swapped, places = cells.swapped()
        y_sums, x_sums = features.mixed_sums(pair.y, pair.x, swapped)
        return x_sums.take(places), y_sums.take(places)
    return running.running_sums(pair.x, pair.y, cells)


def _against_itself(side: Side) -> RowSums:
    if isinstance(side, Features):
        return features.own_feature_sums(side)
    return running.own_running_sums(side)


def _against_ones(side: Side) -> RowSums:
    products = np.zeros_like(side.levels.counts)  # as the matrix is centred
    if isinstance(side, Features):
        return RowSums(products, features.feature_gradient_totals(side))
    return RowSums(products, running.gradient_times(side, side.levels.counts))


def pair_row_sums(pair: Pair, cells: Cells) -> PairSums:
    """Return the row sums of any pair, in the order of time that its statistic takes."""
    if isinstance(pair.x, Dense) or isinstance(pair.y, Dense):
        return dense_sums(pair, cells)
    if compares_samples(pair):
        alone = [_against_ones(pair.x).take(cells.x)]
    else:
        alone = [_against_itself(pair.x).take(cells.x), _against_itself(pair.y).take(cells.y)]
    return PairSums(_crossed(pair, cells), alone)


def _u_centred(side: Side) -> Side:
    """Return a copy whose shifts U-centre the elements off the diagonal."""
    shifted, n, bounds = copy(side), side.sizes, side.levels.bounds
    level = side.diagonal_sums[0] / (2 * (n - 1.0))
    shifted.shifts = side.shifts - (side.diagonal - per_row(level, bounds)) / per_row(n - 2, bounds)
    return shifted


def u_centred_gradients(pair: Pair, cells: Cells) -> PairSums:
    """Return row sums whose gradients are against U-centred matrices; their products are void."""
    sides, levels = (_u_centred(pair.x), _u_centred(pair.y)), (cells.x, cells.y)
    sums = pair_row_sums(type(pair)(*sides), cells)
    diagonals = [
        (side.self_similarity - 2 * side.shifts).take(own)
        for side, own in zip(sides, levels, strict=True)
    ]
    for which, side in enumerate(sides):
        to_self = self_gradients(side).take(levels[which], axis=1)
        sums.crossed[which].gradients[:] -= to_self * diagonals[1 - which]
        sums.alone[which].gradients[:] -= to_self * diagonals[which]
    return sums
