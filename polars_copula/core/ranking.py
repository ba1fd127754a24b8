"""Ranks of a subset of the rows, from the ranks that all rows already have."""

import numpy as np

from polars_copula.core.arrays import Indices, Ints
from polars_copula.core.jit import compiled


@compiled
def _rank_sorted(keys: Ints, offsets: Ints, out: Indices) -> None:
    """Each key holds an old rank above a row number."""
    for group in range(len(offsets) - 1):
        start = offsets[group]
        while start < offsets[group + 1]:
            stop = start + 1
            while stop < offsets[group + 1] and keys[stop] >> 32 == keys[start] >> 32:
                stop += 1
            for position in range(start, stop):
                out[keys[position] & 0xFFFFFFFF] = start + stop - 2 * offsets[group]
            start = stop


def ranks_within(ranks: Indices, offsets: Ints) -> Indices:
    """Rank each column afresh within groups that hold only some of the rows that were ranked."""
    out, rows = np.empty_like(ranks), np.arange(ranks.shape[1])
    sizes = np.diff(offsets)
    by_size = [offsets[:-1][sizes == size, None] + np.arange(size) for size in np.unique(sizes)]
    for column, fresh in zip(ranks, out, strict=True):
        keys = column.astype(np.int64) << 32 | rows
        for positions in by_size:
            keys[positions] = np.sort(keys[positions], axis=1)
        _rank_sorted(keys, offsets, fresh)
    return out
