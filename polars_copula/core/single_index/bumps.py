"""The unit Gaussian kernel on a line, as a sum over bumps at the multiples of ½.

With φ_a(t) = (2π)^-¼ exp(-(t - a/2)²), Σ_a φ_a(t) φ_a(t′) = exp(-(t - t′)²/2). The 16 bumps
nearest to a point give that to 1e-7 however far out it lies, so a sum over all pairs of rows
becomes two passes over the rows: `scatter` them into a small table, and `gather` from it.
"""

import math
from typing import NamedTuple

import numpy as np

from polars_copula.core import simd
from polars_copula.core.arrays import Floats, Indices
from polars_copula.core.jit import compiled, inlined
from polars_copula.core.simd import Lanes

WINDOW = 16
_HALF = WINDOW // 2
_HEIGHT = (2 * math.pi) ** -0.25
_TERMS = 8
TOTAL = 2 * math.sqrt(math.pi) * _HEIGHT
"""Σ_a φ_a(t), which is the same at every t."""


def _interpolate() -> Floats:
    """Return (derivative, power, bump): the window as polynomials in the fraction of 2t."""
    fractions = (1 + np.polynomial.chebyshev.chebpts1(_TERMS)) / 2
    distances = (fractions[:, None] + _HALF - 1 - np.arange(WINDOW)) / 2
    values = _HEIGHT * np.exp(-(distances**2))
    derivatives = np.stack([values, -2 * distances * values, (4 * distances**2 - 2) * values])
    polynomials = simd.aligned_zeros(derivatives.shape, np.float64)
    polynomials[:] = np.linalg.solve(np.vander(fractions), derivatives)
    return polynomials


# Accurate to 1e-8, and a third of the work of exponentials.
_POLYNOMIALS = _interpolate()


class Grid(NamedTuple):
    """The bumps that some points touch."""

    lowest: int
    """⌊2t⌋ of the lowest point."""
    size: int

    @classmethod
    def covering(cls, points: Floats) -> "Grid":
        """Return the grid for these points."""
        lowest = math.floor(2 * points.min())
        return cls(lowest, math.floor(2 * points.max()) - lowest + WINDOW)


def windows(points: Floats, derivative: int) -> Floats:
    """Return each point's 16 bumps, or a derivative of them."""
    powers = np.vander(2 * points - np.floor(2 * points), _TERMS)
    return np.asarray(powers @ _POLYNOMIALS[derivative])


@inlined
def _window(polynomials: Floats, fraction: float) -> tuple[Lanes, Lanes]:
    low, high = simd.load(polynomials, 0), simd.load(polynomials, _HALF)
    for power in range(1, _TERMS):
        low = low * fraction + simd.load(polynomials, power * WINDOW)
        high = high * fraction + simd.load(polynomials, power * WINDOW + _HALF)
    return low, high


@compiled
def _scatter(
    points: Floats,
    weights: Floats,
    polynomials: Floats,
    lowest: int,
    values: Floats,
    starts: Indices,
    tables: Floats,
) -> None:
    count, features, size = tables.shape
    for table in range(count):
        own, weighing = table % len(points), table % len(weights)
        for row in range(len(values)):
            cell = math.floor(2 * points[own, row])
            low, high = _window(polynomials, 2 * points[own, row] - cell)
            low, high = low * weights[weighing, row], high * weights[weighing, row]
            corner = table * features * size + cell - lowest
            at = corner + starts[row] * size
            for feature in range(values.shape[1]):
                value = values[row, feature]
                simd.store(tables, at, simd.load(tables, at) + value * low)
                simd.store(tables, at + _HALF, simd.load(tables, at + _HALF) + value * high)
                at += size
            at = corner + (features - 1) * size
            simd.store(tables, at, simd.load(tables, at) + low)
            simd.store(tables, at + _HALF, simd.load(tables, at + _HALF) + high)


@compiled
def _gather(
    points: Floats,
    polynomials: Floats,
    lowest: int,
    values: Floats,
    starts: Indices,
    tables: Floats,
    out: Floats,
) -> None:
    count, features, size = tables.shape
    for table in range(count):
        own = table % len(points)
        for row in range(len(values)):
            cell = math.floor(2 * points[own, row])
            corner = table * features * size + cell - lowest
            at = corner + (features - 1) * size
            low, high = simd.load(tables, at), simd.load(tables, at + _HALF)
            at = corner + starts[row] * size
            for feature in range(values.shape[1]):
                low += values[row, feature] * simd.load(tables, at)
                high += values[row, feature] * simd.load(tables, at + _HALF)
                at += size
            low_bumps, high_bumps = _window(polynomials, 2 * points[own, row] - cell)
            out[table, row] = simd.total(low * low_bumps + high * high_bumps)


class Features(NamedTuple):
    """A matrix G of `width` columns, whose row i is `values[i]` from column `starts[i]` on."""

    values: Floats
    starts: Indices
    width: int


def features_of(points: Floats) -> Features:
    """Return the bumps of some points, on the grid that covers them."""
    cells = np.floor(2 * points)
    starts = (cells - cells.min()).astype(np.uint32)
    return Features(windows(points, 0), starts, int(starts.max()) + WINDOW)


def scatter(
    points: Floats, grid: Grid, features: Features, derivative: int, weights: Floats
) -> Floats:
    """Return Σ_i weight_i (G_i, 1) φ(t_i)ᵀ for each row of `points` or of `weights`."""
    tables = np.zeros((max(len(points), len(weights)), features.width + 1, grid.size))
    _scatter(
        points,
        weights,
        _POLYNOMIALS[derivative],
        grid.lowest,
        features.values,
        features.starts,
        tables,
    )
    return tables


def gather(
    points: Floats, grid: Grid, features: Features, derivative: int, tables: Floats
) -> Floats:
    """Return (G_i, 1)ᵀ table φ(t_i) for each table and row."""
    out, tables = np.empty((len(tables), points.shape[1])), np.ascontiguousarray(tables)
    _gather(
        points, _POLYNOMIALS[derivative], grid.lowest, features.values, features.starts, tables, out
    )
    return out
