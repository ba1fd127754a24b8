"""Tests that each cross one group of a side with one group of another."""

from dataclasses import dataclass, replace

import numpy as np

from polars_copula.core.arrays import Floats, Hashes, Ints
from polars_copula.core.caching import cached_property
from polars_copula.core.forms.side import Side
from polars_copula.core.pairings import pair_up
from polars_copula.core.pairings.pair import Pair, rounding


@dataclass(frozen=True)
class Crossed:
    """All that a permutation null depends on: the sides, but not how their rows are matched."""

    x: Side
    y: Side
    x_groups: Ints
    y_groups: Ints

    @classmethod
    def of(cls, pair: Pair) -> "Crossed":
        """Return the groups of a pair."""
        groups = np.arange(len(pair.sizes))
        return cls(pair.x, pair.y, groups, groups)

    def __len__(self) -> int:
        return len(self.x_groups)

    def take(self, tests: Ints) -> "Crossed":
        """Return the chosen tests."""
        return replace(self, x_groups=self.x_groups[tests], y_groups=self.y_groups[tests])

    def pair(self, test: int) -> Pair:
        """Return one test as a pair."""
        return pair_up(*(side.take(groups[test : test + 1]) for side, groups in self.sides))

    @property
    def sides(self) -> tuple[tuple[Side, Ints], tuple[Side, Ints]]:
        """Each side, with its group in each test."""
        return (self.x, self.x_groups), (self.y, self.y_groups)

    @property
    def sizes(self) -> Ints:
        """The number of rows in each test."""
        return self.x.sizes[self.x_groups]

    @cached_property
    def keys(self) -> Hashes:
        """Equal for tests that share a null distribution."""
        x, y = (side.fingerprints[groups] for side, groups in self.sides)
        return np.asarray(x * np.uint64(3) + y)

    @property
    def tolerance(self) -> Floats:
        """The `rounding` of each test's S."""
        return rounding(self.sizes, self.x.squares[self.x_groups], self.y.squares[self.y_groups])
