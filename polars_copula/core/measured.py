"""Tests known only by their inner products and their sides' sums: enough for most results."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from polars_copula.core.arrays import Floats, Ints
from polars_copula.core.forms import side
from polars_copula.core.forms.side import Side
from polars_copula.core.geometry import Geometry
from polars_copula.core.pairings.pair import Pair


@dataclass(frozen=True)
class Sums:
    """One side of each test."""

    sums: Floats
    geometry: Geometry

    @classmethod
    def of(cls, whole: Side, groups: Ints) -> "Sums":
        """Return the sums of these groups of a side."""
        return cls(whole.sums.take(groups, axis=0), whole.geometry.take(groups))

    @property
    def sizes(self) -> Ints:
        return self.sums[:, side.ROWS].astype(np.int64)

    @property
    def squares(self) -> Floats:
        return self.sums[:, side.SQUARES]

    @property
    def diagonal_sums(self) -> tuple[Floats, Floats]:
        return self.sums[:, side.TRACE], self.sums[:, side.DIAGONAL_SQUARES]


@dataclass(frozen=True)
class Products:
    """Both sides of each test, with Σ a∘b and Σ a_ii b_ii."""

    x: Sums
    y: Sums
    observed: Floats
    observed_diagonal: Floats

    @property
    def sizes(self) -> Ints:
        return self.x.sizes


Summed: TypeAlias = Side | Sums
Measured: TypeAlias = Pair | Products
