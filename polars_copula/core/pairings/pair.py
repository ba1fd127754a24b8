"""Two sides of the same rows, and their inner product S = Σ a∘b under any matching of the rows.

A matching is given as `partners`: for each of x's rows in sorted order, the level of y that it
meets. A permutation is a shuffle of that list.
"""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from polars_copula.core.arrays import Floats, Indices, Ints, group_sums
from polars_copula.core.caching import cached_property
from polars_copula.core.forms.side import Side


class Pair(ABC):
    """Two sides, for each of several groups."""

    def __init__(self, x: Side, y: Side) -> None:
        self.x = x
        self.y = y
        self.offsets = x.offsets
        self.sizes = x.sizes

    @abstractmethod
    def cross(self, partners: Indices) -> Floats:
        """Return S as (matchings, groups), for partners given as (matchings, rows)."""

    @property
    @abstractmethod
    def draw_nanoseconds(self) -> float:
        """An estimate of the time that `rough_cross` takes for each matching."""

    def rough_cross(self, partners: Indices) -> Floats:
        """Return S faster, to within `roughness`."""
        return self.cross(partners)

    @property
    def roughness(self) -> float:
        """A bound on the error of `rough_cross`, summed over the groups."""
        return 0.0

    def take(self, groups: Ints) -> Self:
        """Return the chosen groups as a pair of their own."""
        x, y = self.x.take(groups), self.y.take(groups)
        return self if x is self.x else type(self)(x, y)

    @cached_property
    def partners(self) -> Indices:
        """The matching that was observed."""
        return self.y.levels.of_row.take(self.x.levels.order)

    @cached_property
    def observed(self) -> Floats:
        """S of each group as observed."""
        return np.asarray(self.cross(self.partners[None])[0])

    @cached_property
    def observed_diagonal(self) -> Floats:
        """Σ a_ii b_ii of each group as observed."""
        return self.cross_diagonals(self.partners)

    def cross_diagonals(self, partners: Indices) -> Floats:
        """Return Σ a_ii b_ii for each matching and group."""
        products = self.y.diagonal.take(partners)
        products *= self.x.diagonal.take(self.x.levels.sequence)
        return group_sums(products, self.offsets)

    @cached_property
    def tolerance(self) -> Floats:
        """The `rounding` of each group's S."""
        return rounding(self.sizes, self.x.squares, self.y.squares)


def rounding(n: Ints, x_squares: Floats, y_squares: Floats) -> Floats:
    """Return how far apart rounding can put two values of S that are equal."""
    return np.asarray((1e-12 + 2e-15 * n) * np.sqrt(x_squares * y_squares))
