"""Permutations that place only the rows that differ from the most common one on both sides.

Anchored at a side's most common level m, a°_ij = k_ij - k_im - k_mj + k_mm vanishes on that level's
rows, and S = Σ a°∘b° - 2n Σ pull_i pull'_i + n² a_mm b_mm, with pull_i = a_mm - a_im. Both sums run
over the overlap alone, so a draw takes the overlap's size, and then its rows from each side.
"""

import numpy as np

from polars_copula.core import simd
from polars_copula.core.arrays import Floats, Hashes, Indices, Ints
from polars_copula.core.clouds import gather_into, gram_row
from polars_copula.core.forms.side import Side
from polars_copula.core.jit import compiled, inlined
from polars_copula.core.kernels import Cloud, gram
from polars_copula.core.nulls.crossed import Crossed
from polars_copula.core.nulls.hypergeometric import overlap_chances
from polars_copula.core.pairings.pair import Pair
from polars_copula.core.random import scramble, shuffle_front, uniform
from polars_copula.core.tiles import pair_nanoseconds

_TABLE_LEVELS = 200
_ANCHOR, _PULL, _EXCESS = range(3)

# The cloud, and each level's count, diagonal element and k(u, u); each test's first and last level.
_SideArrays = tuple[Cloud, Floats, Floats, Floats, Ints]


@compiled
def _anchor(
    side: _SideArrays, test: int, with_table: bool
) -> tuple[Indices, Floats, Floats, float]:
    """Return the other rows' levels, three terms for each level, a° as a table, and a_mm."""
    cloud, counts, diagonal, own, bounds = side
    first, last = bounds[test, 0], bounds[test, 1]
    mode, rows = first, 0
    for level in range(first, last):
        mode = level if counts[level] > counts[mode] else mode
        rows += int(counts[level])
    pool, terms = np.empty(rows - int(counts[mode]), np.uint32), np.empty((3, last - first + 8))
    gram_row(cloud, mode, first, last, terms[_ANCHOR])
    filled = 0
    for level in range(first, last):
        anchor = terms[_ANCHOR, level - first] - own[mode] / 2
        excess = diagonal[level] - diagonal[mode]
        terms[_ANCHOR, level - first], terms[_EXCESS, level - first] = anchor, excess
        terms[_PULL, level - first] = (own[level] - 2 * anchor - excess) / 2
        for _ in range(int(counts[level]) * (level != mode)):
            pool[filled] = level - first
            filled += 1
    table = np.empty(((last - first) * with_table, last - first + 8))
    for i in range(len(table)):
        gram_row(cloud, first + i, first, last, table[i])
        for j in range(len(table)):
            table[i, j] -= terms[_ANCHOR, i] + terms[_ANCHOR, j]
    return pool, terms, table, diagonal[mode]


@inlined
def _from_tables(a: Floats, b: Floats, x_rows: Indices, y_rows: Indices, size: int) -> float:
    total = 0.0
    for i in range(size):
        x, y, row = x_rows[i], y_rows[i], 0.0
        for j in range(i):
            row += a[x, x_rows[j]] * b[y, y_rows[j]]
        total += 2 * row + a[x, x] * b[y, y]
    return total


@inlined
def _from_points(x: Cloud, y: Cloud, lanes: Floats, size: int) -> float:
    """Σ a°∘b° from gathered points; `lanes` has rows for their anchors and for a mask."""
    stride, products = lanes.shape[1], simd.zeros(lanes)
    for j in range(size + 8):
        lanes[2, j] = 0.0
    for i in range(size):
        lanes[2, i] = 0.5
        for j in range(0, i + 1, simd.width(lanes)):
            a = gram(x, i, j) - (simd.load(lanes, j) + lanes[0, i])
            b = gram(y, i, j) - (simd.load(lanes, stride + j) + lanes[1, i])
            products += a * b * simd.load(lanes, 2 * stride + j)
        lanes[2, i] = 1.0
    return float(2 * simd.total(products))


@compiled
def _add_draws(
    x: _SideArrays,
    y: _SideArrays,
    sizes: Ints,
    diagonal_weights: Floats,
    states: Hashes,
    out: Floats,
) -> None:
    """Add each test's draws to its own row of `out`, or to the only one."""
    for test in range(len(sizes)):
        n, state, draws = sizes[test], scramble(states[test]), out[test % len(out)]
        x_first, y_first = x[4][test, 0], y[4][test, 0]
        with_tables = max(x[4][test, 1] - x_first, y[4][test, 1] - y_first) <= _TABLE_LEVELS
        x_pool, x_terms, a, x_mode = _anchor(x, test, with_tables)
        y_pool, y_terms, b, y_mode = _anchor(y, test, with_tables)
        below = overlap_chances(n, len(x_pool), len(y_pool))
        least = max(0, len(x_pool) + len(y_pool) - n)
        room = len(below) + simd.PADDING
        for size in range(1, len(below)):
            below[size] += below[size - 1]
        x_points, y_points = np.zeros((len(x[0][0]), room)), np.zeros((len(y[0][0]), room))
        lanes, levels = np.zeros((3, room)), np.empty(room, np.uint32)
        for draw in range(len(draws)):
            state, share = uniform(state)
            size = least
            while size < len(below) - 1 and below[size] <= share:
                size += 1
            state = shuffle_front(y_pool, size, shuffle_front(x_pool, size, state))
            pulls = excesses = 0.0
            for i in range(size):
                pulls += x_terms[_PULL, x_pool[i]] * y_terms[_PULL, y_pool[i]]
                excesses += x_terms[_EXCESS, x_pool[i]] * y_terms[_EXCESS, y_pool[i]]
            if with_tables:
                products = _from_tables(a, b, x_pool, y_pool, size)
            else:
                for i in range(size):
                    levels[i], lanes[0, i] = x_first + x_pool[i], x_terms[_ANCHOR, x_pool[i]]
                gather_into(x[0], levels[:size], x_points)
                for i in range(size):
                    levels[i], lanes[1, i] = y_first + y_pool[i], y_terms[_ANCHOR, y_pool[i]]
                gather_into(y[0], levels[:size], y_points)
                x_cloud, y_cloud = (x_points, x[0][1], x[0][2]), (y_points, y[0][1], y[0][2])
                products = _from_points(x_cloud, y_cloud, lanes, size)
            value = products - 2 * n * pulls + (n * x_mode) * (n * y_mode)
            draws[draw] += value - diagonal_weights[test] * excesses


