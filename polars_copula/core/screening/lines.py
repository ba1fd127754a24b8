"""Crossing pairs of single ordered columns, from the order that each already has."""

from dataclasses import replace

import numpy as np

from polars_copula.core.arrays import Bools, Floats, Indices, Ints, runs_of_cost
from polars_copula.core.forms import side
from polars_copula.core.forms.line import Line, fill_diagonal, summarise
from polars_copula.core.forms.side import Side
from polars_copula.core.jit import compiled
from polars_copula.core.measured import Products, Sums
from polars_copula.core.nulls.crossed import Crossed
from polars_copula.core.pairings.lines import Workspace, cross_lines, new_workspace
from polars_copula.core.threads import TASK_NANOSECONDS, run_all

# The values, diagonal and traces; the rows in order, their levels and each row's level; the
# offsets and the bounds.
_Arrays = tuple[Floats, Floats, Floats, Indices, Indices, Indices, Ints, Ints]


def _arrays(line: Side) -> _Arrays:
    assert isinstance(line, Line)
    levels = line.levels
    return (
        line.values,
        line.diagonal,
        line.diagonal_sums[0].copy(),
        levels.order,
        levels.sequence,
        levels.of_row,
        line.offsets,
        levels.bounds,
    )


def _runs(crossed: Crossed) -> list[slice]:
    return runs_of_cost(10.0 * crossed.sizes, 2 * TASK_NANOSECONDS)


@compiled
def _cross_complete(
    x: _Arrays,
    y: _Arrays,
    x_groups: Ints,
    y_groups: Ints,
    is_ranked: bool,
    keys: Indices,
    workspace: Workspace,
    out: Floats,
) -> None:
    for test in range(len(out)):
        i, j = x_groups[test], y_groups[test]
        start, stop, first, last = x[6][i], x[6][i + 1], y[7][j], y[7][j + 1]
        order, of_row, y_levels = x[3][start:stop], y[5][y[6][j] :], keys[: stop - start]
        for position in range(len(order)):
            y_levels[position] = of_row[np.uint32(order[position] - start)] - first
        own_x, own_y = (x[0], x[1], x[2][i]), (y[0][first:last], y[1][first:last], y[2][j])
        out[test, 0], out[test, 1] = cross_lines(
            own_x, own_y, x[4][start:stop], y_levels, is_ranked, workspace
        )


def cross_complete(crossed: Crossed) -> Products:
    """Measure pairs without missing values."""
    x, y, is_ranked = _arrays(crossed.x), _arrays(crossed.y), crossed.y.geometry.is_ranked
    out, longest = np.empty((len(crossed), 2)), int(crossed.x.sizes.max())

    def run(part: slice) -> None:
        keys, workspace = np.empty(longest, np.uint32), new_workspace(longest, is_ranked=is_ranked)
        # Swapped: the side that is read at random should be the one that repeats, and stays cached.
        groups = crossed.y_groups[part], crossed.x_groups[part]
        _cross_complete(y, x, *groups, is_ranked, keys, workspace, out[part])

    run_all(run, _runs(crossed))
    return Products(Sums.of(*crossed.sides[0]), Sums.of(*crossed.sides[1]), out[:, 0], out[:, 1])


@compiled
def _close_gaps(
    levels: Indices,
    old_values: Floats,
    is_ranked: bool,
    numbers: Indices,
    line: Floats,
    untied: Floats,
    sums: Floats,
) -> int:
    """Renumber the levels that are left; write their values, diagonal and sums; count them.

    `untied` keeps, for each number of rows, the sums of ranks without ties.
    """
    values, counts, diagonal, n = line[0], line[1], line[2], len(levels)
    for level in range(len(old_values)):
        numbers[level] = 0
    for row in range(n):
        numbers[levels[row]] += 1
    found, below = np.uint32(0), 0.0
    for level in range(len(old_values)):
        count = float(numbers[level])
        numbers[level], counts[found] = found, count
        values[found] = 2 * below + count if is_ranked else old_values[level]
        below += count
        found = np.uint32(found + (count > 0))
    for row in range(n):
        levels[row] = numbers[levels[row]]
    values, counts, is_untied = values[:found], counts[:found], is_ranked and found == n
    known = untied[n % len(untied)]
    if is_untied and known[side.ROWS] == n:
        fill_diagonal(values, counts, n, diagonal)
        for column in range(side.SUM_COUNT):
            sums[column] = known[column]
    else:
        summarise(values, counts, n, diagonal, sums)
        for column in range(side.SUM_COUNT * is_untied):
            known[column] = sums[column]
    return int(found)


