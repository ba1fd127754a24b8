"""From inner products to the statistic and its coefficient, for independence and for samples."""

from dataclasses import dataclass

import numpy as np

from polars_copula.core.arrays import Floats, Ints, group_sums, per_row
from polars_copula.core.measured import Measured, Summed
from polars_copula.core.outcome import Estimator, Outcome
from polars_copula.core.pairings.labels import AgainstLabels
from polars_copula.core.pairings.pair import Pair


@dataclass(frozen=True)
class Estimate:
    """statistic = value / weight, and coefficient² = value / √(x_norm · y_norm).

    All four are sums over pairs of rows, so they add up over blocks. NaN stands for undefined.
    """

    value: Floats
    weight: Floats
    x_norm: Floats
    y_norm: Floats

    def summed(self) -> "Estimate":
        """Return the estimate from all groups as the blocks of one test."""
        parts = self.value, self.weight, self.x_norm, self.y_norm
        return Estimate(*(part.sum(keepdims=True) for part in parts))

    @property
    def statistic(self) -> Floats:
        """The criterion, on the scale of the points."""
        return self.value / self.weight

    @property
    def norm(self) -> Floats:
        """What `value` is divided by for the coefficient's square, or NaN."""
        norm = np.sqrt(self.x_norm) * np.sqrt(self.y_norm)
        return np.where(norm > 0, norm, np.nan)

    @property
    def ratio(self) -> Floats:
        """The signed square of the coefficient."""
        return np.clip(self.value / self.norm, -1, 1)


def u_centred(product: Floats, diagonals: Floats, traces: Floats, n: Ints) -> Floats:
    """The product of two U-centred matrices, from that of the double-centred ones."""
    return product - diagonals * (n / (n - 2)) + traces / ((n - 1.0) * (n - 2))


def u_product(pair: Measured) -> Floats:
    """The product of a pair's U-centred matrices, as observed."""
    observed = pair.observed  # first, as its pass also centres dense sides
    traces = pair.x.diagonal_sums[0] * pair.y.diagonal_sums[0]
    return u_centred(observed, pair.observed_diagonal, traces, pair.sizes)


def u_squares(side: Summed) -> Floats:
    """Σa² after U-centring; 0 where rounding is all that is left."""
    trace, diagonals = side.diagonal_sums
    squares = u_centred(side.squares, diagonals, trace * trace, side.sizes)
    return np.where(squares > (1e-12 + 1e-14 * side.sizes) * side.squares, squares, 0)


def dependence_estimates(pair: Measured) -> tuple[Estimate, Estimate]:
    """Return the V- and the U-statistic of CdCov or CHSIC."""
    n, product = pair.sizes.astype(np.float64), u_product(pair)
    return (
        Estimate(np.maximum(pair.observed, 0), n * n, pair.x.squares, pair.y.squares),
        Estimate(product, n * (n - 3), u_squares(pair.x), u_squares(pair.y)),
    )


def sample_estimates(pair: Pair) -> tuple[Estimate, Estimate]:
    """Return the V- and the U-statistic of CeD or CMMD: pairs of samples weighted by nᵢnⱼ."""
    assert isinstance(pair, AgainstLabels)
    x, bounds, sizes = pair.x, pair.y.levels.bounds, pair.y.levels.counts
    within, others = pair.observed_within, per_row(pair.sizes, bounds) - sizes
    own = np.bincount(pair.partners, x.diagonal.take(x.levels.sequence), len(sizes))
    value, weight = pair.sizes * pair.observed, group_sums(sizes * others, bounds) / 2
    spread = group_sums(own * others + within, bounds)
    without_diagonal = (within - own) / np.where(sizes > 1, sizes - 1, np.nan)
    bias = group_sums(others * (within / sizes - without_diagonal), bounds)
    return (
        Estimate(np.maximum(value, 0), weight, spread, spread),
        Estimate(value - bias, weight, spread, spread),
    )


def signed_root(ratio: Floats) -> Floats:
    """Return the root of a squared coefficient, keeping its sign."""
    return np.asarray(np.sign(ratio) * np.sqrt(np.abs(ratio)))


def report(estimator: Estimator, biased: Estimate, unbiased: Estimate) -> tuple[Floats, Floats]:
    """Return the statistic and the coefficient that an estimator reports."""
    is_biased = estimator in (Estimator.CORRECTED, Estimator.CLASSICAL)
    ratio = (biased if estimator == Estimator.CLASSICAL else unbiased).ratio
    ratio = ratio if estimator == Estimator.UNBIASED else np.maximum(ratio, 0)
    return (biased if is_biased else unbiased).statistic, signed_root(ratio)


def fill_estimates(
    pair: Measured, estimates: tuple[Estimate, Estimate], estimator: Estimator, out: Outcome
) -> Floats:
    """Write what an estimator reports; return the factor that put it on the user's scale."""
    is_blocks = estimator == Estimator.LINEAR
    biased, unbiased = (estimate.summed() if is_blocks else estimate for estimate in estimates)
    magnitude = (pair.x.geometry.magnitude * pair.y.geometry.magnitude)[: len(out.n)]
    statistic, out.coefficient[:] = report(estimator, biased, unbiased)
    out.estimator[:], out.statistic[:] = estimator, statistic * magnitude
    return np.asarray(magnitude)
