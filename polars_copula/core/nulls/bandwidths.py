"""One test over several bandwidths: the smallest p-value, calibrated on shared permutations."""

from dataclasses import replace

import numpy as np

from polars_copula.core.arrays import Floats, Ints
from polars_copula.core.nulls.arrangements import enumerated_matchings, random_matchings
from polars_copula.core.nulls.choice import fill_p_values, fitted_null
from polars_copula.core.nulls.permutation import PermutationNull
from polars_copula.core.outcome import Outcome, Test
from polars_copula.core.pairings.pair import Pair
from polars_copula.core.random import stream
from polars_copula.core.settings import Settings
from polars_copula.core.threads import run_all, spread

_BUDGET_NANOSECONDS = 2e10


def best_bandwidths(pairs: list[Pair]) -> Ints:
    """Return, for each test, which pair has the smallest asymptotic p-value."""
    fits = [fitted_null(pair) for pair in pairs]
    return np.asarray(np.argmax([fit.scores(observed[None])[0] for fit, observed in fits], axis=0))


def _calibrate(pairs: list[Pair], settings: Settings) -> tuple[float, bool]:
    """Return one test's p-value, and whether no drawn permutation reached the observed score."""
    nulls = [PermutationNull(pair, settings.seed) for pair in pairs]
    fits, first = [fitted_null(pair) for pair in pairs], nulls[0]

    def best_scores(values: list[Floats]) -> Floats:
        # Draws and `observed` differ from the fitted statistic by the same constant.
        return np.asarray(
            np.max(
                [
                    fit.scores((own + (observed - null.observed))[:, None])[:, 0]
                    for own, null, (fit, observed) in zip(values, nulls, fits, strict=True)
                ],
                axis=0,
            )
        )

    limit = best_scores([np.array([null.observed]) for null in nulls])[0]
    is_exact = first.arrangements <= settings.permutations
    total = int(first.arrangements) if is_exact else settings.permutations

    def run(chunk: tuple[int, int]) -> int:
        if is_exact:
            partners = enumerated_matchings(first.pair, *chunk)
        else:
            partners = random_matchings(first.pair, stream(*first.keys, chunk[0]), chunk[1])
        values = [
            null.values(partners, np.array([null.observed])) + null.tolerance for null in nulls
        ]
        return int(np.count_nonzero(best_scores(values) >= limit))

    count = sum(spread(run, first.chunks(total, by_overlap=False), "permutations"))
    return (max(count, 1) / total, False) if is_exact else ((1 + count) / (1 + total), count == 0)


def _bonferroni(pairs: list[Pair], settings: Settings, out: Outcome, tests: Ints) -> None:
    """Write the smallest p-value times the number of bandwidths, where that is lower."""
    for pair in pairs:
        own = Outcome.empty(out.n[tests])
        fill_p_values(pair, settings, own)
        p = np.minimum(own.p_value * len(pairs), 1)
        is_lower = ~(out.p_value[tests] <= p)
        lower = tests[is_lower]
        out.p_value[lower], out.test[lower] = p[is_lower], own.test[is_lower]
        out.notes[lower] = own.notes[is_lower]
        out.draw_cost[tests] = np.fmax(out.draw_cost[tests], own.draw_cost)


def fill_combined_p_values(pairs: list[Pair], settings: Settings, out: Outcome) -> None:
    """Write one p-value for each test, over pairs that differ only in their bandwidth.

    Under `"auto"`, Bonferroni's bound takes over below the smallest value that the permutations
    can give, and where they would take too long.
    """
    if settings.test in ("asymptotic", "conservative"):
        _bonferroni(pairs, settings, out, np.arange(len(out.n)))
        return

    def run(test: int) -> None:
        tests = np.array([test])
        own = pairs if len(out.n) == 1 else [pair.take(tests) for pair in pairs]
        cost = settings.permutations * sum(pair.draw_nanoseconds for pair in own)
        is_open = settings.test == "auto" and cost > _BUDGET_NANOSECONDS
        if not is_open:
            out.p_value[test], is_open = _calibrate(own, settings)
            out.test[test] = Test.PERMUTATION
        if is_open and settings.test == "auto":
            _bonferroni(own, replace(settings, tests=settings.tests * len(pairs)), out, tests)

    run_all(run, range(len(out.n)), "permutations")
