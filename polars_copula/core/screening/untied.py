"""Crossing single ranked columns that have missing values but no ties, under a smooth kernel.

Ranked afresh, all such columns with n complete rows are the same side, so their pairs are only
different matchings of it.
"""

from functools import lru_cache

import numpy as np

from polars_copula.core.arrays import Floats, Ints, equal_sets, runs_of_cost
from polars_copula.core.columns import Columns
from polars_copula.core.faults import LEAST_ROWS
from polars_copula.core.forms.features import Features, find_basis
from polars_copula.core.forms.side import Side
from polars_copula.core.geometry import KernelChoice
from polars_copula.core.measured import Products, Sums
from polars_copula.core.pairings.features import FeaturePair
from polars_copula.core.preparation import SMALL_GROUP, prepare
from polars_copula.core.screening.pairwise import as_groups
from polars_copula.core.screening.variables import Pairs, Variables
from polars_copula.core.threads import spread

_ROWS_AT_ONCE = 2**17
_CACHED_ROWS = 2**21


def _untied_pair(
    n: int, choices: tuple[KernelChoice, KernelChoice]
) -> tuple[FeaturePair, list[Side]] | None:
    """Return the pair to cross, and the two sides whose sums a single test would use."""
    columns = Columns(np.arange(1, 2 * n, 2, dtype=np.uint32)[None], np.array([0, n]), 1)
    dense = [prepare(columns, choice, 0) for choice in dict.fromkeys(choices)]
    features: list[Side] = [Features(side, basis) for side in dense if (basis := find_basis(side))]
    if len(features) < len(dense):
        return None
    summed = features if n > SMALL_GROUP else dense
    return FeaturePair(features[0], features[-1]), [summed[0], summed[-1]]


def _sums(sides: list[Side], counts: list[int]) -> Sums:
    # Smooth kernels report on the scale of their points, so one geometry serves every size.
    geometry = sides[0].geometry.take(np.zeros(sum(counts), np.int64))
    return Sums(np.vstack([side.sums for side in sides]).repeat(counts, axis=0), geometry)


class Untied:
    """The pairs of untied sides of each size, kept for all the blocks of a screen."""

    def __init__(self, choices: tuple[KernelChoice, KernelChoice], rows: int) -> None:
        self.choices, self.rows = choices, rows
        self._pair = lru_cache(1 + _CACHED_ROWS // (rows + 1))(_untied_pair)

    def __reduce__(self) -> tuple[type["Untied"], tuple[object, ...]]:
        return Untied, (self.choices, self.rows)

    def cross(self, x: Variables, y: Variables, pairs: Pairs) -> tuple[Ints, Products] | None:
        """Measure those pairs of one group that have features; return them with their positions."""
        x_present, y_present = ((own.ranks[:, 0] > 0).astype(np.float64) for own in (x, y))
        sizes = (x_present @ y_present.T)[pairs.x, pairs.y].astype(np.int64)
        pieces = [
            tests[part]
            for tests in equal_sets(sizes)
            if sizes[tests[0]] >= LEAST_ROWS
            for part in runs_of_cost(sizes[tests], _ROWS_AT_ONCE)
        ]

        def run(tests: Ints) -> tuple[Ints, list[Side], Floats] | None:
            if (found := self._pair(int(sizes[tests[0]]), self.choices)) is None:
                return None
            (pair, sides), both = found, as_groups(x, y, pairs.take(tests))
            x_levels, y_levels = (own.ranks.reshape(len(tests), -1) >> 1 for own in both)
            partners = np.empty_like(y_levels)
            np.put_along_axis(partners, x_levels, y_levels, axis=1)
            return tests, sides, np.hstack([pair.cross(partners), pair.cross_diagonals(partners)])

        results = [result for result in spread(run, pieces) if result]
        if not results:
            return None
        tests, sides, values = zip(*results, strict=True)
        counts = list(map(len, tests))
        x_sums, y_sums = (_sums(list(own), counts) for own in zip(*sides, strict=True))
        return np.concatenate(tests), Products(x_sums, y_sums, *np.vstack(values).T)
