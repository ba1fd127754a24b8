"""Which way each test takes to its p-value."""

import numpy as np

from polars_copula.core.arrays import Floats, Ints, equal_sets
from polars_copula.core.estimates import u_product
from polars_copula.core.measured import Measured
from polars_copula.core.nulls.asymptotic import Asymptotic
from polars_copula.core.nulls.conservative import conservative_p_values
from polars_copula.core.nulls.crossed import Crossed
from polars_copula.core.nulls.hypergeometric import overlap_tails
from polars_copula.core.nulls.permutation import PermutationNull
from polars_copula.core.nulls.sequential import Sequential
from polars_copula.core.outcome import Note, Outcome, Test
from polars_copula.core.pairings.pair import Pair
from polars_copula.core.settings import Settings
from polars_copula.core.threads import run_all

_NONE_LEFT = np.zeros(0, np.int64), np.zeros(0)


def fitted_null(pair: Measured) -> tuple[Asymptotic, Floats]:
    """Return each test's asymptotic null, and the observed value that it is a null for."""
    geometry = pair.x.geometry
    observed = u_product(pair) if geometry.is_blocks else pair.observed
    fit = Asymptotic.fit(
        pair.x.sums,
        pair.y.sums,
        is_ranked=geometry.is_ranked and pair.y.geometry.is_ranked,
        is_u_centred=geometry.is_blocks,
    )
    return (fit.summed(), observed.sum(keepdims=True)) if geometry.is_blocks else (fit, observed)


def _conservative(pair: Measured) -> Floats:
    means = pair.x.diagonal_sums[0] * pair.y.diagonal_sums[0] / pair.sizes
    if not pair.x.geometry.is_blocks:
        return conservative_p_values(pair.observed, means)
    return conservative_p_values(pair.observed.sum(keepdims=True), means.sum(keepdims=True))


def fill_analytic(pair: Measured, settings: Settings, out: Outcome) -> tuple[Ints, Floats]:
    """Write the p-values that need no permutations; return the other tests and bounds on theirs."""
    if settings.test == "permutation":
        out.test[:] = Test.PERMUTATION
        return np.arange(len(out.n)), np.ones(len(out.n))
    if settings.test == "conservative":
        out.test[:], out.p_value[:] = Test.CONSERVATIVE, _conservative(pair)
        return _NONE_LEFT
    return fill_fitted(*fitted_null(pair), settings, out)


def fill_fitted(
    fit: Asymptotic, observed: Floats, settings: Settings, out: Outcome
) -> tuple[Ints, Floats]:
    """Write a fitted null's p-values; return the tests that need permutations, and bounds."""
    out.test[:], out.p_value[:] = Test.ASYMPTOTIC, fit.p_values(observed)
    if fit.is_trusted.all():
        return _NONE_LEFT
    tests = np.flatnonzero(~fit.is_trusted & (fit.deviation > 0))
    if settings.test == "asymptotic":
        out.add_note(tests, Note.ROUGH_ASYMPTOTIC)
        return _NONE_LEFT
    out.test[~fit.is_trusted] = Test.PERMUTATION
    return tests, fit.bounds(observed)[tests]


def _two_by_two(crossed: Crossed, observed: Floats) -> Floats:
    n = crossed.sizes
    first, second = (side.levels.largest[groups] for side, groups in crossed.sides)
    x_squares, y_squares = (side.squares[groups] for side, groups in crossed.sides)
    # S / √(Σa² Σb²) is the square of the table's correlation.
    squared = np.maximum(observed - crossed.tolerance, 0) / np.sqrt(x_squares * y_squares)
    distances = np.sqrt(squared * first * (n - first) * second * (n - second))
    return overlap_tails(n, first.astype(np.int64), second.astype(np.int64), distances)


def fill_permuted(
    crossed: Crossed,
    observed: Floats,
    bounds: Floats,
    tests: Ints,
    settings: Settings,
    out: Outcome,
) -> None:
    """Write the permutation p-values of the crossed groups to the rows `tests` of `out`."""
    if settings.test == "permutation":

        def run(members: Ints) -> None:
            null = PermutationNull(crossed.pair(members[0]), settings.seed)
            fill_from_null(null, observed[members], bounds[members], tests[members], settings, out)

        run_all(run, equal_sets(crossed.keys), "permutations")
        return
    is_table = np.maximum(*(side.levels.per_group[groups] for side, groups in crossed.sides)) == 2
    tables, rest = np.flatnonzero(is_table), np.flatnonzero(~is_table)
    if len(tables):
        out.p_value[tests[tables]] = _two_by_two(crossed.take(tables), observed[tables])
    if len(rest):
        sequential = Sequential(observed[rest], bounds[rest], settings)
        sequential.draw(crossed.take(rest))
        sequential.write(tests[rest], out)


def fill_from_null(
    null: PermutationNull,
    observed: Floats,
    bounds: Floats,
    tests: Ints,
    settings: Settings,
    out: Outcome,
) -> None:
    """Write the permutation p-values of tests that share the given null."""
    if settings.test == "permutation":
        out.p_value[tests] = null.fixed_p_values(observed, settings.permutations)
        return
    sequential = Sequential(observed, bounds, settings)
    sequential.draw_from(null, np.arange(len(tests)))
    sequential.write(tests, out)


def fill_p_values(pair: Pair, settings: Settings, out: Outcome) -> None:
    """Write the p-value of each group, or of the blocks together."""
    tests, bounds = fill_analytic(pair, settings, out)
    if len(tests) == 0:
        return
    if pair.x.geometry.is_blocks:
        null = PermutationNull(pair, settings.seed)
        fill_from_null(null, np.array([null.observed]), bounds, tests, settings, out)
    else:
        crossed = Crossed.of(pair).take(tests)
        fill_permuted(crossed, pair.observed[tests], bounds, tests, settings, out)
