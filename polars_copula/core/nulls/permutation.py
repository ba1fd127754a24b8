"""The permutation distribution of one test: enumerated, sampled, or sampled for as long as needed.

It depends on each side's rows but not on how they are paired, so tests with the same two
fingerprints share one, and the draws depend only on those fingerprints and the seed.
"""

from collections.abc import Iterator

import numpy as np

from polars_copula.core.arrays import Floats, Indices, Ints
from polars_copula.core.caching import cached_property
from polars_copula.core.nulls.arrangements import (
    arrangement_counts,
    enumerated_matchings,
    random_matchings,
)
from polars_copula.core.nulls.crossed import Crossed
from polars_copula.core.nulls.overlap import draw_overlaps, overlap_nanoseconds
from polars_copula.core.nulls.stopping import Tally
from polars_copula.core.pairings.pair import Pair
from polars_copula.core.random import stream
from polars_copula.core.threads import TASK_NANOSECONDS, spread

_CHUNK_ROWS = 2**21
_FEW_DRAWS = 1024


class PermutationNull:
    """The distribution of S; for the blocks of one test, of the sum of their U-centred products."""

    def __init__(self, pair: Pair, seed: int) -> None:
        self.pair = pair
        self.is_blocks = pair.x.geometry.is_blocks
        n = pair.sizes
        self.diagonal_weights = n / (n - 2) if self.is_blocks else np.zeros(len(n))
        self.keys = seed, int(pair.x.fingerprints.sum()), int(pair.y.fingerprints.sum())
        self.tolerance = float(pair.tolerance.sum())
        self.shuffle_nanoseconds = pair.draw_nanoseconds + 4 * float(pair.offsets[-1])

    @cached_property
    def observed(self) -> float:
        """The value that the draws are compared with."""
        pair = self.pair
        return float((pair.observed - self.diagonal_weights * pair.observed_diagonal).sum())

    @cached_property
    def nanoseconds(self) -> float:
        """An estimate of the time of one draw, by the faster of the two ways."""
        return min(
            self.shuffle_nanoseconds, float(overlap_nanoseconds(Crossed.of(self.pair)).sum())
        )

    @cached_property
    def arrangements(self) -> float:
        """The number of distinct arrangements."""
        return np.inf if self.is_blocks else float(arrangement_counts(self.pair)[0])

    def values(self, partners: Indices, near: Floats) -> Floats:
        """Evaluate matchings: exactly, where they come close to one of the sorted values `near`."""
        pair, margin = self.pair, self.pair.roughness
        values = pair.rough_cross(partners).sum(axis=1)
        diagonals = np.zeros(len(partners))
        if self.is_blocks:
            diagonals = pair.cross_diagonals(partners) @ self.diagonal_weights
        values -= diagonals
        close = np.searchsorted(near, values - margin) < np.searchsorted(near, values + margin)
        if close.any():
            values[close] = pair.cross(partners[close]).sum(axis=1) - diagonals[close]
        return np.asarray(values)

    def chunks(self, total: int, *, by_overlap: bool) -> list[tuple[int, int]]:
        """Cut draws into (first, count); the first are few, as most tests stop early."""
        each = self.nanoseconds if by_overlap else self.shuffle_nanoseconds
        most = int(max(TASK_NANOSECONDS / each, 64 if each < 1e6 else 8))
        if not by_overlap:
            points = self.pair.offsets[-1] * max(1, self.pair.y.columns.width // 4)
            most = max(1, min(most, _CHUNK_ROWS // int(points)))
        chunks, first = [], 0
        least = max(int(3e5 / each), 128 if total > _FEW_DRAWS else -(-total // 4))
        while first < total:
            count = min(max(first // 2, least), most, total - first)
            chunks.append((first, count))
            first += count
        return chunks

    def _draw(self, chunk: tuple[int, int], near: Floats) -> Floats:
        state = stream(*self.keys, chunk[0])
        if self.nanoseconds < self.shuffle_nanoseconds:
            return draw_overlaps(self.pair, self.diagonal_weights, state, chunk[1])
        return self.values(random_matchings(self.pair, state, chunk[1]), near)

    def _exceedances(self, total: int, observed: Floats) -> Iterator[tuple[int, Ints]]:
        """Yield, chunk by chunk, the number of draws and how many reach each observed value."""
        limits = observed - self.tolerance
        near = np.sort(limits)

        def run(chunk: tuple[int, int]) -> tuple[int, Ints]:
            return chunk[1], _count_reaching(self._draw(chunk, near), limits)

        chunks = self.chunks(total, by_overlap=self.nanoseconds < self.shuffle_nanoseconds)
        # The first chunk often settles the matter, and it prepares what the threads share.
        is_long = total * self.nanoseconds > 2e6
        early = 0 if total <= _FEW_DRAWS else 2
        yield from spread(run, chunks[:early], threaded=False)
        yield from spread(run, chunks[early:], "permutations", threaded=is_long)

    def exact_p_values(self, observed: Floats) -> Floats:
        """Return the share of all arrangements that reach each observed value."""
        limits, total = observed - self.tolerance, int(self.arrangements)

        def run(chunk: tuple[int, int]) -> Ints:
            values = self.values(enumerated_matchings(self.pair, *chunk), np.sort(limits))
            return _count_reaching(values, limits)

        counts = sum(spread(run, self.chunks(total, by_overlap=False), "permutations"))
        return np.asarray(np.maximum(counts, 1) / total)

    def fixed_p_values(self, observed: Floats, permutations: int) -> Floats:
        """Return p-values from this many draws, or exact ones if there are no more arrangements."""
        if self.arrangements <= permutations:
            return self.exact_p_values(observed)
        counts = sum(count for _, count in self._exceedances(permutations, observed))
        return np.asarray((1 + counts) / (1 + permutations))

    def draw_on(self, observed: Floats, tally: Tally, tests: Ints, total: int) -> None:
        """Add up to `total` draws to the tally of these tests, until all are settled."""
        for size, reached in self._exceedances(total, observed):
            tally.add(tests, size, reached)
            if not tally.is_open(tests).any():
                break


def _count_reaching(values: Floats, limits: Floats) -> Ints:
    if len(limits) == 1:
        return np.array([np.count_nonzero(values >= limits[0])])
    high = np.sort(values[values >= limits.min()])
    return np.asarray(len(high) - np.searchsorted(high, limits))
