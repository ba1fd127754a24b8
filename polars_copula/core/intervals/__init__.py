"""Standard errors and intervals: from row sums to influences, variances and limits."""

import numpy as np

from polars_copula.core.estimates import Estimate
from polars_copula.core.intervals.limits import ratio_limits
from polars_copula.core.intervals.variances import error_variances
from polars_copula.core.outcome import Estimator, Outcome
from polars_copula.core.pairings.pair import Pair


# Beside a huge raw outlier the ratio's variance can overflow, and its limits are then 0 and 1.
@np.errstate(over="ignore", invalid="ignore")
def fill_intervals(
    pair: Pair,
    estimates: tuple[Estimate, Estimate],
    estimator: Estimator,
    confidence: float,
    out: Outcome,
) -> None:
    """Write the interval columns, given the V- and the U-statistic of each group or block.

    The standard error is on the scale of the points.
    """
    is_blocks = pair.x.geometry.is_blocks
    biased, unbiased = (estimate.summed() if is_blocks else estimate for estimate in estimates)
    of_value, of_ratio = error_variances(pair, estimates[1], unbiased, out.n)
    reported = biased if estimator in (Estimator.CORRECTED, Estimator.CLASSICAL) else unbiased
    out.statistic_se[:] = np.where(
        np.isnan(reported.value), np.nan, np.sqrt(of_value) / reported.weight
    )
    # A positive measure of the effect. The V-statistic of small blocks is nearly all bias.
    effect = biased.ratio
    if is_blocks:
        effect = np.maximum(unbiased.ratio, 0) + 2 * np.sqrt(of_ratio.second_order)
    limits = ratio_limits(unbiased.ratio, effect, of_ratio, confidence)
    out.ci_low[:], out.ci_high[:] = np.sqrt(limits)
