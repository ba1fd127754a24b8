"""Which way a pair of vector sides takes to its p-value."""

from dataclasses import replace

import numpy as np

from polars_copula.core.arrays import Bools, Floats, Ints, equal_sets
from polars_copula.core.nulls.asymptotic import Asymptotic
from polars_copula.core.nulls.choice import fill_fitted, fill_from_null, fill_permuted
from polars_copula.core.nulls.crossed import Crossed
from polars_copula.core.nulls.permutation import PermutationNull
from polars_copula.core.nulls.singular import LeadingNull
from polars_copula.core.outcome import Outcome, Test
from polars_copula.core.pairings.vectors import LeadingPair, VectorPair
from polars_copula.core.settings import Settings
from polars_copula.core.threads import run_all

_FINE_LATTICE = 15_000
# These limits keep thousands of clearly dependent groups affordable.
_MOST_DRAWS, _MOST_LEADING_DRAWS = 99_999, 19_999


def _is_fine(pair: VectorPair) -> Bools:
    """Whether a correlation moves in steps of at most a tenth of its standard deviation.

    A product of counts, or of tight clusters, lies on a lattice that no smooth tail follows. Its
    step is near 12 / (cells of x · cells of y · √rows), counting the rows that carry the product.
    """
    (x_trace, x_squares), (y_trace, y_squares) = pair.x.diagonal_sums, pair.y.diagonal_sums
    rows = (x_trace**2 / x_squares) * (y_trace**2 / y_squares) / pair.sizes
    return np.asarray((pair.x.cells() * pair.y.cells()) ** 2 * rows >= _FINE_LATTICE)


def fit_sum_of_squares(pair: VectorPair) -> Asymptotic:
    """Fit the null of ‖ΦᵀΨ‖², and say where to trust it."""
    # Against a single feature, the skewness of raw values does the fit no more harm than ranks'.
    is_tame = pair.x.geometry.is_ranked or min(pair.x.rank, pair.y.rank) == 1
    fit = Asymptotic.fit(pair.x.sums, pair.y.sums, is_ranked=is_tame)
    return replace(fit, is_trusted=fit.is_trusted & _is_fine(pair))


def _fill_fitted(pair: VectorPair, settings: Settings, out: Outcome) -> tuple[Ints, Floats]:
    """Write the p-values that need no draws; return the other groups, and bounds on theirs."""
    fit, observed = fit_sum_of_squares(pair), pair.observed
    if isinstance(pair, LeadingPair):
        # The largest square is at most the sum of all, whose tail therefore bounds its own.
        bounds = np.where(fit.is_trusted, fit.p_values(observed), fit.bounds(observed))
        return np.arange(len(bounds)), bounds
    groups, bounds = fill_fitted(fit, observed, settings, out)
    is_table = ((pair.x.levels.per_group == 2) & (pair.y.levels.per_group == 2))[groups]
    if len(tables := groups[is_table]):
        crossed = Crossed.of(pair).take(tables)
        fill_permuted(crossed, observed[tables], bounds[is_table], tables, settings, out)
    return groups[~is_table], bounds[~is_table]


def fill_vector_p_values(pair: VectorPair, settings: Settings, out: Outcome) -> None:
    """Write each group's p-value."""
    if isinstance(pair, LeadingPair) and min(pair.x.rank, pair.y.rank) == 1:
        pair = VectorPair(pair.x, pair.y)  # the largest singular value is the only one
    is_leading = isinstance(pair, LeadingPair)
    settings = replace(settings, most_draws=_MOST_LEADING_DRAWS if is_leading else _MOST_DRAWS)
    out.test[:], observed = Test.PERMUTATION, pair.observed
    groups, bounds = np.arange(len(observed)), np.ones(len(observed))
    if settings.test != "permutation":
        groups, bounds = _fill_fitted(pair, settings, out)
    if len(groups) == 0:
        return

    def run(members: Ints) -> None:
        own, kind = groups[members], LeadingNull if is_leading else PermutationNull
        null = kind(pair.take(own[:1]), settings.seed)
        fill_from_null(null, observed[own], bounds[members], own, settings, out)

    run_all(run, equal_sets(Crossed.of(pair).keys[groups]), "permutations")
