"""The line form: one ordered column under the distance. All its sums take O(n).

With F the share of rows below a gap of length δ, the centred matrix is, for i ≤ j,

    a_ij = left_i + right_j,    left_i = 2 Σ_{gaps below i} δF - V,
    right_j = 2 Σ_{gaps above j} δ(1 - F) - V,    V = Σ δF(1 - F),

so sums over pairs split into running sums. Its traces follow in the same way from the covariance
F(1 - F') of two gaps.
"""

import numpy as np

from polars_copula.core.arrays import Floats, Ints
from polars_copula.core.caching import cached_property
from polars_copula.core.forms import side
from polars_copula.core.forms.side import Side
from polars_copula.core.jit import compiled, inlined


class Line(Side):
    """One ordered column under the distance."""

    @cached_property
    def values(self) -> Floats:
        """The position of each level."""
        return np.asarray(self.geometry.coordinates(self.columns, self.levels)[0])

    @cached_property
    def _summary(self) -> tuple[Floats, Floats]:
        diagonal, sums = np.empty_like(self.values), np.empty((len(self.sizes), side.SUM_COUNT))
        levels = self.levels
        _summarise_groups(self.values, levels.counts, levels.bounds, self.sizes, diagonal, sums)
        return diagonal, sums

    @property
    def diagonal(self) -> Floats:
        return self._summary[0]

    @property
    def sums(self) -> Floats:
        return self._summary[1]

    @property
    def squares(self) -> Floats:
        return self.sums[:, side.SQUARES]

    @cached_property
    def diagonal_sums(self) -> tuple[Floats, Floats]:
        return self.sums[:, side.TRACE], self.sums[:, side.DIAGONAL_SQUARES]


@inlined
def fill_diagonal(values: Floats, counts: Floats, n: int, diagonal: Floats) -> float:
    """Write the diagonal of one group's centred matrix; return V."""
    seen, spread, above, inverse = 0.0, 0.0, 0.0, 1.0 / n
    diagonal[0] = below = 0.0
    for level in range(len(values) - 1):
        seen += counts[level]
        gap, share, rest = values[level + 1] - values[level], seen * inverse, (n - seen) * inverse
        below += gap * share * share
        spread += gap * share * rest
        diagonal[level + 1] = 2 * below
    seen = 0.0
    for level in range(len(values) - 1, 0, -1):
        seen += counts[level]
        above += (values[level] - values[level - 1]) * (seen * inverse) ** 2
        diagonal[level - 1] += 2 * above
    return spread


@inlined
def _top_eigenvalue(squares: float, cycles: float) -> float:
    """Estimate it from the traces, which is close because a line's spectrum falls fast."""
    top = cycles ** (1 / 3)
    for _ in range(2):
        rest = max(squares - top * top, 0.0)
        top = max(cycles - 0.75 * rest * np.sqrt(rest), cycles / 2) ** (1 / 3)
    return float(top)


@compiled
def summarise(values: Floats, counts: Floats, n: int, diagonal: Floats, sums: Floats) -> None:
    """Write one group's diagonal and sums."""
    left, inverse = -fill_diagonal(values, counts, n, diagonal), 1.0 / n
    seen = left1 = left2 = left3 = d0 = d1 = d2 = 0.0  # Σ count·leftᵏ and Σ count·d·leftᵏ so far
    count_squares = diagonal_squares = diagonal_cubes = row_squares = form = cubes = 0.0
    chains1 = chains2 = squares = cycles = 0.0
    for level in range(len(values)):
        count, d = counts[level], diagonal[level]
        right, mass = d - left, count * d
        earlier_squares = left2 + right * (2 * left1 + right * seen)
        row_squares += mass * earlier_squares + count * (d2 + right * (2 * d1 + right * d0))
        cubes += 2 * count * (left3 + right * (3 * left2 + right * (3 * left1 + right * seen)))
        row_squares += mass * mass * d
        cubes += mass * mass * d
        count_squares += count * count
        diagonal_squares += mass * d
        diagonal_cubes += mass * d * d
        form += mass * (2 * (d1 + right * d0) + mass * d)
        seen += count
        left1 += count * left
        left2 += count * left * left
        left3 += count * left * left * left
        d0 += mass
        d1 += mass * left
        d2 += mass * left * left
        if level + 1 < len(values):
            gap = values[level + 1] - values[level]
            share, rest = seen * inverse, (n - seen) * inverse
            left += 2 * gap * share
            first, middle, last = gap * share * share, gap * share * rest, gap * rest * rest
            squares += last * (2 * chains1 + first)
            cycles += last * (6 * chains2 + middle * (3 * chains1 + first))
            chains2 += middle * (chains1 + first / 2)
            chains1 += first
    sums[side.ROWS], sums[side.LEVELS], sums[side.COUNT_SQUARES] = n, len(values), count_squares
    sums[side.TRACE], sums[side.SQUARES] = d0, (2.0 * n) ** 2 * squares
    sums[side.DIAGONAL_SQUARES], sums[side.DIAGONAL_CUBES] = diagonal_squares, diagonal_cubes
    sums[side.ROW_SQUARES], sums[side.DIAGONAL_FORM], sums[side.CUBES] = row_squares, form, cubes
    sums[side.CYCLES] = (2.0 * n) ** 3 * cycles
    sums[side.TOP_EIGENVALUE] = 2.0 * n * _top_eigenvalue(squares, cycles)


@compiled
def _summarise_groups(
    values: Floats, counts: Floats, bounds: Ints, sizes: Ints, diagonal: Floats, sums: Floats
) -> None:
    for group in range(len(sizes)):
        first, last = bounds[group], bounds[group + 1]
        # Groups of one size without ties are all alike.
        back = last - first
        is_repeat = group > 0 and first - bounds[group - 1] == back
        for level in range(first, last * is_repeat):
            is_repeat &= (values[level] == values[level - back]) & (
                counts[level] == counts[level - back]
            )
        if is_repeat:
            for level in range(first, last):
                diagonal[level] = diagonal[level - back]
            for column in range(side.SUM_COUNT):
                sums[group, column] = sums[group - 1, column]
            continue
        summarise(
            values[first:last], counts[first:last], sizes[group], diagonal[first:last], sums[group]
        )
