"""Which way a pair of vector sides takes to its p-value."""

from dataclasses import replace

import numpy as np

from polars_copula.core.arrays import Bools, Ints, equal_sets
from polars_copula.core.nulls.asymptotic import Asymptotic
from polars_copula.core.nulls.choice import fill_p_values, permute
from polars_copula.core.nulls.singular import LeadingNull, SumNull
from polars_copula.core.outcome import Note, Outcome, Test
from polars_copula.core.pairings.vectors import LeadingPair, VectorPair
from polars_copula.core.settings import Settings
from polars_copula.core.threads import run_all

_FINE_LATTICE = 15_000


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


def fill_vector_p_values(pair: VectorPair, settings: Settings, out: Outcome) -> None:
    """Write each group's p-value."""
    is_leading = isinstance(pair, LeadingPair) and min(pair.x.rank, pair.y.rank) > 1
    if not is_leading and isinstance(pair, LeadingPair):  # the largest value is the only one
        pair = VectorPair(pair.x, pair.y)
    observed, bounds = pair.observed, np.ones(len(out.n))
    is_open = np.ones(len(out.n), bool)
    if settings.test != "permutation":
        fit = fit_sum_of_squares(pair)
        tail, bounds = fit.p_values(observed), fit.bounds(observed)
        if is_leading:
            # The largest square is at most the sum of all, whose tail therefore bounds its own.
            bounds = np.where(fit.is_trusted, tail, bounds)
        else:
            out.test[:], out.p_value[:] = Test.ASYMPTOTIC, tail
            is_open = ~fit.is_trusted & (fit.deviation > 0)
            if settings.test == "asymptotic":
                out.add_note(is_open, Note.ROUGH_ASYMPTOTIC)
                return
            out.test[~fit.is_trusted] = Test.PERMUTATION
        is_table = is_open & (pair.x.levels.per_group == 2) & (pair.y.levels.per_group == 2)
        if is_table.any():  # the general choice has the exact test for these
            tables, part = pair.take(np.flatnonzero(is_table)), out.take(is_table)
            fill_p_values(VectorPair(tables.x, tables.y), settings, part)
            out.put(is_table, part)
            is_open &= ~is_table
    if not is_open.any():
        return
    groups = np.flatnonzero(is_open)

    def run(members: Ints) -> None:
        own = groups[members]
        null = (LeadingNull if is_leading else SumNull)(pair.take(own[:1]), settings.seed)
        permute(null, observed[own], bounds[own], own, settings, out)

    keys = pair.x.fingerprints * np.uint64(3) + pair.y.fingerprints
    run_all(run, equal_sets(keys[groups]), "permutations")
