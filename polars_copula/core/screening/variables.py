"""The things that a screen pairs: single columns, or groups of columns tested as one vector."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from polars_copula.core.arrays import Bools, Floats, Indices, Ints, sizes_of


@dataclass(frozen=True)
class Variables:
    """Variables of one kind, with as many ordered and as many label columns, group after group."""

    ranks: Indices
    """(variables, columns, rows), as in `Columns`, but 0 where a value is missing."""
    ordered: int
    raw: Floats | None
    """(variables, ordered, rows)"""
    offsets: Ints
    first_group: int
    positions: Ints
    """Where each variable came in the caller's list."""
    labels: Ints
    """The number by which results name and sort each variable."""
    sources: csr_array
    """(variables, the frame's columns): 1 where the variable holds that column."""
    is_faulty: Bools
    """(variables, groups): where it may not be tested."""

    def __len__(self) -> int:
        return len(self.ranks)

    @property
    def width(self) -> int:
        """The number of columns in each variable."""
        return int(self.ranks.shape[1])

    @property
    def sizes(self) -> Ints:
        """The number of rows in each group."""
        return sizes_of(self.offsets)

    def take(self, chosen: Ints | slice, groups: slice) -> "Variables":
        """Return some of the variables in a run of groups."""
        offsets = self.offsets[groups.start : groups.stop + 1]
        rows = slice(offsets[0], offsets[-1])
        return replace(
            self,
            ranks=np.ascontiguousarray(self.ranks[chosen, :, rows]),
            raw=None if self.raw is None else np.ascontiguousarray(self.raw[chosen, :, rows]),
            offsets=offsets - offsets[0],
            first_group=self.first_group + groups.start,
            positions=self.positions[chosen],
            labels=self.labels[chosen],
            sources=self.sources[chosen],
            is_faulty=self.is_faulty[chosen, groups],
        )


@dataclass(frozen=True)
class Pairs:
    """Tests between two `Variables`: for each, the indices of x, of y and of the group."""

    x: Ints
    y: Ints
    groups: Ints

    def __len__(self) -> int:
        return len(self.x)

    def take(self, tests: Ints | Bools | slice) -> "Pairs":
        """Return the chosen tests."""
        return Pairs(self.x[tests], self.y[tests], self.groups[tests])
