"""Estimates of the work in a call: to cut it into batches, or to refuse it."""

from collections.abc import Callable

import numpy as np

from polars_copula.core.arrays import Ints, runs_of_cost
from polars_copula.core.columns import Columns
from polars_copula.core.forms.dense import Dense
from polars_copula.core.pairings.pair import Pair
from polars_copula.core.preparation import SMALL_GROUP, batch_form
from polars_copula.core.settings import Settings
from polars_copula.core.threads import TASK_NANOSECONDS, spread, thread_count
from polars_copula.core.tiles import pair_nanoseconds

_DAY_NANOSECONDS = 8.64e13


def refuse_days_of_work(pair: Pair, settings: Settings) -> None:
    """Raise if comparing all pairs of rows would take more than about a day."""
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


def _cut_batches(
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


def run_in_batches(
    run: Callable[[Ints], None], x: Columns, y: Columns, groups: Ints, settings: Settings
) -> None:
    """Call `run` on the groups, a batch at a time."""
    small, large = _cut_batches(x, y, groups, settings)
    for batches, threaded in (small, True), (large, len(large) >= 4 * thread_count()):
        for _ in spread(run, batches, "groups" if len(batches) > 1 else None, threaded=threaded):
            pass
