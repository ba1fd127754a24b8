"""The dense form: any columns under any kernel, in O(n²) time and O(n) memory."""

import numpy as np

from polars_copula.core import sketch, tiles
from polars_copula.core.arrays import Floats, Ints, group_sums, per_row, runs_of_cost, select_groups
from polars_copula.core.caching import cached_property
from polars_copula.core.clouds import padded
from polars_copula.core.forms import side
from polars_copula.core.forms.side import Side
from polars_copula.core.threads import TASK_NANOSECONDS, run_all

# The sketch is a stored matrix, multiplied in one step that Ctrl-C cannot stop.
_LARGEST_SKETCH = 2600


class Dense(Side):
    """The fallback for every side that has no faster form."""

    _centring: tuple[Floats, Floats] | None = None

    def adopt(self, row_sums: Floats, raw_squares: Floats) -> None:
        """Take the uncentred sums from a pass that was made anyway: one for each level, and Σk²."""
        n, bounds = self.sizes, self.levels.bounds
        means = row_sums / per_row(n, bounds)
        mean = self.level_sums(means) / n
        squares = raw_squares - 2 * n * self.level_sums(means * means) + (n * mean) ** 2
        diagonal = self.self_similarity - 2 * means + per_row(mean, bounds)
        # A block of equal rows centres to 0; rounding left there would pass for a matrix.
        varies = self.levels.per_group > 1
        self._centring = diagonal * per_row(varies, bounds), np.maximum(squares, 0) * varies

    def _centred(self) -> tuple[Floats, Floats]:
        if self._centring is None:
            rows, totals = tiles.pair_sums(self.cloud, None, self.levels.counts, self.levels.bounds)
            self.adopt(rows[0], totals[1])
        assert self._centring is not None
        return self._centring

    @property
    def diagonal(self) -> Floats:
        return self._centred()[0]

    @property
    def squares(self) -> Floats:
        return self._centred()[1]

    def take(self, groups: Ints) -> "Dense":
        taken = super().take(groups)
        if self._centring is not None:
            levels, _ = select_groups(self.levels.bounds, groups)
            taken._centring = self.diagonal[levels], self.squares[groups]
        return taken

    @cached_property
    def sums(self) -> Floats:
        if len(self.sizes) > 1 and self.columns.width == 1:
            # Single ranked columns of one size mostly have the same ties, often none.
            _, distinct, copies = np.unique(
                self.fingerprints, return_index=True, return_inverse=True
            )
            if len(distinct) < len(self.sizes):
                return self.take(distinct).sums[copies]
        sums, counts, bounds = self._sums_of_diagonal(), self.levels.counts, self.levels.bounds
        row_squares, sums[:, side.CUBES], sums[:, side.DIAGONAL_FORM] = tiles.centred_sums(
            self.cloud, counts, padded(self.shifts), padded(self.diagonal), bounds
        )
        sums[:, side.ROW_SQUARES] = self.level_sums(self.diagonal * row_squares)

        # tr a³ = triangles of distinct levels + the terms in which a level repeats
        mass = counts * self.diagonal
        repeats = group_sums(mass * (3 * counts * row_squares - 2 * mass * mass), bounds)
        between = self.squares - group_sums(mass * mass, bounds)
        sampled, triangles, top = self._sketch().T
        cycles = repeats + sketch.rescale(triangles, sampled, between)
        least = self.squares**2 / np.maximum(sums[:, side.TRACE], 1e-300)  # as a is semi-definite
        sums[:, side.CYCLES] = np.maximum(cycles, least)
        sums[:, side.TOP_EIGENVALUE] = top * np.cbrt(
            sketch.rescale(np.ones_like(top), sampled, between)
        )
        return sums

    def _sketch(self) -> Floats:
        bounds, out = self.levels.bounds, np.empty((len(self.sizes), 3))
        least = 96 if self.geometry.is_blocks else 256  # blocks of one test average their errors
        # The matrix product stays within the O(n²) of the other passes.
        wanted = np.clip(1.2 * self.levels.per_group ** (2 / 3), least, _LARGEST_SKETCH)
        wanted = wanted.astype(np.int64)
        arguments = self.cloud, self.levels.counts, self.shifts, self.diagonal
        costs = 0.05 * np.minimum(wanted, self.levels.per_group) ** 3
        changes = np.concatenate([[0], wanted[1:] != wanted[:-1]])

        def run(part: slice) -> None:
            own = bounds[part.start : part.stop + 1]
            sketch.sketch_groups(*arguments, own, int(wanted[part.start]), out[part])

        # A run holds one sample size, so that a group's result does not depend on its neighbours.
        steps = costs + np.append(changes[1:], 0) * TASK_NANOSECONDS
        run_all(run, runs_of_cost(steps, TASK_NANOSECONDS), "spectrum")
        return out
