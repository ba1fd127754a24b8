"""What the frame layer hands to the core: the columns of one side, group after group."""

from dataclasses import dataclass, replace

import numpy as np

from polars_copula.core.arrays import Bools, Floats, Indices, Ints, select_groups, sizes_of
from polars_copula.core.caching import cached_property


@dataclass(frozen=True)
class Columns:
    """Complete rows of one or more columns; the ordered columns come first, labels last."""

    ranks: Indices
    """(columns, rows): twice the mid-rank within the group, less 1, so that u = ranks / 2n."""
    offsets: Ints
    ordered: int
    """How many of the columns are ordered."""
    raw: Floats | None = None
    """(ordered, rows): the values to use in place of the ranks."""

    @cached_property
    def sizes(self) -> Ints:
        """The number of rows in each group."""
        return sizes_of(self.offsets)

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.ranks)

    def take(self, groups: Ints) -> "Columns":
        """Return the chosen groups."""
        rows, offsets = select_groups(self.offsets, groups)
        return self.take_rows(rows, offsets)

    def take_rows(self, rows: Ints | Indices | slice, offsets: Ints) -> "Columns":
        """Return the chosen rows, with the ranks that they have now."""
        raw = None if self.raw is None else np.ascontiguousarray(self.raw[:, rows])
        ranks = np.ascontiguousarray(self.ranks[:, rows])
        return replace(self, ranks=ranks, offsets=offsets, raw=raw)

    def is_constant(self) -> Bools:
        """Tell the groups whose rows are all the same. No group may be empty."""
        lowest = np.minimum.reduceat(self.ranks, self.offsets[:-1], axis=1)
        return np.asarray((lowest == self.sizes).all(axis=0))

    def largest_values(self) -> Floats:
        """Return the largest raw magnitude in each group, or 0 for ranks."""
        if self.raw is None:
            return np.zeros(len(self.sizes))
        return np.maximum.reduceat(np.abs(self.raw).max(axis=0, initial=0), self.offsets[:-1])
