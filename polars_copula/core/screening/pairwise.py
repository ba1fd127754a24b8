"""The rows that are complete in both variables of a pair, ranked afresh in O(n).

Laid out as groups, any pairs can go through the engine: the way for all that has no faster one.
"""

import numpy as np

from polars_copula.core.arrays import Bools, Floats, Indices, Ints, offsets_of, runs_of_cost
from polars_copula.core.columns import Columns
from polars_copula.core.engine import run_groups
from polars_copula.core.jit import compiled, inlined
from polars_copula.core.outcome import Outcome
from polars_copula.core.screening.variables import Pairs, Variables
from polars_copula.core.settings import Settings

VALUES_AT_ONCE = 2**20


@inlined
def _complete_rows(x: Indices, y: Indices, start: int, stop: int, rows: Indices) -> int:
    count = 0
    for row in range(start, stop):
        is_complete = True
        for column in range(len(x)):
            is_complete &= x[column, row] > 0
        for column in range(len(y)):
            is_complete &= y[column, row] > 0
        rows[count] = row
        count += is_complete
    return count


@compiled
def _rank_afresh(ranks: Indices, rows: Indices, slots: Indices, out: Indices) -> None:
    """Count the rows of each old rank; `slots` is as long as the group."""
    slots.fill(0)
    for position in range(len(rows)):
        slots[np.uint32(ranks[rows[position]] >> 1)] += 1
    below = 0
    for slot in range(len(slots)):
        count = slots[slot]
        slots[slot] = 2 * below + count
        below += count
    for position in range(len(rows)):
        out[position] = slots[np.uint32(ranks[rows[position]] >> 1)]


@compiled
def _gather(
    x: Indices,
    y: Indices,
    offsets: Ints,
    pairs: tuple[Ints, Ints, Ints],
    slots: Indices,
    out: Indices,
    sizes: Ints,
) -> None:
    """Write the ranks of x's columns, those of y's, and the rows that they come from."""
    filled, width = 0, x.shape[1]
    for test in range(len(sizes)):
        own_x, own_y, group = x[pairs[0][test]], y[pairs[1][test]], pairs[2][test]
        start, stop = offsets[group], offsets[group + 1]
        sizes[test] = n = _complete_rows(own_x, own_y, start, stop, out[-1, filled:])
        for column in range(len(out) - 1):
            ranks = own_x[column] if column < width else own_y[column - width]
            rows = out[-1, filled : filled + n]
            _rank_afresh(ranks, rows, slots[: stop - start], out[column, filled:])
        filled += n


def as_groups(x: Variables, y: Variables, pairs: Pairs) -> list[Columns]:
    """Return x and y with each pair's complete rows as a group."""
    most = x.sizes[pairs.groups]
    out, sizes = np.empty((x.width + y.width + 1, most.sum() + 1), np.uint32), np.empty_like(most)
    indices, slots = (pairs.x, pairs.y, pairs.groups), np.empty(most.max(), np.uint32)
    _gather(x.ranks, y.ranks, x.offsets, indices, slots, out, sizes)
    offsets = offsets_of(sizes)
    x_ranks, y_ranks, (rows,) = np.split(out[:, : offsets[-1]], [x.width, x.width + y.width])

    def columns(variables: Variables, chosen: Ints, ranks: Indices) -> Columns:
        raw = (
            None if variables.raw is None else variables.raw[chosen.repeat(sizes), :, rows].T.copy()
        )
        return Columns(np.ascontiguousarray(ranks), offsets, variables.ordered, raw)

    return [columns(x, pairs.x, x_ranks), columns(y, pairs.y, y_ranks)]


def run_as_groups(
    x: Variables, y: Variables, pairs: Pairs, settings: Settings, skip: Bools
) -> Outcome:
    """Test each pair on its complete rows, but for those to `skip`."""
    out = Outcome.empty(x.sizes[pairs.groups])
    for part in runs_of_cost((out.n + 1) * (x.width + y.width), VALUES_AT_ONCE):
        x_columns, y_columns = as_groups(x, y, pairs.take(part))
        out.put(part, run_groups(x_columns, y_columns, settings, skip[part]))
    return out


@compiled
def _correlation(x: Indices, y: Indices) -> float:
    """Pearson's correlation of doubled ranks, whose mean is n, in whole numbers while they fit."""
    n, products, x_squares, y_squares = len(x), 0.0, 0.0, 0.0
    step = 2**62 // (n * n + 1)
    for start in range(0, n, step):
        xy = xx = yy = np.int64(0)
        for row in range(np.uint64(start), np.uint64(min(start + step, n))):
            a, b = np.int64(np.int32(x[row] - n)), np.int64(np.int32(y[row] - n))
            xy, xx, yy = xy + a * b, xx + a * a, yy + b * b
        products, x_squares, y_squares = (
            products + float(xy),
            x_squares + float(xx),
            y_squares + float(yy),
        )
    return float(products / np.sqrt(x_squares * y_squares))


@compiled
def _fill_correlations(
    x: Indices, y: Indices, offsets: Ints, pairs: tuple[Ints, Ints, Ints], out: Floats
) -> None:
    for test in range(len(out)):
        start, stop = offsets[pairs[2][test]], offsets[pairs[2][test] + 1]
        out[test] = _correlation(x[pairs[0][test], 0, start:stop], y[pairs[1][test], 0, start:stop])


def spearman(x: Variables, y: Variables, pairs: Pairs, n: Ints) -> Floats:
    """Return Spearman's correlation of pairs with n complete rows; NaN where there is none."""
    out = np.full(len(pairs), np.nan)
    if not x.width == x.ordered == y.width == y.ordered == 1:
        return out
    _fill_correlations(x.ranks, y.ranks, x.offsets, (pairs.x, pairs.y, pairs.groups), out)
    gapped = np.flatnonzero(n < x.sizes[pairs.groups])
    for part in runs_of_cost(x.sizes[pairs.groups[gapped]], VALUES_AT_ONCE // 16):
        own_x, own_y = as_groups(x, y, pairs.take(gapped[part]))
        own, first = np.empty(len(own_x.sizes)), np.zeros_like(own_x.sizes)
        indices = first, first, np.arange(len(own))
        _fill_correlations(own_x.ranks[None], own_y.ranks[None], own_x.offsets, indices, own)
        out[gapped[part]] = own
    return out
