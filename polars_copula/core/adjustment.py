"""P-values adjusted for the number of tests."""

import numpy as np
from scipy.special import digamma

from polars_copula.core.arrays import Floats


def harmonic(count: int) -> float:
    """Return 1 + 1/2 + … + 1/count, the price of Benjamini and Yekutieli's guarantee."""
    return float(digamma(count + 1) + np.euler_gamma)


def adjust_among(p_values: Floats, pool: Floats, tests: int, method: str) -> Floats:
    """Adjust some of the p-values of `tests` tests; NaN stays NaN.

    `pool` holds the p-values of all tests up to some level, and is overwritten. Adjusted values up
    to that level are exact, and the others stay above it.
    """
    if method == "bonferroni" or len(pool) == 0:
        return np.minimum(p_values * tests, 1)
    pool.sort()
    places = np.searchsorted(pool, p_values).clip(max=len(pool) - 1)
    if method == "holm":
        pool *= np.arange(tests, tests - len(pool), -1.0)
        np.maximum.accumulate(pool, out=pool)
    else:
        pool *= tests * (harmonic(tests) if method == "by" else 1.0)
        pool /= np.arange(1.0, len(pool) + 1)
        np.minimum.accumulate(pool[::-1], out=pool[::-1])
    return np.asarray(np.minimum(np.maximum(pool[places], p_values), 1))


def adjust(p_values: Floats, method: str) -> Floats:
    """Adjust by `"bh"`, `"by"`, `"holm"` or `"bonferroni"`; a NaN is not a test."""
    pool = p_values[~np.isnan(p_values)]
    return adjust_among(p_values, pool, len(pool), method)
