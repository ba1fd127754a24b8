"""O(n²) passes over Gram matrices that are never stored: tiles of the upper triangle.

A tile is (first row of its group, first column, last column); it covers those columns in every
row of the group down to the diagonal. Its points stay in the first-level cache.
"""

from collections.abc import Callable

import numpy as np

from polars_copula.core import simd
from polars_copula.core.arrays import Floats, Ints, group_sums, offsets_of, runs_of_cost, sizes_of
from polars_copula.core.jit import compiled, inlined
from polars_copula.core.kernels import DISTANCE, EXTRA_ROWS, LINEAR, SAME_LABEL, Cloud, gram
from polars_copula.core.threads import TASK_NANOSECONDS, spread

TILE = 256


def pair_nanoseconds(cloud: Cloud) -> float:
    """Estimate the time of one kernel value."""
    base = {SAME_LABEL: 0.1, LINEAR: 0.2, DISTANCE: 0.5}.get(cloud[2], 1.5)
    return base + 0.08 * (len(cloud[0]) - EXTRA_ROWS)


def cut_tiles(offsets: Ints, columns: int = TILE) -> tuple[Ints, Ints]:
    """Return the tiles of all groups, and the offsets of each group's tiles."""
    tile_offsets = offsets_of(-(-sizes_of(offsets) // columns))
    group = np.repeat(np.arange(len(offsets) - 1), sizes_of(tile_offsets))
    starts = offsets[group] + (np.arange(len(group)) - tile_offsets[group]) * columns
    stops = np.minimum(starts + columns, offsets[group + 1])
    return np.stack([offsets[group], starts, stops], axis=1), tile_offsets


def tile_runs(tiles: Ints, nanoseconds: float) -> list[slice]:
    """Cut tiles into tasks: enough to balance the threads, each short enough to interrupt."""
    costs = (tiles[:, 2] - tiles[:, 0]) * (tiles[:, 2] - tiles[:, 1]) * nanoseconds
    return runs_of_cost(costs, min(max(costs.sum() / 16, 1e6), TASK_NANOSECONDS))


def _sweep(
    visit: Callable[[Ints, Floats, Floats], None], offsets: Ints, nanoseconds: float, label: str
) -> tuple[Floats, Floats]:
    """Visit all tiles; return two sums for each row and three for each group."""
    tiles, tile_offsets = cut_tiles(offsets)
    row_sums, tile_sums = np.zeros((2, offsets[-1])), np.zeros((len(tiles), 3))

    def run(part: slice) -> tuple[int, Floats]:
        first, last = tiles[part.start, 0], tiles[part.stop - 1, 2]
        own_sums = np.zeros((2, last - first + simd.PADDING))
        visit(tiles[part], own_sums, tile_sums[part])
        return first, own_sums[:, : -simd.PADDING]

    for first, own_sums in spread(run, tile_runs(tiles, nanoseconds), label):
        row_sums[:, first : first + own_sums.shape[1]] += own_sums
    return row_sums, group_sums(tile_sums.T, tile_offsets)


@inlined
def open_tile(weights: Floats, start: int, stop: int, mask: Floats) -> None:
    """Start `mask` as the weights of a tile's columns, with zeros beyond them."""
    for column in range(len(mask)):
        mask[column] = weights[start + column] if start + column < stop else 0.0


@inlined
def enter_row(row: int, start: int, mask: Floats) -> int:
    """Mask the columns left of the diagonal, halve it, and return the first column to visit."""
    if row < start:
        return start
    mask[row - start] *= 0.5
    if row > start:
        mask[row - start - 1] = 0.0
    return row - (row - start) % int(simd.width(mask))


@compiled
def _visit_pair(
    x: Cloud, y: Cloud, weights: Floats, tiles: Ints, row_sums: Floats, tile_sums: Floats
) -> None:
    mask, first, stride = np.empty(TILE), tiles[0, 0], row_sums.shape[1]
    for tile in range(len(tiles)):
        top, start, stop = tiles[tile, 0], tiles[tile, 1], tiles[tile, 2]
        open_tile(weights, start, stop, mask)
        products = x_squares = y_squares = simd.zeros(mask)
        for i in range(top, stop):
            x_row = y_row = simd.zeros(mask)
            weight = weights[i]
            for j in range(enter_row(i, start, mask), stop, simd.width(mask)):
                both = simd.load(mask, j - start) * weight
                a, b = gram(x, i, j), gram(y, i, j)
                weighted_a, weighted_b = both * a, both * b
                products += weighted_a * b
                x_squares += weighted_a * a
                y_squares += weighted_b * b
                x_row += weighted_a
                y_row += weighted_b
                at = j - first
                simd.store(row_sums, at, simd.load(row_sums, at) + weighted_a)
                simd.store(row_sums, stride + at, simd.load(row_sums, stride + at) + weighted_b)
            row_sums[0, i - first] += simd.total(x_row)
            row_sums[1, i - first] += simd.total(y_row)
        tile_sums[tile, 0] = 2 * simd.total(products)
        tile_sums[tile, 1] = 2 * simd.total(x_squares)
        tile_sums[tile, 2] = 2 * simd.total(y_squares)


def pair_sums(x: Cloud, y: Cloud | None, weights: Floats, offsets: Ints) -> tuple[Floats, Floats]:
    """Sum two uncentred Gram matrices a and b, whose points stand for `weights` rows each.

    Returns the row sums of a and of b for each point, and Σab, Σa², Σb² for each group.
    """
    other = (np.zeros((EXTRA_ROWS, x[0].shape[1])), 0, SAME_LABEL) if y is None else y
    row_sums, totals = _sweep(
        lambda *outputs: _visit_pair(x, other, weights, *outputs),
        offsets,
        pair_nanoseconds(x) + pair_nanoseconds(other),
        "statistic",
    )
    return row_sums / weights, totals


@compiled
def _visit_centred(
    cloud: Cloud,
    weights: Floats,
    shifts: Floats,
    diagonal: Floats,
    tiles: Ints,
    row_sums: Floats,
    tile_sums: Floats,
) -> None:
    mask, first = np.empty(TILE), tiles[0, 0]
    for tile in range(len(tiles)):
        top, start, stop = tiles[tile, 0], tiles[tile, 1], tiles[tile, 2]
        open_tile(weights, start, stop, mask)
        cubes = form = simd.zeros(mask)
        for i in range(top, stop):
            row = simd.zeros(mask)
            weight, shift, own = weights[i], shifts[i], diagonal[i]
            for j in range(enter_row(i, start, mask), stop, simd.width(mask)):
                a = gram(cloud, i, j) - (simd.load(shifts, j) + shift)
                weighted = simd.load(mask, j - start) * weight * a
                square = weighted * a
                row += square
                cubes += square * a
                form += weighted * (simd.load(diagonal, j) * own)
                simd.store(row_sums, j - first, simd.load(row_sums, j - first) + square)
            row_sums[0, i - first] += simd.total(row)
        tile_sums[tile, 0] = 2 * simd.total(cubes)
        tile_sums[tile, 1] = 2 * simd.total(form)


def centred_sums(
    cloud: Cloud, weights: Floats, shifts: Floats, diagonal: Floats, offsets: Ints
) -> tuple[Floats, Floats, Floats]:
    """Return Σ_j a_ij² for each point, and Σa³ and dᵀad for each group. Inputs are padded."""
    row_sums, totals = _sweep(
        lambda *outputs: _visit_centred(cloud, weights, shifts, diagonal, *outputs),
        offsets,
        pair_nanoseconds(cloud),
        "null distribution",
    )
    return row_sums[0] / weights, totals[0], totals[1]
