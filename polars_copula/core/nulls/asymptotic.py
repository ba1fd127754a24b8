"""The asymptotic null, fitted to the exact permutation moments, and the rule for trusting it.

Under independence S tends to Σ λᵢμⱼ χ²₁ over the eigenvalues of the two sides. Here the top product
keeps its own term, which rules the far tail; the rest become one scaled χ² with the same second
and third cumulants; and each χ² gets the degrees of freedom ν that give S its exact skewness. The
saddlepoint of two terms solves a quadratic, so a p-value takes tens of nanoseconds.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincc, ndtr

from polars_copula.core.arrays import Bools, Floats
from polars_copula.core.forms import side
from polars_copula.core.jit import compiled, inlined
from polars_copula.core.nulls.moments import permutation_moments, traceless

LEAST_FREEDOM = 0.6

_CAUTIOUS_FROM = 2.0  # the normal score of p = 0.023

# The mean, deviation and skewness of S; its top weight and Σ weight³, if Σ weight² is 1; the
# share of a score beyond `_CAUTIOUS_FROM` that is discounted; and whether the rule trusts the fit.
Fit = tuple[float, float, float, float, float, float, float]


@inlined
def _spectrum_shape(sums: Floats) -> tuple[float, float]:
    root = math.sqrt(sums[side.SQUARES])
    cubes = min(sums[side.CYCLES] / (root * root * root), 1.0)
    return max(sums[side.TOP_EIGENVALUE] / root, cubes), cubes


@inlined
def _overlap(x: Floats, y: Floats) -> float:
    """How many rows carry the statistic on both sides at once."""
    x_rows = x[side.TRACE] ** 2 / x[side.DIAGONAL_SQUARES]
    y_rows = y[side.TRACE] ** 2 / y[side.DIAGONAL_SQUARES]
    return float(x_rows * y_rows / x[side.ROWS])


@inlined
def _cells(sums: Floats, is_ranked: bool) -> float:
    """How many distinct rows a side has in effect."""
    cells = sums[side.ROWS] ** 2 / sums[side.COUNT_SQUARES]
    # Raw values in tight clusters act as ties, and show as a few nearly equal eigenvalues.
    dimensions = sums[side.TRACE] ** 2 / sums[side.SQUARES]
    unevenness = dimensions * sums[side.CYCLES] / (sums[side.TRACE] * sums[side.SQUARES]) - 1
    if not is_ranked and unevenness < 0.15:
        cells = min(cells, 1 + dimensions * (1 + 10 * unevenness))
    return float(cells)


@inlined
def _judge(x: Floats, y: Floats, top: float, freedom: float, is_ranked: bool) -> tuple[float, bool]:
    """Return the caution for the far tail, and whether S is smooth enough for a continuous fit.

    The constants come from comparisons with millions of permutations on sparse and labelled data.
    """
    n, overlap = x[side.ROWS], _overlap(x, y)
    x_cells, y_cells = _cells(x, is_ranked), _cells(y, is_ranked)
    # Near a 2×2 table, S moves in the steps of one count, whose variance this is.
    cells, variance = x_cells * y_cells, n * (1 - 1 / x_cells) * (1 - 1 / y_cells) / 4
    is_fine = (variance >= 20 and overlap >= 16) or (cells >= 5 and overlap * cells >= 300)
    least = 4 if is_ranked or overlap > n / 4 else 40  # raw values can have outliers
    is_two_by_two = x[side.LEVELS] == 2 and y[side.LEVELS] == 2
    # Where few rows carry S in many directions, its tail is heavier than three moments say.
    rarity = math.sqrt(max((1 / overlap - 1.4 / n) * (1 - top * top), 0.0))
    steps = 1 / math.sqrt(variance) if cells < 5 else 0.0
    rivals = top * max(1 - top, 0.0)  # weights close to the top one, which the fit averages away
    caution = min(0.7 * rarity + 0.15 * max(1 - freedom, 0.0) + 0.4 * steps + 0.1 * rivals, 0.1)
    return caution, n >= 12 and overlap >= least and is_fine and not is_two_by_two


@compiled
def fit_null(x: Floats, y: Floats, is_ranked: bool, is_u_centred: bool) -> Fit:
    """Fit the null distribution of one group from the sums of its two sides."""
    n, a, b = x[side.ROWS], traceless(x, is_u_centred), traceless(y, is_u_centred)
    mean = 0.0 if is_u_centred else x[side.TRACE] * y[side.TRACE] / (n - 1)
    variance, third = permutation_moments(n, a, b)
    # What is left of each matrix without its trace; rounding spoils the moments when little is.
    left = min(a[1] / x[side.SQUARES], b[1] / y[side.SQUARES])
    if not (left > 1e-12 + 1e-15 * n and variance * n * n > 1e-9 * a[1] * b[1]):
        return mean, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0
    deviation = math.sqrt(variance)
    skewness = third / (variance * deviation)
    (x_top, x_cubes), (y_top, y_cubes) = _spectrum_shape(x), _spectrum_shape(y)
    top, cubes = x_top * y_top, x_cubes * y_cubes
    freedom = 8 * (cubes / max(skewness, 1e-9)) ** 2
    caution, is_smooth = _judge(x, y, top, freedom, is_ranked)
    is_trusted = left > 1e-6 and freedom >= LEAST_FREEDOM and is_smooth
    return mean, deviation, skewness, top, cubes, caution, 1.0 if is_trusted else 0.0


@compiled
def normal_score(z: float, skewness: float, top: float, cubes: float) -> float:
    """The normal quantile with the tail of a standardised S of z (Barndorff-Nielsen's r*)."""
    freedom = max(8 * (cubes / max(skewness, 1e-3)) ** 2, LEAST_FREEDOM / 2)
    top = min(top, 1 - 1e-9)
    rest = 1 - top * top
    second = min(max((cubes - top * top * top) / rest, 1e-3 * top), top)
    y = z * math.sqrt(2 / freedom)
    if abs(z) < 1e-2:  # the formula below is 0/0 at the mean
        return z + math.sqrt(2 / freedom) * (top * top * top + rest * second) / 3
    if y <= -(top + rest / second):
        return -40.0
    quadratic = top * top * second + rest * top + y * top * second
    linear = 1 + y * (top + second)
    root = math.sqrt(max(linear * linear - 4 * quadratic * y, 0.0))
    s = 2 * y / (linear + root) if linear > 0 else (linear - root) / (2 * quadratic)
    first, other = max(1 - top * s, 1e-300), max(1 - second * s, 1e-300)
    rest_term = (math.log1p(-second * s) + second * s) * rest / (second * second)
    w = math.sqrt(freedom * max(s * y + math.log(first) + top * s + rest_term, 1e-300))
    u = abs(s) * math.sqrt(freedom / 2 * ((top / first) ** 2 + rest / (other * other)))
    return math.copysign(1.0, z) * (w + math.log(u / w) / w)


@compiled
def _fit_groups(x: Floats, y: Floats, is_ranked: bool, is_u_centred: bool, out: Floats) -> None:
    for group in range(len(x)):
        fit = fit_null(x[group], y[group], is_ranked, is_u_centred)
        for field in range(len(out)):
            out[field, group] = fit[field]


@compiled
def _fill_scores(z: Floats, skewness: Floats, top: Floats, cubes: Floats, out: Floats) -> None:
    for row in range(len(z)):
        for group in range(len(top)):
            out[row, group] = normal_score(z[row, group], skewness[group], top[group], cubes[group])


@dataclass(frozen=True)
class Asymptotic:
    """The fitted null distribution of each of several tests."""

    mean: Floats
    deviation: Floats
    """0 where every permutation gives the same S."""
    skewness: Floats
    top: Floats
    cubes: Floats
    caution: Floats
    is_trusted: Bools

    @classmethod
    def fit(
        cls, x_sums: Floats, y_sums: Floats, *, is_ranked: bool, is_u_centred: bool = False
    ) -> "Asymptotic":
        """Fit each group from its two sides' sums."""
        out = np.empty((7, len(x_sums)))
        _fit_groups(x_sums, y_sums, is_ranked, is_u_centred, out)
        mean, deviation, skewness, top, cubes, caution, is_trusted = out
        return cls(mean, deviation, skewness, top, cubes, caution, is_trusted > 0)

    def summed(self) -> "Asymptotic":
        """Return the fit for the sum over all groups, which are independent blocks of one test."""
        variances = self.deviation**2
        if not variances.any():
            zero, one = np.zeros(1), np.ones(1)
            return Asymptotic(self.mean.sum(keepdims=True), zero, zero, one, one, zero, zero > 0)
        shares = variances / variances.sum()
        skewness = (self.skewness * shares**1.5).sum(keepdims=True)
        is_trusted = shares[self.is_trusted].sum(keepdims=True) > 0.75
        is_trusted |= (shares @ shares < 1 / 30) & (skewness < 0.5)
        return Asymptotic(
            self.mean.sum(keepdims=True),
            np.sqrt(variances.sum(keepdims=True)),
            skewness,
            np.array([shares @ self.top]),
            np.array([shares @ self.cubes]),
            np.array([shares**1.5 @ self.caution]),
            is_trusted,
        )

    def standardise(self, values: Floats) -> Floats:
        """Return z for values of S, or -inf where S cannot vary."""
        z = np.full(values.shape, -np.inf)
        np.divide(values - self.mean, self.deviation, out=z, where=self.deviation > 0)
        return z

    def scores(self, values: Floats) -> Floats:
        """Return the normal score of values of S, given as (matchings, groups)."""
        out = np.empty(values.shape)
        _fill_scores(self.standardise(values), self.skewness, self.top, self.cubes, out)
        out -= self.caution * np.maximum(out - _CAUTIOUS_FROM, 0)
        return out

    def p_values(self, values: Floats) -> Floats:
        """Return the upper tail at each group's value of S."""
        p = ndtr(-self.scores(values[None])[0])
        # With few degrees of freedom the saddlepoint fails: take Pearson's type III there.
        rough = (self.skewness > 0) & (8 * self.cubes**2 < LEAST_FREEDOM * self.skewness**2)
        if rough.any():
            shape, z = 4 / self.skewness[rough] ** 2, self.standardise(values)[rough]
            p[rough] = gammaincc(shape, np.maximum(shape + z * np.sqrt(shape), 0))
        return np.asarray(p)

    def bounds(self, values: Floats) -> Floats:
        """Return Cantelli's bound on the upper tail, which holds for every distribution."""
        return np.asarray(1 / (1 + np.maximum(self.standardise(values), 0) ** 2))
