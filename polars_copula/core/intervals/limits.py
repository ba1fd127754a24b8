"""The limits of an interval for the squared coefficient."""

import numpy as np
from scipy.special import stdtrit

from polars_copula.core.arrays import Floats
from polars_copula.core.intervals.influence import share
from polars_copula.core.intervals.variances import Variance


def ratio_limits(unbiased: Floats, effect: Floats, variance: Variance, confidence: float) -> Floats:
    """Return the low and the high limits, which are 0 and 1 where `unbiased` is undefined.

    A weak effect's variance grows with the effect, so a low estimate comes with too low a variance.
    The plain interval is therefore joined with one that takes the variance at each limit. A
    strong effect's variance comes from rare contrary rows, which a high estimate has missed, so the
    low limit allows for one more of them.
    """
    first, second, freedom, contrary_row = variance
    second = np.where(second > 0, second, np.nan)  # else the pairs of rows tell nothing
    quantile = -stdtrit(freedom, (1 - confidence) / 2)
    growth, floored = share(first, effect), np.maximum(unbiased, 0)
    lean = quantile**2 * growth / 2
    scored = np.sqrt(lean**2 + quantile**2 * (growth * floored + second))
    below = quantile * np.sqrt(first + second + (contrary_row * floored) ** 2)
    low = np.minimum(unbiased - below, floored + lean - scored)
    high = np.maximum(unbiased + quantile * np.sqrt(first + second), floored + lean + scored)
    return np.stack([np.fmax(low, 0), np.fmin(high, 1)])