@compiled
def _fill_bounds(x: _SideArrays, y: _SideArrays, sizes: Ints, limits: Floats, out: Floats) -> None:
    for test in range(len(sizes)):
        n = sizes[test]
        x_pool, x_terms, _, x_mode = _anchor(x, test, False)
        y_pool, y_terms, _, y_mode = _anchor(y, test, False)
        x_most, x_low, x_high = _extremes(x_pool, x_terms)
        y_most, y_low, y_high = _extremes(y_pool, y_terms)
        pull = min(x_low * y_low, x_low * y_high, x_high * y_low, x_high * y_high)
        chances = overlap_chances(n, len(x_pool), len(y_pool))
        for size in range(len(chances)):
            most = size * (size * x_most * y_most - 2 * n * pull) + (n * x_mode) * (n * y_mode)
            out[test] += chances[size] * (most >= limits[test])


@inlined
def _extremes(pool: Indices, terms: Floats) -> tuple[float, float, float]:
    """The largest a°, which lies on its diagonal, and the range of the pulls."""
    most, low, high = 0.0, np.inf, -np.inf
    for level in pool:
        pull = terms[_PULL, level]
        most, low, high = (
            max(most, 2 * pull + terms[_EXCESS, level]),
            min(low, pull),
            max(high, pull),
        )
    return most, low, high


def _arrays(side: Side, groups: Ints) -> _SideArrays:
    bounds = side.levels.bounds[groups[:, None] + np.arange(2)]
    return side.cloud, side.levels.counts, side.diagonal, side.self_similarity, bounds


def _mode_diagonal(side: Side) -> Floats:
    levels = side.levels
    modes = np.flatnonzero(levels.counts == np.repeat(levels.largest, levels.per_group))
    return np.asarray(side.diagonal[modes[np.searchsorted(modes, levels.bounds[:-1])]])


def overlap_nanoseconds(tests: Crossed) -> Floats:
    """Estimate the time of one draw for each test."""
    (x, x_groups), (y, y_groups), n = *tests.sides, tests.sizes
    size = (n - x.levels.largest[x_groups]) * (n - y.levels.largest[y_groups]) / n
    levels = np.maximum(x.levels.per_group[x_groups], y.levels.per_group[y_groups])
    each = pair_nanoseconds(x.cloud) + pair_nanoseconds(y.cloud)
    by_points = 30 + size * (30 + each * (size / 2 + 4))
    return np.where(levels <= _TABLE_LEVELS, 20 + size * (10 + 0.35 * size), by_points)


def overlap_bounds(tests: Crossed, limits: Floats) -> Floats:
    """Bound each p-value by the chance of an overlap so large, or small, that S can reach it."""
    out = np.zeros(len(limits))
    x, y = (_arrays(*side) for side in tests.sides)
    _fill_bounds(x, y, tests.sizes, limits, out)
    return out


def draw_each(tests: Crossed, state: np.uint64, count: int) -> Floats:
    """Return draws of S as (tests, draws). Tests with the same key get the same draws."""
    out, (x, y) = np.zeros((len(tests), count)), (_arrays(*side) for side in tests.sides)
    _add_draws(x, y, tests.sizes, np.zeros(len(tests)), tests.keys + state, out)
    return out


def draw_overlaps(pair: Pair, diagonal_weights: Floats, state: np.uint64, count: int) -> Floats:
    """Return draws of Σ over groups of S - weight · Σ a_ii b_ii."""
    x, y, constant = pair.x, pair.y, 0.0
    if diagonal_weights.any():
        x_mode, y_mode = _mode_diagonal(x), _mode_diagonal(y)
        outside = x_mode * y.diagonal_sums[0] + y_mode * (x.diagonal_sums[0] - x.sizes * x_mode)
        constant = -float(diagonal_weights @ outside)
    out, groups = np.full((1, count), constant), np.arange(len(pair.sizes))
    states = groups.astype(np.uint64) + state
    _add_draws(_arrays(x, groups), _arrays(y, groups), pair.sizes, diagonal_weights, states, out)
    return np.asarray(out[0])
