"""Running one test on every group: check the data, prepare the sides, cross them, and report."""

import numpy as np

from polars_copula.core.arrays import Bools, Ints, runs_of_cost
from polars_copula.core.blocks import FULL_TEST_ROWS, cut_into_blocks
from polars_copula.core.columns import Columns
from polars_copula.core.estimates import dependence_estimates, report, sample_estimates
from polars_copula.core.forms.dense import Dense
from polars_copula.core.forms.side import Side
from polars_copula.core.geometry import KernelChoice
from polars_copula.core.intervals import fill_intervals
from polars_copula.core.nulls.bandwidths import best_bandwidths, fill_combined_p_values
from polars_copula.core.nulls.choice import SMALLEST_P, fill_p_values
from polars_copula.core.outcome import Estimator, Note, Outcome, Test
from polars_copula.core.pairings import pair_up
from polars_copula.core.pairings.pair import Pair
from polars_copula.core.preparation import SMALL_GROUP, batch_form, prepare, with_features
from polars_copula.core.settings import Settings
from polars_copula.core.threads import TASK_NANOSECONDS, spread, thread_count
from polars_copula.core.tiles import pair_nanoseconds

LEAST_ROWS = 4
_DAY_NANOSECONDS = 8.64e13
_THREADED_ROWS = 30_000
_LARGEST_VALUE = 1e70
# The null's third moment multiplies six kernel values, and floats end near exp(709).
_LARGEST_EXPONENT = 100


def _unusable(columns: Columns, choice: KernelChoice) -> tuple[Bools, Bools]:
    """Tell the groups with infinite raw values, and those that overflow the kernel."""
    largest = columns.largest_values()
    overflows = largest > _LARGEST_VALUE
    if choice.kernel.is_positional and columns.raw is not None:
        exponents = (columns.raw.clip(-_LARGEST_VALUE, _LARGEST_VALUE) ** 2).sum(axis=0)
        largest_exponents = np.maximum.reduceat(exponents, columns.offsets[:-1]) / columns.width
        overflows = largest_exponents > _LARGEST_EXPONENT
    return np.isinf(largest), np.isfinite(largest) & overflows


def note_faults(x: Columns, y: Columns, settings: Settings, out: Outcome) -> Ints:
    """Settle the groups that need no test or cannot have one, and return the others."""
    out.add_note(x.sizes < LEAST_ROWS, Note.FEW_ROWS)
    groups = np.flatnonzero(x.sizes >= LEAST_ROWS)
    if len(groups) == 0:
        return groups
    x, y = x.take(groups), y.take(groups)
    for columns, choice in zip((x, y), settings.kernels[0], strict=True):
        if columns.raw is not None:
            is_infinite, overflows = _unusable(columns, choice)
            out.add_note(groups[is_infinite], Note.INFINITE)
            out.add_note(groups[overflows], Note.OVERFLOW)
    is_constant = x.is_constant()
    if settings.compares_samples:
        out.add_note(groups[y.is_constant()], Note.ONE_SAMPLE)
        _fill_equal_samples(groups[is_constant & (out.notes[groups] == 0)], settings, out)
    else:
        out.add_note(groups[is_constant], Note.CONSTANT_X)
        out.add_note(groups[y.is_constant()], Note.CONSTANT_Y)
    return np.asarray(groups[~is_constant & (out.notes[groups] == 0)])


def _estimator(settings: Settings) -> Estimator:
    return Estimator["CORRECTED" if settings.estimator == "auto" else settings.estimator.upper()]


def _fill_equal_samples(groups: Ints, settings: Settings, out: Outcome) -> None:
    out.estimator[groups] = _estimator(settings)
    for column in out.statistic, out.statistic_se, out.coefficient, out.ci_low, out.ci_high:
        column[groups] = 0
    if settings.test is not None:
        test = "permutation" if settings.test == "auto" else settings.test
        out.test[groups], out.p_value[groups] = Test[test.upper()], 1


