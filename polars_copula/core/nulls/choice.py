"""Which way each test takes to its p-value."""

from collections.abc import Callable

import numpy as np

from polars_copula.core.arrays import Floats, Ints, equal_sets, group_sums
from polars_copula.core.estimates import u_product
from polars_copula.core.nulls.asymptotic import Asymptotic
from polars_copula.core.nulls.conservative import conservative_p_values
from polars_copula.core.nulls.hypergeometric import two_by_two_p_values
from polars_copula.core.nulls.permutation import PermutationNull
from polars_copula.core.outcome import Note, Outcome, Test
from polars_copula.core.pairings.pair import Pair
from polars_copula.core.settings import Settings
from polars_copula.core.threads import run_all

SMALLEST_P = 1e-300


def fitted_null(pair: Pair) -> tuple[Asymptotic, Floats]:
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


def _conservative(pair: Pair) -> Floats:
    means = pair.x.diagonal_sums[0] * pair.y.diagonal_sums[0] / pair.sizes
    if not pair.x.geometry.is_blocks:
        return conservative_p_values(pair.observed, means)
    return conservative_p_values(pair.observed.sum(keepdims=True), means.sum(keepdims=True))


def _two_by_two(pair: Pair, groups: Ints) -> Floats:
    x, y = pair.x.levels, pair.y.levels
    is_first = np.zeros(len(x.counts), bool), np.zeros(len(y.counts), bool)
    is_first[0][x.bounds[:-1]] = is_first[1][y.bounds[:-1]] = True
    overlaps = group_sums(is_first[0][x.sequence] & is_first[1][pair.partners], pair.offsets)
    table = x.counts[x.bounds[groups]], y.counts[y.bounds[groups]], overlaps[groups]
    return two_by_two_p_values(pair.sizes[groups], *(part.astype(np.int64) for part in table))


def permute(
    null: PermutationNull,
    observed: Floats,
    bounds: Floats,
    tests: Ints,
    settings: Settings,
    out: Outcome,
) -> None:
    """Write the permutation p-values of tests that share a null."""
    out.test[tests] = Test.PERMUTATION
    if settings.test == "permutation":
        out.p_value[tests] = null.fixed_p_values(observed, settings.permutations)
        return
    out.p_value[tests] = p = null.sequential_p_values(observed, bounds, settings.tests)
    is_unreached = (p == bounds) | (p == 1 / (1 + null.affordable_draws(settings.tests)))
    out.add_note(tests[is_unreached & (p < 1)], Note.UPPER_BOUND)


def permute_sharing(
    keys: Ints,
    pair_of: Callable[[int], Pair],
    observed: Floats,
    bounds: Floats,
    tests: Ints,
    settings: Settings,
    out: Outcome,
) -> None:
    """Write the permutation p-values of `tests`, with one null for each distinct key.

    `keys`, `observed` and `bounds` run parallel to `tests`; `pair_of` takes a position in them.
    """

    def run(members: Ints) -> None:
        null = PermutationNull(pair_of(int(members[0])), settings.seed)
        permute(null, observed[members], bounds[members], tests[members], settings, out)

    run_all(run, equal_sets(keys), "permutations")


def fill_p_values(pair: Pair, settings: Settings, out: Outcome) -> None:
    """Write the p-value of each group, or of the blocks together."""
    if settings.test == "conservative":
        out.test[:], out.p_value[:] = Test.CONSERVATIVE, _conservative(pair)
        return
    is_blocks = pair.x.geometry.is_blocks
    is_open, bounds = np.ones(len(out.n), bool), np.ones(len(out.n))
    if settings.test != "permutation":
        fit, observed = fitted_null(pair)
        out.test[:], out.p_value[:] = Test.ASYMPTOTIC, fit.p_values(observed)
        is_open = ~fit.is_trusted & (fit.deviation > 0)
        if settings.test == "asymptotic":
            out.add_note(is_open, Note.ROUGH_ASYMPTOTIC)
            return
        out.test[~fit.is_trusted] = Test.PERMUTATION
        if not is_open.any():
            return
        bounds = fit.bounds(observed)
        is_table = is_open & (pair.x.levels.per_group == 2) & (pair.y.levels.per_group == 2)
        if not is_blocks and is_table.any():
            out.p_value[is_table] = _two_by_two(pair, np.flatnonzero(is_table))
            is_open &= ~is_table
    tests = np.flatnonzero(is_open)
    if is_blocks:
        null = PermutationNull(pair, settings.seed)
        permute(null, np.array([null.observed]), bounds, tests, settings, out)
    elif len(tests):
        observed = pair.observed[tests]
        keys = (pair.x.fingerprints * np.uint64(3) + pair.y.fingerprints)[tests].view(np.int64)
        permute_sharing(
            keys,
            lambda at: pair.take(tests[at : at + 1]),
            observed,
            bounds[tests],
            tests,
            settings,
            out,
        )
