"""Standard errors and intervals: row sums, then each row's influence, a variance, and the limits."""

import numpy as np

from polars_copula.core.estimates import Estimate
from polars_copula.core.intervals.limits import ratio_limits
from polars_copula.core.intervals.variances import variances
from polars_copula.core.outcome import Outcome
from polars_copula.core.pairings.pair import Pair


def fill_intervals(
    pair: Pair, estimates: tuple[Estimate, Estimate], confidence: float, out: Outcome
) -> None:
    """Write the interval columns, given the V- and the U-statistic of each group or block.

    The standard error is on the scale of the points.
    """
    is_blocks = pair.x.geometry.is_blocks
    biased, unbiased = (estimate.summed() if is_blocks else estimate for estimate in estimates)
    of_value, of_ratio = variances(pair, estimates[1], unbiased, out.n)
    out.statistic_se[:] = np.sqrt(of_value) / unbiased.weight
    limits = ratio_limits(unbiased.ratio, biased.ratio, of_ratio, confidence)
    out.ci_low[:], out.ci_high[:] = np.sqrt(limits)
