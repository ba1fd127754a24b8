"""The limits of an interval for the squared coefficient."""

import numpy as np
from scipy.special import stdtrit

from polars_copula.core.arrays import Floats
from polars_copula.core.intervals.influence import share
from polars_copula.core.intervals.variances import Variance


def ratio_limits(unbiased: Floats, biased: Floats, variance: Variance, confidence: float) -> Floats:
    """Return the low and the high limits, which are 0 and 1 where `unbiased` is undefined.

    A weak effect's variance grows with the effect, so a low estimate comes with too low a variance.
    The plain interval is therefore joined with one that takes the variance at each limit.
    """
    first, second, freedom = variance
    quantile = -stdtrit(freedom, (1 - confidence) / 2)
    plain = quantile * np.sqrt(first + second)
    growth, floored = share(first, biased), np.maximum(unbiased, 0)
    lean = quantile**2 * growth / 2
    scored = np.sqrt(lean**2 + quantile**2 * (growth * floored + second))
    low = np.minimum(unbiased - plain, floored + lean - scored)
    high = np.maximum(unbiased + plain, floored + lean + scored)
    return np.stack([np.fmax(low, 0), np.fmin(high, 1)])