def _refuse_days_of_work(pair: Pair, settings: Settings) -> None:
    squared = float((pair.sizes.astype(np.float64) ** 2).sum())
    passes = 1 + (settings.test is not None) + 8 * (settings.confidence is not None)
    work = passes * squared / 2 * sum(pair_nanoseconds(side.cloud) for side in (pair.x, pair.y))
    work += (settings.test == "permutation") * settings.permutations * pair.draw_nanoseconds
    days = work * len(settings.kernels) / thread_count() / _DAY_NANOSECONDS
    if days > 1:
        cure = "a smaller block_size" if pair.x.geometry.is_blocks else 'estimator="linear"'
        also = ' with test="auto"' if settings.test == "permutation" else ""
        raise ValueError(
            f"this test of {pair.sizes.sum():,} rows compares all pairs of rows and would take "
            f"about {days:,.0f} days; use {cure}{also}"
        )


def _estimate(pair: Pair, estimator: Estimator, settings: Settings, n: Ints) -> Outcome:
    out, is_blocks = Outcome.empty(n), estimator == Estimator.LINEAR
    estimates = (sample_estimates if settings.compares_samples else dependence_estimates)(pair)
    biased, unbiased = (estimate.summed() if is_blocks else estimate for estimate in estimates)
    magnitude = (pair.x.geometry.magnitude * pair.y.geometry.magnitude)[: len(n)]
    statistic, out.coefficient[:] = report(estimator, biased, unbiased)
    out.estimator[:], out.statistic[:] = estimator, statistic * magnitude
    if settings.confidence is not None:
        fill_intervals(pair, estimates, estimator, settings.confidence, out)
        out.statistic_se[:] *= magnitude
    return out


def run_sides(sides: list[list[Side]], settings: Settings) -> Outcome:
    """Test prepared sides: one (x, y) for each bandwidth."""
    n, estimator = sides[0][0].sizes, _estimator(settings)
    upgraded = [with_features(*both) for both in sides] if estimator != Estimator.LINEAR else sides
    is_quadratic = any(isinstance(side, Dense) for both in upgraded for side in both)
    if settings.estimator == "auto" and is_quadratic and n[0] > FULL_TEST_ROWS:
        estimator = Estimator.LINEAR
    if estimator == Estimator.LINEAR:
        upgraded = cut_into_blocks(sides, settings.block_size, settings.seed)
    pairs = [pair_up(*both) for both in upgraded]
    if is_quadratic:
        _refuse_days_of_work(pairs[0], settings)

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
    out.add_note(np.isnan(out.coefficient), Note.NO_CORRECTION)
    np.maximum(out.p_value, SMALLEST_P, out=out.p_value)
    return out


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


def _batches(
    x: Columns, y: Columns, groups: Ints, settings: Settings
) -> tuple[list[Ints], list[Ints]]:
    """Return batches to spread over the threads, and large groups that each get all threads."""
    n = x.sizes[groups]
    is_dense = Dense in map(batch_form, (x, y), settings.kernels[0])
    costs = n * 100.0 + is_dense * np.minimum(n, 4000) ** 2 * 10.0
    is_large = costs > 2 * TASK_NANOSECONDS
    is_alone = (is_dense & (n > SMALL_GROUP)) | (settings.estimator == "linear")
    shared = np.flatnonzero(~is_large & ~is_alone)
    limit = min(max(costs[shared].sum() / 4, 4e6), (10 if is_dense else 0.7) * TASK_NANOSECONDS)
    batches = [groups[shared[run]] for run in runs_of_cost(costs[shared], limit)]
    return [*batches, *groups[~is_large & is_alone, None]], list(groups[is_large, None])


def run_groups(x: Columns, y: Columns, settings: Settings, skip: Bools | None = None) -> Outcome:
    """Test x against y in each group, but for the groups to `skip`."""
    out = Outcome.empty(x.sizes)
    groups = note_faults(x, y, settings, out)
    if skip is not None:
        groups = groups[~skip[groups]]

    def run(batch: Ints) -> None:
        out.put(batch, _run_batch(x.take(batch), y.take(batch), settings))

    small, large = _batches(x, y, groups, settings)
    for batches, threaded in (small, True), (large, len(large) >= 4 * thread_count()):
        for _ in spread(run, batches, "groups" if len(batches) > 1 else None, threaded=threaded):
            pass
    return out
