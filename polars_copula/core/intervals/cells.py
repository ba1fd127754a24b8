"""The distinct rows of a pair, and the sums over all rows that each of them needs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polars_copula.core.arrays import Floats, Indices, Ints, sizes_of
from polars_copula.core.forms.side import Side
from polars_copula.core.pairings.pair import Pair


@dataclass(frozen=True)
class Cells:
    """The pairs of levels that occur, sorted by x and then y, whatever the order of the rows."""

    x: Indices
    y: Indices
    counts: Floats
    bounds: Ints
    """Group g has the cells `bounds[g]:bounds[g + 1]`."""

    @classmethod
    def find(cls, pair: Pair) -> "Cells":
        """Merge the rows that are equal on both sides."""
        keys = np.sort(pair.x.levels.sequence.astype(np.int64) << 32 | pair.partners)
        edges = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
        keys, counts = keys[edges[:-1]], sizes_of(edges).astype(np.float64)
        x, y = (keys >> 32).astype(np.uint32), keys.astype(np.uint32)
        return cls(x, y, counts, np.searchsorted(edges, pair.offsets))

    @classmethod
    def of_levels(cls, side: Side) -> "Cells":
        """Return the cells of a side against itself."""
        levels = np.arange(len(side.levels.counts), dtype=np.uint32)
        return cls(levels, levels, side.levels.counts, side.levels.bounds)

    def swapped(self) -> tuple["Cells", Indices]:
        """Return the cells with the sides swapped, and the place that each cell has there."""
        positions = np.arange(len(self.x))
        order = np.sort(self.y.astype(np.int64) << 32 | positions).astype(np.uint32)
        places = np.empty_like(order)
        places[order] = positions
        return Cells(self.y[order], self.x[order], self.counts[order], self.bounds), places


class RowSums(NamedTuple):
    """A side's centred matrix a and kernel k, summed along each row against a matrix m."""

    products: Floats
    """Σ_j a_ij m_ij"""
    gradients: Floats
    """(ranked columns, cells): Σ_j ∂k(u_i, u_j)/∂u_i m_ij, on the scale of the points."""

    def take(self, places: Indices) -> "RowSums":
        """Return the sums of the chosen cells or levels."""
        return RowSums(self.products.take(places), self.gradients.take(places, axis=1))


class PairSums(NamedTuple):
    """The row sums of a pair, for each cell."""

    crossed: tuple[RowSums, RowSums]
    """Each side against the other."""
    alone: list[RowSums]
    """Each side against itself; in a sample test only x, against a matrix of ones."""


def ranked_columns(side: Side) -> int:
    """Return how many of a side's coordinates move when the rows are ranked afresh."""
    return side.columns.ordered if side.geometry.is_ranked else 0


def compares_samples(pair: Pair) -> bool:
    """Tell whether y names samples."""
    return pair.y.geometry.choice.weighs_samples
