"""Two samples of one column, reduced to how many rows of each fall in each cell.

Cells depend on the pooled values alone, never on which sample a row is in. So a permutation test
on cells is as valid as one on rows.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polars_copula.core.arrays import (
    Bools,
    Floats,
    Ints,
    group_sums,
    offsets_of,
    select_groups,
    sizes_of,
)
from polars_copula.core.caching import cached_property
from polars_copula.core.jit import compiled

_CELLS = 512
_TAIL_STEP = 8  # near either end, a cell holds an eighth of the rows beyond it
_SPIKE = 8  # a spike has this many times the rows of the values before it
_TAIL_EDGES = np.array([0.001, 0.003, 0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4])
_BIN_EDGES = np.concatenate([_TAIL_EDGES, [0.5], 1 - _TAIL_EDGES[::-1]])


@dataclass(frozen=True)
class Sample:
    """The values of one column on one side, as whole numbers in their order, group after group."""

    keys: Ints
    offsets: Ints

    def sorted_groups(self, groups: Ints) -> tuple[Ints, Ints]:
        """Return the keys of the chosen groups, each sorted, and their offsets."""
        rows, offsets = select_groups(self.offsets, groups)
        keys = self.keys[rows].copy()
        for start, stop in pairwise(offsets.tolist()):
            keys[start:stop].sort()
        return keys, offsets


@dataclass(frozen=True)
class Tally:
    """Group g has the cells `bounds[g]:bounds[g + 1]`, in order, and rows on both sides."""

    reference: Ints
    batch: Ints
    bounds: Ints
    keys: Ints
    """The lowest key in each cell."""
    is_spike: Bools
    """The cell is one value that is far more common than its neighbours, such as a default."""

    @classmethod
    def of(
        cls, reference: Sample, batch: Sample, groups: Ints, *, is_ordered: bool, slack: int
    ) -> "Tally":
        """Count the chosen groups. Keys that differ by at most `slack` are one value.

        Each label is a cell. Rare ordered values share one, which holds about 1/512 of the rows.
        """
        first, second = reference.sorted_groups(groups), batch.sorted_groups(groups)
        cells = np.empty((len(first[0]) + len(second[0]), 4), np.int64)
        bounds = np.zeros(len(groups) + 1, np.int64)
        _merge(*first, *second, is_ordered, slack, cells, bounds)
        in_reference, in_batch, keys, is_spike = cells[: bounds[-1]].T.copy()
        return cls(in_reference, in_batch, bounds, keys, is_spike > 0)

    @cached_property
    def pooled(self) -> Ints:
        """The rows of both sides in each cell."""
        return self.reference + self.batch

    @cached_property
    def sizes(self) -> tuple[Ints, Ints]:
        """The rows of each group in the reference, and in the batch."""
        starts = self.bounds[:-1]
        return np.add.reduceat(self.reference, starts), np.add.reduceat(self.batch, starts)

    @cached_property
    def group(self) -> Ints:
        """The group of each cell."""
        return np.repeat(np.arange(len(self.bounds) - 1), sizes_of(self.bounds))

    def sums(self, values: NDArray[Any]) -> Floats:
        """Sum a value given for each cell over each group."""
        return group_sums(values, self.bounds)

    def running(self, counts: Ints) -> Ints:
        """Return the running total of a count within each group, each cell's own included."""
        totals = offsets_of(counts)
        return totals[1:] - totals[self.bounds[:-1]][self.group]

    @cached_property
    def ranks(self) -> Ints:
        """Twice each cell's pooled mid-rank, less 1."""
        return 2 * self.running(self.pooled) - self.pooled

    @cached_property
    def positions(self) -> Floats:
        """Each cell's pooled mid-rank, between 0 and 1."""
        return np.asarray(self.ranks / (2 * np.add(*self.sizes)[self.group]))

    @cached_property
    def gaps(self) -> Ints:
        """The step in `ranks` from each cell to the next of its group."""
        gaps = self.pooled + np.roll(self.pooled, -1)
        gaps[self.bounds[1:] - 1] = 0
        return gaps

    def take(self, groups: Ints) -> "Tally":
        """Return the chosen groups."""
        cells, bounds = select_groups(self.bounds, groups)
        return Tally(
            self.reference[cells], self.batch[cells], bounds, self.keys[cells], self.is_spike[cells]
        )

    def binned(self) -> "Tally":
        """Join ordered cells into tenths, with finer bins in the tails and one for each spike."""
        bins = np.searchsorted(_BIN_EDGES, self.positions)
        is_first = (bins != np.roll(bins, 1)) | self.is_spike | np.roll(self.is_spike, 1)
        is_first[self.bounds[:-1]] = True
        starts = np.flatnonzero(is_first)
        return Tally(
            np.add.reduceat(self.reference, starts),
            np.add.reduceat(self.batch, starts),
            np.searchsorted(starts, self.bounds),
            self.keys[starts],
            self.is_spike[starts],
        )


@compiled
def _merge(
    first: Ints,
    first_offsets: Ints,
    second: Ints,
    second_offsets: Ints,
    is_ordered: bool,
    slack: int,
    cells: Ints,
    bounds: Ints,
) -> None:
    cell = -1
    for group in range(len(bounds) - 1):
        i, first_stop = first_offsets[group], first_offsets[group + 1]
        j, second_stop = second_offsets[group], second_offsets[group + 1]
        rows = first_stop - i + second_stop - j
        least_spike = max(_SPIKE, min(first_stop - i, second_stop - j) // 200)
        seen = values = room = previous = 0
        while seen < rows:
            if i < first_stop and j < second_stop:
                key = min(first[i], second[j])
            else:
                key = first[i] if i < first_stop else second[j]
            first_start, second_start = i, j
            while i < first_stop and first[i] <= key + slack:
                i += 1
            while j < second_stop and second[j] <= key + slack:
                j += 1
            count = i - first_start + j - second_start
            is_spike = count >= least_spike and count >= _SPIKE * max(
                previous, seen // max(values, 1)
            )
            if count > room or is_spike:
                cell += 1
                cells[cell, 0] = cells[cell, 1] = 0
                cells[cell, 2], cells[cell, 3] = key, is_spike
                beyond = min(seen, rows - seen)
                room = min(rows // _CELLS, beyond // _TAIL_STEP) * (is_ordered and not is_spike)
            cells[cell, 0] += i - first_start
            cells[cell, 1] += j - second_start
            room, seen, values, previous = room - count, seen + count, values + 1, count
        bounds[group + 1] = cell + 1
