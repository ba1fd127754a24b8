"""Running one test on every group: check the data, prepare the sides, cross them, and report."""

import numpy as np

from polars_copula.core.arrays import Bools, Ints
from polars_copula.core.blocks import FULL_TEST_ROWS, cut_into_blocks
from polars_copula.core.columns import Columns
from polars_copula.core.estimates import (
    dependence_estimates,
    fill_estimates,
    sample_estimates,
)
from polars_copula.core.faults import note_faults
from polars_copula.core.forms.dense import Dense
from polars_copula.core.forms.side import Side
from polars_copula.core.intervals import fill_intervals
from polars_copula.core.nulls.bandwidths import best_bandwidths, fill_combined_p_values
from polars_copula.core.nulls.choice import fill_p_values
from polars_copula.core.outcome import Estimator, Outcome
from polars_copula.core.pairings import pair_up
from polars_copula.core.pairings.pair import Pair
from polars_copula.core.preparation import prepare, with_features
from polars_copula.core.settings import Settings
from polars_copula.core.threads import spread
from polars_copula.core.workload import refuse_days_of_work, run_in_batches

_THREADED_ROWS = 30_000


def _estimate(pair: Pair, estimator: Estimator, settings: Settings, n: Ints) -> Outcome:
    out = Outcome.empty(n)
    estimates = (sample_estimates if settings.compares_samples else dependence_estimates)(pair)
    magnitude = fill_estimates(pair, estimates, estimator, out)
    if settings.confidence is not None:
        fill_intervals(pair, estimates, estimator, settings.confidence, out)
        out.statistic_se[:] *= magnitude
    return out


def run_sides(sides: list[list[Side]], settings: Settings) -> Outcome:
    """Test prepared sides: one (x, y) for each bandwidth."""
    n, estimator = sides[0][0].sizes, settings.named_estimator
    upgraded = [with_features(*both) for both in sides] if estimator != Estimator.LINEAR else sides
    is_quadratic = any(isinstance(side, Dense) for both in upgraded for side in both)
    if settings.estimator == "auto" and is_quadratic and n[0] > FULL_TEST_ROWS:
        estimator = Estimator.LINEAR
    if estimator == Estimator.LINEAR:
        upgraded = cut_into_blocks(sides, settings.block_size, settings.seed)
    pairs = [pair_up(*both) for both in upgraded]
    if is_quadratic:
        refuse_days_of_work(pairs[0], settings)

    if len(pairs) == 1:
        out = _estimate(pairs[0], estimator, settings, n)
        out.bandwidth[:] = settings.kernels[0][0].bandwidth
        if settings.test is not None:
            fill_p_values(pairs[0], settings, out)
    else:
        out, best = Outcome.empty(n), best_bandwidths(pairs)
        for index in np.unique(best):
            own = _estimate(pairs[index], estimator, settings, n)
            own.bandwidth[:] = settings.kernels[index][0].bandwidth
            out.put(best == index, own.take(best == index))
        if settings.test is not None:
            fill_combined_p_values(pairs, settings, out)
    return out.finished()


def _run_batch(x: Columns, y: Columns, settings: Settings) -> Outcome:
    def prepare_all(which: int) -> list[Side]:
        columns, sides = (x, y)[which], list[Side]()
        for choices in settings.kernels:
            levels = sides[0].levels if sides else None
            sides.append(prepare(columns, choices[which], settings.seed, levels))
        if not isinstance(sides[0], Dense):
            sides[0].diagonal  # noqa: B018  (computed here, while the other side has a thread too)
        return sides

    both = spread(prepare_all, (0, 1), threaded=bool(x.offsets[-1] > _THREADED_ROWS))
    return run_sides([list(sides) for sides in zip(*both, strict=True)], settings)


def run_groups(x: Columns, y: Columns, settings: Settings, skip: Bools | None = None) -> Outcome:
    """Test x against y in each group, but for the groups to `skip`."""
    out = Outcome.empty(x.sizes)
    groups = note_faults(x, y, settings, out)
    if skip is not None:
        groups = groups[~skip[groups]]

    def run(batch: Ints) -> None:
        out.put(batch, _run_batch(x.take(batch), y.take(batch), settings))

    run_in_batches(run, x, y, groups, settings)
    return out
