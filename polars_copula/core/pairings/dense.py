"""The O(n²) fallback for any two sides."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from polars_copula.core import simd
from polars_copula.core.arrays import Floats, Indices, Ints, group_sums, offsets_of
from polars_copula.core.caching import cached_property
from polars_copula.core.clouds import gather, gather_into, padded
from polars_copula.core.forms.dense import Dense
from polars_copula.core.jit import compiled, inlined
from polars_copula.core.kernels import DISTANCE, EXTRA_ROWS, SAME_LABEL, Cloud, four_distances, gram
from polars_copula.core.pairings.labels import AgainstLabels
from polars_copula.core.pairings.pair import Pair
from polars_copula.core.simd import Lanes
from polars_copula.core.threads import run_all
from polars_copula.core.tiles import (
    TILE,
    cut_tiles,
    enter_row,
    open_tile,
    pair_nanoseconds,
    pair_sums,
    tile_runs,
)

_STRIP = 16


@compiled
def _gather_copies(cloud: Cloud, partners: Indices, out: NDArray[Any]) -> None:
    for matching in range(len(partners)):
        gather_into(cloud, partners[matching], out[matching])


@inlined
def _sum_subsets(strip: NDArray[Any], subsets: NDArray[Any]) -> None:
    """Tabulate the sum of every subset of each four rows of the strip."""
    for four in range(_STRIP // 4):
        for bit in range(4):
            for subset in range(16 * four, 16 * four + (1 << bit)):
                for j in range(0, TILE, simd.width(strip)):
                    both = simd.load(subsets, subset * TILE + j) + simd.load(
                        strip, (4 * four + bit) * TILE + j
                    )
                    simd.store(subsets, (subset + (1 << bit)) * TILE + j, both)


@inlined
def _within_label_one(
    subsets: NDArray[Any],
    codes: NDArray[Any],
    first: int,
    last: int,
    start: int,
    left: int,
    stop: int,
) -> Lanes:
    """Σ a over the strip's rows and the tile's columns that have code 1, four rows a look-up."""
    chosen = 0
    for i in range(first, last):
        chosen |= int(simd.peek(codes, i)) << (i - first)
    products = simd.zeros(subsets)
    for j in range(left, stop, simd.width(subsets)):
        rows = simd.load(subsets, (chosen & 15) * TILE + j - start)
        for four in range(1, _STRIP // 4):
            rows += simd.load(subsets, (16 * four + (chosen >> 4 * four & 15)) * TILE + j - start)
        products += rows * simd.load(codes, j)
    return products


@inlined
def _strip_products(
    strip: NDArray[Any], y: Cloud, first: int, last: int, start: int, left: int, stop: int
) -> Lanes:
    products = simd.zeros(strip)
    for j in range(left, stop, simd.width(strip)):
        for i in range(first, last):
            products += simd.load(strip, (i - first) * TILE + j - start) * gram(y, i, j)
    return products


@inlined
def _strip_distances(
    strip: NDArray[Any],
    points: NDArray[Any],
    first: int,
    last: int,
    start: int,
    left: int,
    stop: int,
) -> Lanes:
    products = simd.zeros(strip)
    for i in range(first, last, 4):
        for j in range(left, stop, simd.width(strip)):
            (a, b, c, d), at = four_distances(points, i, j), (i - first) * TILE + j - start
            products -= (simd.load(strip, at) * a + simd.load(strip, at + TILE) * b) + (
                simd.load(strip, at + 2 * TILE) * c + simd.load(strip, at + 3 * TILE) * d
            )
    return products


@compiled
def _cross_tiles(
    x: Cloud,
    shifts: Floats,
    ones: Floats,
    copies: Cloud,
    tiles: Ints,
    strip: NDArray[Any],
    subsets: NDArray[Any],
    out: Floats,
) -> None:
    """Add Σ a∘k over each tile for each shuffled copy of y; as a is centred, k need not be.

    A strip of a is computed once, and meets every copy while it is still in cache.
    """
    mask, row, lanes = np.empty(TILE), np.empty(TILE), simd.width(strip)
    for tile in range(len(tiles)):
        top, start, stop = tiles[tile, 0], tiles[tile, 1], tiles[tile, 2]
        open_tile(ones, start, stop, mask)
        for first in range(top, stop, _STRIP):
            last = min(first + _STRIP, stop)
            for i in range(first, last):
                row.fill(0.0)
                for j in range(enter_row(i, start, mask), stop, simd.width(mask)):
                    a = gram(x, i, j) - (simd.load(shifts, j) + shifts[i])
                    simd.store(row, j - start, a * simd.load(mask, j - start))
                for column in range(TILE):
                    strip[i - first, column] = row[column]
            strip[last - first :].fill(0.0)
            left = start + max(first - start, 0) // lanes * lanes
            if len(subsets):
                _sum_subsets(strip, subsets)
            span = first, last, start, left, stop
            for matching in range(len(copies[0])):
                points, ordered, code = copies[0][matching], copies[1], copies[2]
                # The common kernels get their own loop, in which the compiler knows them.
                if len(subsets):
                    products = _within_label_one(subsets, points, *span)
                elif code == SAME_LABEL:
                    products = _strip_products(strip, (points, 0, SAME_LABEL), *span)
                elif code == DISTANCE and ordered == len(points) - EXTRA_ROWS:
                    products = _strip_distances(strip, points, *span)
                else:
                    products = _strip_products(strip, (points, ordered, code), *span)
                out[tile, matching] += 2 * simd.total(products)


class _Tiled(Pair):
    """Permutations by tiles, recomputing y's kernel; in single precision on ranks."""

    @cached_property
    def _x_rows(self) -> Cloud:
        return gather(self.x.cloud, self.x.levels.sequence)

    @property
    def _is_single(self) -> bool:
        return self.y.geometry.is_ranked and bool(self.y.geometry.unit.max() < 2**24)

    def rough_cross(self, partners: Indices) -> Floats:
        (points, ordered, code), rows = self.y.cloud, partners.shape[1]
        dtype = np.float32 if self._is_single else np.float64
        stride = (rows // simd.PADDING + 2) * simd.PADDING
        # Of two labels one is enough: as a's rows sum to 0, both have the same sum within.
        has_two_labels = code == SAME_LABEL and bool((self.y.levels.per_group == 2).all())
        points = points[:1] if has_two_labels else points
        copies = simd.aligned_zeros((len(partners), len(points), stride), dtype)
        _gather_copies((points, ordered, code), partners, copies)
        shifts, ones = padded(self.x.shifts.take(self.x.levels.sequence)), np.ones(rows)
        tiles, tile_offsets = cut_tiles(self.offsets)
        out = np.zeros((len(tiles), len(partners)))

        def run(part: slice) -> None:
            strip, y = simd.aligned_zeros((_STRIP, TILE), dtype), (copies, ordered, code)
            subsets = simd.aligned_zeros((4 * _STRIP * has_two_labels, TILE), dtype)
            _cross_tiles(self._x_rows, shifts, ones, y, tiles[part], strip, subsets, out[part])

        run_all(run, tile_runs(tiles, len(partners) * self._pair_nanoseconds))
        weights = group_sums(self.y.self_similarity, self.y.levels.bounds) if has_two_labels else 1
        return group_sums(out.T, tile_offsets) * weights

    @property
    def roughness(self) -> float:
        y = self.y
        if not self._is_single:
            return 0.0
        uncentred = y.squares + 2 * (
            y.sizes * y.level_sums(y.shifts**2) + y.level_sums(y.shifts) ** 2
        )
        rounds_points = y.geometry.choice.kernel.has_bandwidth
        error = 4e-7 + 1e-7 * rounds_points * y.geometry.stretch
        return float((error * np.sqrt(self.x.squares * uncentred)).sum())

    @property
    def _pair_nanoseconds(self) -> float:
        return pair_nanoseconds(self.y.cloud) * (0.3 if self._is_single else 1.0)

    @property
    def draw_nanoseconds(self) -> float:
        pairs = (self.sizes * (self.sizes / 2 + 32)).sum()
        return float(pairs * self._pair_nanoseconds + self.offsets[-1] * len(self.y.cloud[0]))


class DensePair(_Tiled):
    """Any two sides."""

    def _cross(self, partners: Indices, *, share: bool = False) -> Floats:
        n, ones = self.sizes, np.ones(len(partners))
        rows, totals = pair_sums(self._x_rows, gather(self.y.cloud, partners), ones, self.offsets)
        if share:  # the same pass has centred both sides
            for index, (side, levels) in enumerate(
                [(self.x, self.x.levels.sequence), (self.y, partners)]
            ):
                if isinstance(side, Dense):
                    row_sums = np.empty(len(side.levels.counts))
                    row_sums[levels] = rows[index]
                    side.adopt(row_sums, totals[1 + index])
        x_total, y_total = group_sums(rows, self.offsets)
        row_products = group_sums(rows[0] * rows[1], self.offsets)
        return np.asarray(totals[0] - 2 * row_products / n + (x_total / n) * (y_total / n))

    def cross(self, partners: Indices) -> Floats:
        return np.stack([self._cross(matching) for matching in partners])

    @cached_property
    def observed(self) -> Floats:
        return self._cross(self.partners, share=True)


class DenseLabels(_Tiled, AgainstLabels):
    """Any side against labels."""

    def _within(self, partners: Indices) -> Floats:
        counts = self.y.levels.counts
        levels = self.x.levels.sequence[np.argsort(partners, kind="stable")]
        offsets = offsets_of(counts.astype(np.int64))
        rows, _ = pair_sums(gather(self.x.cloud, levels), None, np.ones(len(levels)), offsets)
        return group_sums(
            rows[0] - 2 * np.repeat(counts, np.diff(offsets)) * self.x.shifts[levels], offsets
        )

    def within(self, partners: Indices) -> Floats:
        return np.stack([self._within(matching) for matching in partners])