@compiled
def _cross_gapped(
    x: _Arrays,
    y: _Arrays,
    x_groups: Ints,
    y_groups: Ints,
    present: Ints,
    is_ranked: bool,
    scratch: tuple[Indices, Floats, Floats],
    workspace: Workspace,
    out: Floats,
    x_sums: Floats,
    y_sums: Floats,
) -> None:
    (keys, lines, untied) = scratch
    for test in range(len(out)):
        i, j = x_groups[test], y_groups[test]
        start, x_first, y_first, y_last = x[6][i], x[7][i], y[7][j], y[7][j + 1]
        of_row, x_levels, y_levels = y[5][y[6][j] :], keys[0], keys[1]
        n, missing = np.uint32(0), y_last - (present[test, 1] < y[6][j + 1] - y[6][j])
        for position in range(np.uint32(start), np.uint32(start + present[test, 0])):
            level = of_row[np.uint32(x[3][position] - start)]
            x_levels[n], y_levels[n] = x[4][position] - x_first, level - y_first
            n = np.uint32(n + (level != missing))
        if n == 0:
            continue
        x_levels, y_levels = x_levels[:n], y_levels[:n]
        x_values, y_values = x[0][x_first : x[7][i + 1]], y[0][y_first:y_last]
        _close_gaps(x_levels, x_values, is_ranked, keys[2], lines[0], untied, x_sums[test])
        count = _close_gaps(y_levels, y_values, is_ranked, keys[2], lines[1], untied, y_sums[test])
        own_x = lines[0, 0], lines[0, 2], x_sums[test, side.TRACE]
        own_y = lines[1, 0, :count], lines[1, 2, :count], y_sums[test, side.TRACE]
        out[test, 0], out[test, 1] = cross_lines(
            own_x, own_y, x_levels, y_levels, is_ranked, workspace
        )


def cross_gapped(crossed: Crossed, present: Ints, least_rows: int) -> tuple[Products, Bools]:
    """Measure pairs on their complete rows; also tell the pairs with enough of those to measure.

    `present` counts, for each pair, the values of x and of y. The missing ones are the top level.
    """
    x, y, is_ranked = _arrays(crossed.x), _arrays(crossed.y), crossed.y.geometry.is_ranked
    out, sums = np.empty((len(crossed), 2)), np.zeros((2, len(crossed), side.SUM_COUNT))
    room = int(crossed.x.sizes.max()) + 1

    def run(part: slice) -> None:
        keys, lines = np.empty((3, room), np.uint32), np.empty((2, 3, room))
        _cross_gapped(
            x,
            y,
            crossed.x_groups[part],
            crossed.y_groups[part],
            present[part],
            is_ranked,
            (keys, lines, np.zeros((512, side.SUM_COUNT))),
            new_workspace(room, is_ranked=is_ranked),
            out[part],
            sums[0, part],
            sums[1, part],
        )

    run_all(run, _runs(crossed))
    is_measured = (sums[0, :, side.ROWS] >= least_rows) & (sums[:, :, side.LEVELS] > 1).all(axis=0)
    both = []
    for (whole, groups), own in zip(crossed.sides, sums[:, is_measured], strict=True):
        geometry = whole.geometry.take(groups[is_measured])
        geometry = replace(geometry, unit=2 * own[:, side.ROWS]) if is_ranked else geometry
        both.append(Sums(np.ascontiguousarray(own), geometry))
    return Products(both[0], both[1], out[is_measured, 0], out[is_measured, 1]), is_measured
