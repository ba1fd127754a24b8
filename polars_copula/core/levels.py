"""A side's distinct rows ("levels") in sorted order, found in O(n) from the ranks.

Everything about a side is computed on its levels, so it does not depend on the order of the rows.
"""

from dataclasses import dataclass

import numpy as np

from polars_copula.core.arrays import Floats, Indices, Ints, sizes_of
from polars_copula.core.caching import cached_property
from polars_copula.core.jit import compiled, inlined


@dataclass(frozen=True)
class Levels:
    """Levels are numbered through all groups; group g has levels `bounds[g]:bounds[g + 1]`."""

    offsets: Ints
    order: Indices
    """The rows, sorted within their group."""
    sequence: Indices
    """The level of each sorted row."""
    of_row: Indices
    """The level of each row."""
    counts: Floats
    examples: Indices
    """A row of each level."""
    bounds: Ints

    @classmethod
    def find(cls, ranks: Indices, offsets: Ints) -> "Levels":
        """Sort the rows of each group by their ranks, first column first."""
        rows = ranks.shape[1]
        order, sequence, of_row, examples, spare = np.empty((5, rows + 1), np.uint32)
        counts, bounds = np.zeros(rows), np.zeros(len(offsets), np.int64)
        if len(ranks) == 1:
            _count_column(
                ranks[0], offsets, order, sequence, of_row, counts, examples, bounds, spare
            )
        else:
            _sort_rows(ranks, offsets, order, sequence, spare)
            _number_levels(ranks, offsets, order, sequence, of_row, counts, examples, bounds)
        found = bounds[-1]
        return cls(
            offsets,
            order[:rows],
            sequence[:rows],
            of_row[:rows],
            counts[:found],
            examples[:found],
            bounds,
        )

    @cached_property
    def per_group(self) -> Ints:
        """The number of levels in each group."""
        return sizes_of(self.bounds)

    def single_ranks(self) -> Floats:
        """Return each level's doubled rank, for one column: the counts give it directly."""
        ranks = np.empty_like(self.counts)
        _fill_ranks(self.counts, self.bounds, ranks)
        return ranks

    @cached_property
    def largest(self) -> Floats:
        """The number of rows in each group's most common level."""
        return np.maximum.reduceat(self.counts, self.bounds[:-1])


@compiled
def _fill_ranks(counts: Floats, bounds: Ints, ranks: Floats) -> None:
    for group in range(len(bounds) - 1):
        below = 0.0
        for level in range(np.uint32(bounds[group]), np.uint32(bounds[group + 1])):
            ranks[level] = 2 * below + counts[level]
            below += counts[level]


@compiled
def _count_column(
    ranks: Indices,
    offsets: Ints,
    order: Indices,
    sequence: Indices,
    of_row: Indices,
    counts: Floats,
    examples: Indices,
    bounds: Ints,
    slots: Indices,
) -> None:
    """Do the work of `_sort_rows` and `_number_levels` for one column, in half the random reads."""
    level = 0
    for group in range(len(offsets) - 1):
        start, stop = np.uint32(offsets[group]), np.uint32(offsets[group + 1])
        for slot in range(stop - start):
            slots[slot] = 0
        for row in range(start, stop):
            slots[np.uint32(ranks[row] >> 1)] += 1
        position = offsets[group]
        for slot in range(stop - start):
            count = slots[slot]
            slots[slot], examples[level] = level, position  # for now, where its next row goes
            counts[np.uint32(min(level, len(counts) - 1))] += count
            position += count
            level += count > 0
        bounds[group + 1] = level
        for row in range(start, stop):
            of_row[row] = slots[np.uint32(ranks[row] >> 1)]
        has_ties = level - bounds[group] < stop - start
        for row in range(start, stop):
            own = of_row[row]
            place = examples[own] if has_ties else np.uint32(own - bounds[group] + start)
            order[place] = row
            if has_ties:
                examples[own] += 1
        position = offsets[group]
        for own in range(bounds[group], level):
            examples[own] = order[position]
            for _ in range(int(counts[own])):
                sequence[position] = own
                position += 1


@inlined
def _sort_by_column(ranks: Indices, rows: Indices, ordered: Indices, slots: Indices) -> None:
    # Tied rows fill the positions s..s+c-1 and have rank 2s+c, so rank // 2 names the tie.
    n = len(rows)
    for slot in range(n + 1):
        slots[slot] = 0
    for position in range(n):
        slots[np.uint32((ranks[rows[position]] >> 1) + 1)] += 1
    for slot in range(n):
        slots[slot + 1] += slots[slot]
    for position in range(n):
        tie = np.uint32(ranks[rows[position]] >> 1)
        ordered[slots[tie]] = rows[position]
        slots[tie] += 1


@compiled
def _sort_rows(
    ranks: Indices, offsets: Ints, order: Indices, previous: Indices, slots: Indices
) -> None:
    for group in range(len(offsets) - 1):
        start, stop = offsets[group], offsets[group + 1]
        rows, ordered = previous[start:stop], order[start:stop]
        for position in range(stop - start):
            ordered[position] = start + position
        for column in range(len(ranks) - 1, -1, -1):
            for position in range(stop - start):
                rows[position] = ordered[position]
            _sort_by_column(ranks[column], rows, ordered, slots)


@compiled
def _number_levels(
    ranks: Indices,
    offsets: Ints,
    order: Indices,
    sequence: Indices,
    of_row: Indices,
    counts: Floats,
    examples: Indices,
    bounds: Ints,
) -> None:
    level = -1
    for group in range(len(offsets) - 1):
        before, run = order[offsets[group]], 0
        for position in range(offsets[group], offsets[group + 1]):
            row = order[position]
            is_new = position == offsets[group]
            for column in range(len(ranks)):
                is_new |= ranks[column, row] != ranks[column, before]
            level += is_new
            run = 1 if is_new else run + 1
            counts[level] = run
            examples[level] = before = row
            sequence[position] = of_row[row] = level
        bounds[group + 1] = level + 1
