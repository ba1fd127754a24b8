"""Testing the pairs between two strips, each by the fastest way that applies to it."""

import numpy as np

from polars_copula.core.arrays import Bools, Ints
from polars_copula.core.blocks import FULL_TEST_ROWS
from polars_copula.core.estimates import dependence_estimates, fill_estimates
from polars_copula.core.faults import LEAST_ROWS
from polars_copula.core.forms.dense import Dense
from polars_copula.core.forms.labels import Labels
from polars_copula.core.forms.line import Line
from polars_copula.core.forms.side import Side
from polars_copula.core.measured import Products, Sums
from polars_copula.core.nulls.choice import fill_analytic, fill_permuted
from polars_copula.core.nulls.crossed import Crossed
from polars_copula.core.outcome import Outcome
from polars_copula.core.preparation import SMALL_GROUP, batch_form
from polars_copula.core.screening import grids
from polars_copula.core.screening.lines import cross_complete, cross_gapped
from polars_copula.core.screening.pairwise import run_as_groups
from polars_copula.core.screening.strips import Strip
from polars_copula.core.screening.untied import Untied
from polars_copula.core.screening.variables import Pairs
from polars_copula.core.settings import Settings


def needs_engine(settings: Settings) -> bool:
    """Tell the options that need more of a pair than its inner product."""
    is_linear = settings.estimator == "linear"
    return is_linear or settings.confidence is not None or len(settings.kernels) > 1


class _Routes:
    def __init__(self, x: Strip, y: Strip, pairs: Pairs, settings: Settings, skip: Bools) -> None:
        self.x, self.y, self.pairs, self.settings = x, y, pairs, settings
        count = len(x.variables.sizes)
        self.x_groups, self.y_groups = (
            pairs.x * count + pairs.groups,
            pairs.y * count + pairs.groups,
        )
        self.out = Outcome.empty(x.variables.sizes[pairs.groups])
        self.is_wanted, self.is_done = ~skip, np.zeros(len(pairs), bool)

    def _tests(self, x_mask: Bools, y_mask: Bools) -> Ints:
        is_left = self.is_wanted & ~self.is_done
        return np.flatnonzero(is_left & x_mask[self.x_groups] & y_mask[self.y_groups])

    def _crossed(self, x: tuple[Side, Ints], y: tuple[Side, Ints], tests: Ints) -> Crossed:
        return Crossed(x[0], y[0], x[1][self.x_groups[tests]], y[1][self.y_groups[tests]])

    def _report(self, products: Products, crossed: Crossed | None, tests: Ints) -> None:
        """Write the results. Without `crossed`, tests that need permutations stay undone."""
        settings = self.settings
        own = Outcome.empty(products.sizes)
        fill_estimates(products, dependence_estimates(products), settings.named_estimator, own)
        own.bandwidth[:] = settings.kernels[0][0].bandwidth
        self.is_done[tests] = True
        if settings.test is not None:
            rest, bounds = fill_analytic(products, settings, own)
            if crossed is None:
                self.is_done[tests[rest]] = False
            elif len(rest):
                observed = products.observed[rest]
                fill_permuted(crossed.take(rest), observed, bounds, rest, settings, own)
        self.out.put(tests, own.finished())

    def cross_lines(self) -> None:
        x, y = self.x, self.y
        if len(tests := self._tests(x.is_regular, y.is_regular)):
            crossed = self._crossed(x.usable, y.usable, tests)
            self._report(cross_complete(crossed), crossed, tests)
        if self.settings.test != "permutation" and len(
            tests := self._tests(x.is_usable, y.is_usable)
        ):
            present = np.stack(
                [x.present[self.x_groups[tests]], y.present[self.y_groups[tests]]], 1
            )
            crossed = self._crossed(x.usable, y.usable, tests)
            products, is_measured = cross_gapped(crossed, present, LEAST_ROWS)
            self._report(products, None, tests[is_measured])

    def cross_untied(self, untied: Untied) -> None:
        if self.is_done.all() or self.settings.test == "permutation":
            return
        tests = self._tests(self.x.is_untied, self.y.is_untied)
        if len(tests) and (
            found := untied.cross(self.x.variables, self.y.variables, self.pairs.take(tests))
        ):
            self._report(found[1], None, tests[found[0]])

    def cross_grid(self, forms: set[type[Side]]) -> None:
        tests, n = self._tests(self.x.is_regular, self.y.is_regular), self.x.variables.sizes[0]
        if len(tests) == 0:
            return
        (x, x_places), (y, y_places) = self.x.regular, self.y.regular
        is_large = n > SMALL_GROUP
        has_features = (is_large or forms == {Labels}) and all(
            isinstance(side, Line) or strip.features for side, strip in ((x, self.x), (y, self.y))
        )
        if has_features and Line not in forms and self.x.features and self.y.features:
            grid = grids.cross_features(self.x.features, self.y.features)
            # Labels have exact sums of their own.
            x = x if isinstance(x, Labels) else self.x.features
            y = y if isinstance(y, Labels) else self.y.features
        elif Dense in forms and not has_features and n <= FULL_TEST_ROWS:
            grid = grids.cross_matrices(x, y)
        else:
            return
        crossed = self._crossed((x, x_places), (y, y_places), tests)
        cells = crossed.x_groups, crossed.y_groups
        x_sums, y_sums = (Sums.of(*side) for side in crossed.sides)
        products = Products(x_sums, y_sums, grid[cells], grids.cross_diagonals(x, y)[cells])
        self._report(products, crossed, tests)


def run_pairs(
    x: Strip, y: Strip, pairs: Pairs, settings: Settings, skip: Bools, untied: Untied
) -> Outcome:
    """Test the pairs, but for those to `skip`."""
    routes = _Routes(x, y, pairs, settings, skip)
    if not needs_engine(settings) and x.variables.sizes.min() > 0:
        forms = {batch_form(strip.columns, strip.choice) for strip in (x, y)}
        if forms == {Line}:
            routes.cross_lines()
        elif len(x.variables.sizes) == 1 and forms != {Line, Labels}:
            routes.cross_grid(forms)
            routes.cross_untied(untied)
    if len(rest := np.flatnonzero(~routes.is_done)):
        routes.out.put(
            rest, run_as_groups(x.variables, y.variables, pairs.take(rest), settings, skip[rest])
        )
    return routes.out
