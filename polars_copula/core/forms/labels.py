"""The label form: one unordered column, with any number of levels.

Under every kernel its Gram matrix is, up to a constant, weight · 1[same level].
"""

import numpy as np

from polars_copula.core import simd
from polars_copula.core.arrays import Floats, Ints, per_row
from polars_copula.core.caching import cached_property
from polars_copula.core.clouds import padded
from polars_copula.core.forms import side
from polars_copula.core.forms.side import Side
from polars_copula.core.jit import compiled, inlined
from polars_copula.core.kernels import SAME_LABEL, Cloud, kernel_value


class Labels(Side):
    """One label column, or the column that names the samples."""

    @cached_property
    def self_similarity(self) -> Floats:
        """The weight of each level."""
        counts, bounds = self.levels.counts, self.levels.bounds
        if self.geometry.choice.weighs_samples:
            return 1 / counts
        weights = np.empty(len(self.sizes))
        apart = self.geometry.stretch / 2
        _label_contrasts(self.geometry.choice.kernel.code, apart * apart, weights)
        return np.asarray(per_row(weights, bounds) * np.ones_like(counts))

    @cached_property
    def cloud(self) -> Cloud:
        weights = self.self_similarity
        codes = np.arange(len(weights)) - per_row(self.levels.bounds[:-1], self.levels.bounds)
        return padded(np.stack([codes, weights, np.zeros_like(weights)])), 0, SAME_LABEL

    @cached_property
    def diagonal(self) -> Floats:
        bounds, weights = self.levels.bounds, self.self_similarity
        row_means = weights * self.levels.counts / per_row(self.sizes, bounds)
        mean = self.level_sums(row_means) / self.sizes
        return np.asarray(weights - 2 * row_means + per_row(mean, bounds))

    @cached_property
    def _traces(self) -> Floats:
        traces, levels = np.empty((3, len(self.sizes))), self.levels
        _fill_traces(self.self_similarity, levels.counts, levels.bounds, self.sizes, traces)
        return traces

    @property
    def squares(self) -> Floats:
        return np.asarray(self._traces[0])

    @cached_property
    def sums(self) -> Floats:
        sums, n = self._sums_of_diagonal(), self.sizes
        d, s, counts = self.diagonal, self.shifts, self.levels.counts
        # Between different levels a_ij = -(s_i + s_j); within a level it is d_i.
        s1, s2, s3, ds1, ds2, own_squares, own_cubes, own_form = self.level_sums(
            np.stack(
                [
                    s,
                    s * s,
                    s * s * s,
                    d * s,
                    d * s * s,
                    counts * d * (d * d - 4 * s * s),
                    counts * (d * d * d + 8 * s * s * s),
                    counts * d * d * self.self_similarity,
                ]
            )
        )
        trace = sums[:, side.TRACE]
        sums[:, side.ROW_SQUARES] = n * ds2 + 2 * ds1 * s1 + trace * s2 + own_squares
        sums[:, side.DIAGONAL_FORM] = own_form - 2 * ds1 * trace
        sums[:, side.CUBES] = own_cubes - 2 * n * s3 - 6 * s1 * s2
        sums[:, side.CYCLES], sums[:, side.TOP_EIGENVALUE] = self._traces[1:]
        return sums


@compiled
def _label_contrasts(code: int, squared_gaps: Floats, out: Floats) -> None:
    """k(same label) - k(different labels), for each group."""
    lanes = np.empty(simd.PADDING)
    for group in range(len(out)):
        apart = simd.zeros(lanes) + squared_gaps[group]
        same = kernel_value(code, simd.zeros(lanes), 0.5 * apart)
        simd.store(lanes, 0, same - kernel_value(code, apart, 0.5 * apart))
        out[group] = lanes[0]


@inlined
def _top_eigenvalue(weights: Floats, counts: Floats) -> float:
    """The root of Σ count / (weight · count - λ) between the two largest poles."""
    low = high = 0.0
    for level in range(len(counts)):
        pole = weights[level] * counts[level]
        low, high = max(low, min(pole, high)), max(high, pole)
    while high > 1.001 * low > 0:
        middle, balance = np.sqrt(low * high), 0.0
        for level in range(len(counts)):
            balance += counts[level] / (weights[level] * counts[level] - middle)
        low, high = (middle, high) if balance < 0 else (low, middle)
    return high


@compiled
def _fill_traces(weights: Floats, counts: Floats, bounds: Ints, sizes: Ints, out: Floats) -> None:
    # a has the spectrum of the matrix with `own` on its diagonal and -√(share·share') off it.
    # Running sums over distinct levels avoid the cancellation that one dominant level causes.
    for group in range(len(sizes)):
        first, last, n = bounds[group], bounds[group + 1], sizes[group]
        shares = pairs = mixed = squares = cycles = 0.0
        for level in range(first, last):
            mass = weights[level] * counts[level]
            own, share = mass * (n - counts[level]) / n, mass * counts[level] / n
            squares += own * own + 2 * share * shares
            cycles += own * own * own + 3 * share * (own * shares + mixed - 2 * pairs)
            pairs += share * shares
            mixed += own * share
            shares += share
        out[0, group], out[1, group] = squares, cycles
        out[2, group] = _top_eigenvalue(weights[first:last], counts[first:last])
