"""When sequential permutations stop (Besag and Clifford 1991).

Budgets are in estimated time, not on the clock, so that results do not depend on the machine.
"""

import numpy as np

from polars_copula.core.arrays import Bools, Floats, Ints

# With this many draws for each test of a call, a lone finding passes at 0.05 twenty times over.
DRAWS_PER_TEST = 400
_LEAST_DRAWS = 100_000
_CHEAP_DRAWS = 2_000_000
_FEWEST_USEFUL_DRAWS = 199
_CHEAP_NANOSECONDS = 2e7
_BUDGET_NANOSECONDS = 1e10
_LIMIT_NANOSECONDS = 6e10
MANY_TESTS = 1000


def affordable_draws(nanoseconds: Floats, tests: int) -> Ints:
    """Return the most draws to spend on nulls of this cost, in a call that makes `tests` tests."""
    cheap = np.minimum(_CHEAP_DRAWS, _CHEAP_NANOSECONDS / nanoseconds)
    wanted = np.maximum(cheap, max(_LEAST_DRAWS, DRAWS_PER_TEST * tests))
    draws = np.minimum(wanted, np.maximum(_BUDGET_NANOSECONDS / nanoseconds, _FEWEST_USEFUL_DRAWS))
    return np.where(draws * nanoseconds <= _LIMIT_NANOSECONDS, draws, 0).astype(np.int64)


class Tally:
    """For each of several tests, how many draws were made and how many reached its value."""

    def __init__(self, count: int, tests_in_call: int) -> None:
        self.reached, self.draws = np.zeros((2, count), np.int64)
        # A p-value's relative error is 1 / √enough, and the work is in proportion to enough.
        self.enough = 100 if tests_in_call <= MANY_TESTS else 20

    def is_open(self, tests: Ints) -> Bools:
        """Tell the tests that have not been reached often enough to stop."""
        return np.asarray(self.reached[tests] < self.enough)

    def add(self, tests: Ints, draws: int, reached: Ints) -> None:
        """Count a run of draws for those of the tests that are still open."""
        is_open = self.is_open(tests)
        self.reached[tests] += reached * is_open
        self.draws[tests] += draws * is_open

    @property
    def p_values(self) -> Floats:
        """The share of draws that reached each value, counting the observed one."""
        return np.asarray((1 + self.reached) / (1 + self.draws))
