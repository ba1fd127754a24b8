"""Row sums of any two sides, in O(n²) time and O(n) memory."""

import numpy as np

from polars_copula.core import simd
from polars_copula.core.arrays import Floats, Indices, Ints, runs_of_cost, sizes_of
from polars_copula.core.clouds import gather, padded
from polars_copula.core.forms.side import Side
from polars_copula.core.intervals.cells import (
    Cells,
    PairSums,
    RowSums,
    compares_samples,
    ranked_columns,
)
from polars_copula.core.jit import compiled, inlined
from polars_copula.core.kernels import Cloud, gram, kernel_slope, squared_distances
from polars_copula.core.pairings.pair import Pair
from polars_copula.core.threads import TASK_NANOSECONDS, run_all
from polars_copula.core.tiles import TILE, cut_tiles, open_tile, pair_nanoseconds

_STRIP_ROWS = 16

# A side's cloud and shifts for each cell, whether its kernel is positional, and where its sums go:
# (cells, against the other side or alone, the products and then each gradient).
_Operand = tuple[Cloud, Floats, bool, Floats]


@inlined
def _fill_row(side: _Operand, i: int, start: int, stop: int, row: Floats, slopes: Floats) -> None:
    """Write part of a row of the centred matrix, and the kernel's slopes if they are needed."""
    cloud, shifts, _, out = side
    for j in range(start, stop, simd.width(row)):
        value = gram(cloud, i, j)
        simd.store(row, j - start, value - (simd.load(shifts, j) + shifts[i]))
        if out.shape[2] > 1:
            slope = kernel_slope(cloud[2], squared_distances(cloud, i, j), value)
            simd.store(slopes, j - start, slope)


@inlined
def _add_sums(
    side: _Operand, i: int, start: int, stop: int, mask: Floats, rows: tuple[Floats, ...]
) -> None:
    (points, _, _), _, is_positional, out = side
    own, slopes, first, second = rows
    for column in range(out.shape[2]):
        crossed = alone = simd.zeros(mask)
        at = max(column - 1, 0) * points.shape[1]
        origin = 0.0 if is_positional else simd.peek(points, at + i)
        for j in range(0, stop - start, simd.width(mask)):
            if column:
                term = simd.load(slopes, j) * (simd.load(points, at + start + j) - origin)
            else:
                term = simd.load(own, j)
            term *= simd.load(mask, j)
            crossed += term * simd.load(first, j)
            alone += term * simd.load(second, j)
        out[i, 0, column] += simd.total(crossed)
        out[i, 1, column] += simd.total(alone)


@compiled
def _visit_strips(
    x: _Operand, y: _Operand, counts: Floats, strips: Ints, are_samples: bool, scratch: Floats
) -> None:
    mask, ones, a, b = scratch[0], scratch[1], scratch[2], scratch[3]
    x_slopes, y_slopes = scratch[4], scratch[5]
    x_rows, y_rows = (a, x_slopes, b, ones if are_samples else a), (b, y_slopes, a, b)
    for strip in range(len(strips)):
        for start in range(strips[strip, 0], strips[strip, 3], TILE):
            stop = min(start + TILE, strips[strip, 3])
            open_tile(counts, start, stop, mask)
            for i in range(strips[strip, 1], strips[strip, 2]):
                _fill_row(x, i, start, stop, a, x_slopes)
                _fill_row(y, i, start, stop, b, y_slopes)
                _add_sums(x, i, start, stop, mask, x_rows)
                _add_sums(y, i, start, stop, mask, y_rows)


def _operand(side: Side, levels: Indices) -> _Operand:
    out = np.zeros((len(levels), 2, 1 + ranked_columns(side)))
    is_positional = side.geometry.choice.kernel.is_positional
    return gather(side.cloud, levels), padded(side.shifts.take(levels)), is_positional, out


def dense_sums(pair: Pair, cells: Cells) -> PairSums:
    """Return all the row sums of a pair from one pass over whole rows."""
    x, y, are_samples = _operand(pair.x, cells.x), _operand(pair.y, cells.y), compares_samples(pair)
    tiles, tile_offsets = cut_tiles(cells.bounds, _STRIP_ROWS)
    # A strip is (first cell of its group, its first row, its end, the end of its group).
    strips = np.column_stack([tiles, np.repeat(cells.bounds[1:], sizes_of(tile_offsets))])
    nanoseconds = 2 * (pair_nanoseconds(x[0]) + pair_nanoseconds(y[0]))
    costs = (strips[:, 2] - strips[:, 1]) * (strips[:, 3] - strips[:, 0]) * nanoseconds

    def run(part: slice) -> None:
        scratch = simd.aligned_zeros((6, TILE), np.float64)
        scratch[1] = 1
        _visit_strips(x, y, cells.counts, strips[part], are_samples, scratch)

    run_all(run, runs_of_cost(costs, TASK_NANOSECONDS), "interval")
    crossed, alone = (
        [RowSums(out[:, which, 0], out[:, which, 1:].T) for out in (x[3], y[3])] for which in (0, 1)
    )
    return PairSums((crossed[0], crossed[1]), alone[:1] if are_samples else alone)
