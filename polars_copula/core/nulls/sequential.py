"""Permutation p-values with as many draws as each test needs.

Most tests are settled by their first few draws, which are made for all tests at once. The rest go
on with a null distribution of their own.
"""

import numpy as np

from polars_copula.core.arrays import Floats, Ints, equal_sets, runs_of_cost
from polars_copula.core.jit import compiled
from polars_copula.core.nulls.crossed import Crossed
from polars_copula.core.nulls.overlap import draw_each, overlap_bounds, overlap_nanoseconds
from polars_copula.core.nulls.permutation import PermutationNull
from polars_copula.core.nulls.stopping import DRAWS_PER_TEST, MANY_TESTS, Tally, affordable_draws
from polars_copula.core.outcome import Note, Outcome
from polars_copula.core.random import stream
from polars_copula.core.settings import Settings
from polars_copula.core.threads import TASK_NANOSECONDS, run_all

_FIRST_RUNS = (128, 128, 256, 512, 1024, 2048)
FIRST_DRAWS = sum(_FIRST_RUNS)
_QUICK_NANOSECONDS = 5000
_ENUMERATED_ROWS = 500_000  # arrangements × rows: a few milliseconds
_FEW_NULLS = 16


@compiled
def _count_reaching(values: Floats, rows: Ints, limits: Floats, out: Ints) -> None:
    for test in range(len(rows)):
        draws, limit, count = values[rows[test]], limits[test], 0
        for draw in range(len(draws)):
            count += draws[draw] >= limit
        out[test] = count


def _draw_first(
    crossed: Crossed, limits: Floats, costs: Floats, tests: Ints, seed: int, tally: Tally
) -> None:
    tests = tests[np.argsort(crossed.keys[tests])]
    for index, draws in enumerate(_FIRST_RUNS):
        tests, state = tests[tally.is_open(tests)], stream(seed, index)
        if len(tests) == 0:
            return
        is_new = np.append(True, np.diff(crossed.keys[tests]) != 0)

        def run(
            part: slice, draws: int = draws, state: np.uint64 = state, tests: Ints = tests
        ) -> None:
            own, reached = tests[part], np.empty(part.stop - part.start, np.int64)
            _, distinct, rows = np.unique(crossed.keys[own], return_index=True, return_inverse=True)
            values = draw_each(crossed.take(own[distinct]), state, draws)
            _count_reaching(values, rows, limits[own], reached)
            tally.add(own, draws, reached)

        run_all(run, runs_of_cost(is_new * costs[tests] * draws, TASK_NANOSECONDS))


class Sequential:
    """The p-values of several tests. `bounds` on them stand where the draws cannot go lower."""

    def __init__(self, observed: Floats, bounds: Floats, settings: Settings) -> None:
        self.observed, self.bounds, self.settings = observed, bounds.copy(), settings
        self.tally = Tally(len(observed), settings.tests)
        self.exact, self.costs = np.full((2, len(observed)), np.nan)

    def _needs_draws(self, tests: Ints, costs: Floats) -> tuple[Ints, Ints]:
        """Return the tests that more draws would help, and how many more each may have."""
        allowed = affordable_draws(costs, self.settings.tests)
        most = np.minimum(allowed, self.settings.most_draws or allowed)
        self.costs[tests] = np.where(most < allowed, costs, np.nan)
        more = most - self.tally.draws[tests]
        helps = self.tally.is_open(tests) & (self.bounds[tests] * (most + 1) > 1) & (more > 0)
        return tests[helps], more[helps]

    def draw_from(self, null: PermutationNull, tests: Ints) -> None:
        """Go on with tests that share a null."""
        if null.arrangements * null.pair.offsets[-1] <= _ENUMERATED_ROWS:
            self.exact[tests] = null.exact_p_values(self.observed[tests])
            return
        tests, more = self._needs_draws(tests, np.full(len(tests), null.nanoseconds))
        if len(tests):
            null.draw_on(self.observed[tests], self.tally, tests, int(more[0]))

    def draw(self, crossed: Crossed) -> None:
        """Make the draws of all tests."""
        costs, limits = overlap_nanoseconds(crossed), self.observed - crossed.tolerance
        orders = np.minimum(*(side.log_arrangements[groups] for side, groups in crossed.sides))
        is_exact = orders + np.log(crossed.sizes) <= np.log(_ENUMERATED_ROWS)
        if self.settings.tests > MANY_TESTS and len(np.unique(crossed.keys[is_exact])) > _FEW_NULLS:
            is_exact[:] = False  # enumerate only where the first draws do not settle it
        is_quick = (costs <= _QUICK_NANOSECONDS) & ~is_exact
        quick = np.flatnonzero(is_quick)
        _draw_first(crossed, limits, costs, quick, self.settings.seed, self.tally)
        unreached = np.flatnonzero(self.tally.reached == 0)
        if len(unreached):
            bounds = overlap_bounds(crossed.take(unreached), limits[unreached])
            self.bounds[unreached] = np.minimum(self.bounds[unreached], bounds)
        rest = np.append(self._needs_draws(quick, costs[quick])[0], np.flatnonzero(~is_quick))

        def run(members: Ints) -> None:
            null = PermutationNull(crossed.pair(rest[members[0]]), self.settings.seed)
            self.draw_from(null, rest[members])

        run_all(run, equal_sets(crossed.keys[rest]), "permutations")
        unsettled = np.flatnonzero(self.tally.is_open(np.arange(len(crossed))))
        _, nulls, sharers = np.unique(
            crossed.keys[unsettled], return_inverse=True, return_counts=True
        )
        self.costs[unsettled] /= sharers[nulls]

    def write(self, tests: Ints, out: Outcome) -> None:
        """Write the results to these rows of `out`."""
        tally, is_drawn = self.tally, np.isnan(self.exact)
        is_bound = is_drawn & (tally.reached == 0)
        p = np.where(is_bound, np.minimum(self.bounds, tally.p_values), tally.p_values)
        out.p_value[tests] = np.where(is_drawn, p, self.exact)
        out.add_note(tests[is_bound & (p < 1)], Note.UPPER_BOUND)
        is_open = tally.is_open(np.arange(len(p))) & (p * DRAWS_PER_TEST * self.settings.tests > 1)
        out.draw_cost[tests] = np.where(is_open, self.costs, np.nan)
