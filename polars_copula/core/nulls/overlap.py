"""Permutations that place only the rows that differ from the most common one on both sides.

Anchored at a side's most common level m, a°_ij = k_ij - k_im - k_mj + k_mm vanishes on that level's
rows, and S = Σ a°∘b° - 2n Σ pull_i pull'_i + n² a_mm b_mm, with pull_i = a_mm - a_im. Both sums run
over the overlap alone, so a draw takes the overlap's size, and then its rows from each side.
"""

import numpy as np

from polars_copula.core import simd
from polars_copula.core.arrays import Floats, Indices, Ints
from polars_copula.core.clouds import gather_into, gram_row
from polars_copula.core.forms.side import Side
from polars_copula.core.jit import compiled, inlined
from polars_copula.core.kernels import Cloud, gram
from polars_copula.core.nulls.hypergeometric import overlap_chances
from polars_copula.core.pairings.pair import Pair
from polars_copula.core.random import shuffle_front, uniform
from polars_copula.core.tiles import pair_nanoseconds

_TABLE_LEVELS = 200
_ANCHOR, _PULL, _EXCESS = range(3)

# The cloud, and each level's count, diagonal element and k(u, u); the bounds of the groups.
_SideArrays = tuple[Cloud, Floats, Floats, Floats, Ints]


@compiled
def _anchor(
    side: _SideArrays, group: int, with_table: bool
) -> tuple[Indices, Floats, Floats, float]:
    """Return the other rows' levels, three terms for each level, a° as a table, and a_mm."""
    cloud, counts, diagonal, own, bounds = side
    first, last = bounds[group], bounds[group + 1]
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
    with_tables: bool,
    diagonal_weights: Floats,
    state: np.uint64,
    out: Floats,
) -> None:
    for group in range(len(sizes)):
        n = sizes[group]
        x_pool, x_terms, a, x_mode = _anchor(x, group, with_tables)
        y_pool, y_terms, b, y_mode = _anchor(y, group, with_tables)
        below = overlap_chances(n, len(x_pool), len(y_pool))
        least = max(0, len(x_pool) + len(y_pool) - n)
        room = len(below) + simd.PADDING
        for size in range(1, len(below)):
            below[size] += below[size - 1]
        x_points, y_points = np.zeros((len(x[0][0]), room)), np.zeros((len(y[0][0]), room))
        lanes, levels = np.zeros((3, room)), np.empty(room, np.uint32)
        for draw in range(len(out)):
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
                    levels[i], lanes[0, i] = x[4][group] + x_pool[i], x_terms[_ANCHOR, x_pool[i]]
                gather_into(x[0], levels[:size], x_points)
                for i in range(size):
                    levels[i], lanes[1, i] = y[4][group] + y_pool[i], y_terms[_ANCHOR, y_pool[i]]
                gather_into(y[0], levels[:size], y_points)
                x_cloud, y_cloud = (x_points, x[0][1], x[0][2]), (y_points, y[0][1], y[0][2])
                products = _from_points(x_cloud, y_cloud, lanes, size)
            value = products - 2 * n * pulls + (n * x_mode) * (n * y_mode)
            out[draw] += value - diagonal_weights[group] * excesses


def _arrays(side: Side) -> _SideArrays:
    return side.cloud, side.levels.counts, side.diagonal, side.self_similarity, side.levels.bounds


def _mode_diagonal(side: Side) -> Floats:
    levels = side.levels
    modes = np.flatnonzero(levels.counts == np.repeat(levels.largest, levels.per_group))
    return np.asarray(side.diagonal[modes[np.searchsorted(modes, levels.bounds[:-1])]])


def _uses_tables(pair: Pair) -> bool:
    return bool(max(side.levels.per_group.max() for side in (pair.x, pair.y)) <= _TABLE_LEVELS)


def overlap_nanoseconds(pair: Pair) -> float:
    """Estimate the time of one draw."""
    n = pair.sizes
    size = (n - pair.x.levels.largest) * (n - pair.y.levels.largest) / n
    if _uses_tables(pair):
        return float((20 + size * (10 + 0.35 * size)).sum())
    each = pair_nanoseconds(pair.x.cloud) + pair_nanoseconds(pair.y.cloud)
    return float((30 + size * (30 + each * (size / 2 + 4))).sum())


def draw_overlaps(pair: Pair, diagonal_weights: Floats, state: np.uint64, count: int) -> Floats:
    """Return draws of Σ over groups of S - weight · Σ a_ii b_ii."""
    x, y, constant = pair.x, pair.y, 0.0
    if diagonal_weights.any():
        x_mode, y_mode = _mode_diagonal(x), _mode_diagonal(y)
        outside = x_mode * y.diagonal_sums[0] + y_mode * (x.diagonal_sums[0] - x.sizes * x_mode)
        constant = -float(diagonal_weights @ outside)
    out = np.full(count, constant)
    _add_draws(_arrays(x), _arrays(y), pair.sizes, _uses_tables(pair), diagonal_weights, state, out)
    return out
