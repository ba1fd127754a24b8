"""Line against line, in O(n log n)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from polars_copula.core.arrays import Floats, Indices, Ints
from polars_copula.core.caching import cached_property
from polars_copula.core.forms.line import Line
from polars_copula.core.jit import compiled
from polars_copula.core.pairings.pair import Pair
from polars_copula.core.prefix_tree import new_tree, weight_below

# For each level its value and its diagonal element; and the trace.
LineArrays = tuple[Floats, Floats, float]


# Two rows of weights and a tree: of whole numbers for ranks, else of floats.
Workspace = tuple[NDArray[Any], NDArray[Any]]


def new_workspace(rows: int, *, is_ranked: bool) -> Workspace:
    """Allocate what `cross_lines` needs for this many rows."""
    dtype = np.int64 if is_ranked else np.float64
    return np.empty((2, rows), dtype), new_tree(rows, dtype)


@compiled
def cross_lines(
    x: LineArrays,
    y: LineArrays,
    x_levels: Indices,
    y_levels: Indices,
    is_ranked: bool,
    workspace: Workspace,
) -> tuple[float, float]:
    """Return S and Σ a_ii b_ii for rows sorted by x.

    Σ|Δx||Δy| = 2 Σ_j x_j (2 e_j - Σ_i |y_j - y_i|), with e_j the sum over earlier rows only. That
    follows from the count and the sum of the earlier y below y_j.
    """
    (x_values, x_diagonal, x_trace), (y_values, y_diagonal, y_trace) = x, y
    n, sums, counts, tree = len(y_levels), workspace[0][0], workspace[0][1], workspace[1]
    # Ranks are whole numbers: up to a million rows or so, one int64 holds the count and the sum.
    is_packed = is_ranked and (n + 1.0) ** 2 * y_values[-1] < 2.0**62
    unit, bits = 0, 0
    while is_packed and unit <= n * y_values[-1]:
        bits += 1
        unit = 1 << bits
    for row in range(n):
        sums[row] = y_values[y_levels[row]]
        sums[row] += unit
    weight_below(y_levels, len(y_values), sums, tree)
    if not is_packed:
        for row in range(n):
            counts[row] = 1
        weight_below(y_levels, len(y_values), counts, tree)

    middle = x_values[x_levels[n // 2]]
    distances = diagonals = earlier = seen = 0.0
    for start in range(0, n, 1024):  # short sums lose fewer digits
        part = 0.0
        for row in range(np.uint32(start), np.uint32(min(start + 1024, n))):
            x_level, y_level = x_levels[row], y_levels[row]
            value, own = y_values[y_level], y_diagonal[y_level]
            if is_packed:
                count, below = float(int(sums[row]) >> bits), float(int(sums[row]) & (unit - 1))
            else:
                count, below = float(counts[row]), float(sums[row])
            to_earlier = value * (2 * count - seen) - 2 * below + earlier
            part += (x_values[x_level] - middle) * (4 * to_earlier - (n * own + y_trace))
            diagonals += x_diagonal[x_level] * own
            earlier += value
            seen += 1
        distances += part
    return distances - (n * diagonals + x_trace * y_trace) / 2, diagonals


@compiled
def _cross_groups(
    x: tuple[Floats, Floats, Floats],
    y: tuple[Floats, Floats, Floats],
    x_sequence: Indices,
    y_bounds: Ints,
    offsets: Ints,
    partners: Indices,
    is_ranked: bool,
    keys: Indices,
    workspace: Workspace,
    out: Floats,
) -> None:
    for group in range(len(offsets) - 1):
        start, stop = offsets[group], offsets[group + 1]
        first, last = y_bounds[group], y_bounds[group + 1]
        own_x, own_y = (x[0], x[1], x[2][group]), (y[0][first:last], y[1][first:last], y[2][group])
        x_levels, y_levels = x_sequence[start:stop], keys[: stop - start]
        for matching in range(len(partners)):
            levels = partners[matching, start:stop]
            for row in range(stop - start):
                y_levels[row] = levels[row] - first
            out[0, matching, group], out[1, matching, group] = cross_lines(
                own_x, own_y, x_levels, y_levels, is_ranked, workspace
            )


def line_arrays(line: Line) -> tuple[Floats, Floats, Floats]:
    """Return the values, the diagonal and the traces."""
    return line.values, line.diagonal, line.diagonal_sums[0].copy()


class LinePair(Pair):
    """Two single ordered columns under the distance."""

    x: Line
    y: Line

    def _cross(self, partners: Indices) -> Floats:
        longest, out = int(self.sizes.max()), np.empty((2, len(partners), len(self.sizes)))
        _cross_groups(
            line_arrays(self.x),
            line_arrays(self.y),
            self.x.levels.sequence,
            self.y.levels.bounds,
            self.offsets,
            partners,
            self.y.geometry.is_ranked,
            np.empty(longest, np.uint32),
            new_workspace(longest, is_ranked=self.y.geometry.is_ranked),
            out,
        )
        return out

    def cross(self, partners: Indices) -> Floats:
        return np.asarray(self._cross(partners)[0])

    @cached_property
    def _observed(self) -> Floats:
        return self._cross(self.partners[None])[:, 0]

    @cached_property
    def observed(self) -> Floats:
        return np.asarray(self._observed[0])

    @cached_property
    def observed_diagonal(self) -> Floats:
        return np.asarray(self._observed[1])

    @property
    def draw_nanoseconds(self) -> float:
        return float(self.offsets[-1] * np.log2(self.sizes.max()) + 100 * len(self.sizes))
