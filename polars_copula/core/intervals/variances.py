"""From influences to the variances of a statistic and of its ratio."""

from typing import NamedTuple

import numpy as np

from polars_copula.core.arrays import Floats, Ints, group_sums, per_row, sizes_of
from polars_copula.core.estimates import Estimate, u_squares
from polars_copula.core.intervals.cells import Cells, compares_samples
from polars_copula.core.intervals.influence import (
    Influence,
    influences,
    share,
    unbiased_rank_influences,
)
from polars_copula.core.pairings.pair import Pair

_MANY_BLOCKS = 30


class Variance(NamedTuple):
    """What is known of the error of a ratio."""

    first_order: Floats
    """The variance that the data show, which is unreliable when the effect is weak."""
    second_order: Floats
    """The variance when there is no effect."""
    freedom: Floats
    """The degrees of freedom of `first_order`."""
    contrary_row: Floats
    """The share of the effect that one row which contradicts it would take away."""


def _null_variance(pair: Pair, parts: Estimate) -> Floats:
    """The variance of each group's unbiased value when there is no effect."""
    n = pair.sizes.astype(np.float64)
    if not compares_samples(pair):
        return 2 * parts.x_norm * parts.y_norm / parts.weight
    sizes, bounds = pair.y.levels.counts, pair.y.levels.bounds
    others = per_row(n, bounds) - sizes
    pairs = (
        group_sums(others * others * sizes / np.maximum(sizes - 1, 1), bounds) + 2 * parts.weight
    )
    return 2 * pairs * u_squares(pair.x) / (n * (n - 3))


def _contrary_row(pair: Pair, total: Estimate) -> Floats:
    """Twice the largest share of the pairs of rows that one row is in, as its terms change sign."""
    if compares_samples(pair):
        levels = pair.y.levels
        pairs = 2 * (pair.sizes - np.minimum.reduceat(levels.counts, levels.bounds[:-1]))
    else:
        pairs = 4 * (pair.sizes - 3)
    return np.asarray((pairs.max() if pair.x.geometry.is_blocks else pairs) / total.weight)


def _over_rows(pair: Pair, cells: Cells, influence: Influence) -> tuple[Floats, Floats]:
    """Sum the squared influences within samples, or groups; with Welch's degrees of freedom."""
    if compares_samples(pair):
        strata, sizes, bounds = cells.y, pair.y.levels.counts, pair.y.levels.bounds
    else:
        bounds, sizes = np.arange(len(cells.bounds)), pair.sizes.astype(np.float64)
        strata = np.repeat(bounds[:-1].astype(np.uint32), sizes_of(cells.bounds))
    if pair.x.geometry.is_blocks:
        bounds = bounds[[0, -1]]
    squares = np.empty((2, len(sizes)))
    for own, values in zip(squares, influence.direct + influence.through_ranks, strict=True):
        means = np.bincount(strata, values * cells.counts) / sizes
        own[:] = np.bincount(strata, (values - means.take(strata)) ** 2 * cells.counts)
    freedom = np.maximum(sizes - 1, 1)
    squares *= sizes / freedom
    if not compares_samples(pair):  # the U-statistic weighs a pair more than the V-statistic
        squares *= (sizes / (sizes - 3)) ** 2
    totals = group_sums(squares, bounds)
    shares = share(squares[1], per_row(totals[1], bounds))
    return totals, 1 / np.maximum(group_sums(shares * shares / freedom, bounds), 1e-12)


def _over_blocks(
    pair: Pair, cells: Cells, parts: Estimate, total: Estimate, through_ranks: Floats
) -> Floats:
    """Take the spread of the blocks, each with what its rows do to the ranks of all rows."""
    norms = share(parts.x_norm, total.x_norm) + share(parts.y_norm, total.y_norm)
    residuals = parts.value - total.value * np.stack([parts.weight / total.weight, norms / 2])
    moved = group_sums(through_ranks * cells.counts, cells.bounds)
    residuals += moved - moved.sum(axis=1, keepdims=True) * (pair.sizes / pair.offsets[-1])
    blocks = len(pair.sizes)
    return np.asarray((residuals**2).sum(axis=1, keepdims=True) * blocks / (blocks - 1))


def _of_blocks(
    pair: Pair, cells: Cells, parts: Estimate, total: Estimate, n: Ints
) -> tuple[Floats, Floats]:
    """Return a linear-time test's variances, as `_over_rows` does."""
    blocks = len(pair.sizes)
    if blocks == 1 or np.isnan(total.value).any():
        return _over_rows(pair, cells, influences(pair, cells, total, n))
    if blocks >= min(_MANY_BLOCKS, pair.sizes.min()):  # influences need large blocks
        through_ranks = unbiased_rank_influences(pair, cells, total, n)
        return _over_blocks(pair, cells, parts, total, through_ranks), np.array([blocks - 1.0])
    influence = influences(pair, cells, total, n)
    within, freedom = _over_rows(pair, cells, influence)
    if not compares_samples(pair) or pair.y.levels.per_group.max() == 2:
        return within, freedom
    # Which of many samples meet in a block is left to chance, and only the spread shows that.
    both = np.maximum(within, _over_blocks(pair, cells, parts, total, influence.through_ranks))
    between = share(both[1] - within[1], both[1])
    return both, 1 / ((1 - between) ** 2 / freedom + between**2 / (blocks - 1))


def error_variances(
    pair: Pair, parts: Estimate, total: Estimate, n: Ints
) -> tuple[Floats, Variance]:
    """Return the variance of each test's value and of its ratio.

    `parts` is the U-statistic of each group or block, and `total` that of each test.
    """
    cells, null, norm = Cells.find(pair), _null_variance(pair, parts), total.norm
    if pair.x.geometry.is_blocks:
        null = null.sum(keepdims=True)
        (of_value, of_ratio), freedom = _of_blocks(pair, cells, parts, total, n)
    else:
        (of_value, of_ratio), freedom = _over_rows(pair, cells, influences(pair, cells, total, n))
    of_value += np.isnan(total.value) * null  # a sample of one row shows no spread of its own
    contrary_row = _contrary_row(pair, total)
    return of_value, Variance(of_ratio / norm / norm, null / norm / norm, freedom, contrary_row)
