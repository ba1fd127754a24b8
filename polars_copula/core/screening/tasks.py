"""The pieces of a screen. Each holds all that it needs, so it can run on any machine."""

from dataclasses import dataclass

import numpy as np

from polars_copula.core.arrays import Bools
from polars_copula.core.outcome import Outcome
from polars_copula.core.screening.findings import Cut, Findings, Rows
from polars_copula.core.screening.pairwise import run_as_groups, spearman
from polars_copula.core.screening.routes import run_pairs
from polars_copula.core.screening.strips import Strip
from polars_copula.core.screening.untied import Untied
from polars_copula.core.screening.variables import Pairs, Variables
from polars_copula.core.settings import Settings
from polars_copula.core.threads import working


def _findings(
    x: Variables, y: Variables, pairs: Pairs, shares_column: Bools, outcome: Outcome, cut: Cut
) -> Findings:
    groups, correlations = pairs.groups + x.first_group, np.full(len(pairs), np.nan)
    rows = Rows(groups, x.labels[pairs.x], y.labels[pairs.y], shares_column, correlations, outcome)
    is_settled = np.isnan(outcome.draw_cost)
    kept, unsettled = cut.candidates(rows, np.flatnonzero(is_settled)), np.flatnonzero(~is_settled)
    shown = np.append(kept, unsettled)
    shown = shown[~np.isnan(outcome.statistic[shown])]
    correlations[shown] = spearman(x, y, pairs.take(shown), outcome.n[shown])
    return Findings.of(rows, kept, unsettled, cut)


@dataclass(frozen=True)
class Block:
    """Each variable of one strip against each of another, in each of their groups."""

    x: Strip
    y: Strip
    is_triangle: bool
    """Both come from one list, of which each unordered pair is tested once."""
    settings: Settings
    cut: Cut
    untied: Untied

    def run(self) -> Findings:
        """Test the pairs."""
        x, y = self.x.variables, self.y.variables
        shared = (x.sources @ y.sources.T).toarray()
        x_counts, y_counts = np.diff(x.sources.indptr), np.diff(y.sources.indptr)
        is_pair = (shared < x_counts[:, None]) | (shared < y_counts)
        if self.is_triangle:
            is_pair &= x.positions[:, None] < y.positions
        i, j = np.nonzero(is_pair)
        groups = np.arange(len(x.sizes))
        pairs = Pairs(np.tile(i, len(groups)), np.tile(j, len(groups)), groups.repeat(len(i)))
        shares_column = np.tile(shared[i, j] > 0, len(groups))
        skip = (
            shares_column | x.is_faulty[pairs.x, pairs.groups] | y.is_faulty[pairs.y, pairs.groups]
        )
        outcome = run_pairs(self.x, self.y, pairs, self.settings, skip, self.untied)
        return _findings(x, y, pairs, shares_column, outcome, self.cut)


@dataclass(frozen=True)
class Retest:
    """Listed pairs, tested again with more permutations."""

    x: Variables
    y: Variables
    pairs: Pairs
    settings: Settings
    cut: Cut

    @classmethod
    def of(cls, x: Variables, y: Variables, pairs: Pairs, settings: Settings, cut: Cut) -> "Retest":
        """Keep only the variables and the groups that the pairs need."""
        groups = slice(int(pairs.groups.min()), int(pairs.groups.max()) + 1)
        (x_used, i), (y_used, j) = (
            np.unique(own, return_inverse=True) for own in (pairs.x, pairs.y)
        )
        own = Pairs(i, j, pairs.groups - groups.start)
        return cls(x.take(x_used, groups), y.take(y_used, groups), own, settings, cut)

    def run(self) -> Findings:
        """Test the pairs."""
        none = np.zeros(len(self.pairs), bool)
        outcome = run_as_groups(self.x, self.y, self.pairs, self.settings, none)
        return _findings(self.x, self.y, self.pairs, none, outcome, self.cut)


def run_elsewhere(task: Block | Retest) -> Findings:
    """Run a task on one core of an executor's worker."""
    with working(1):
        return task.run()
