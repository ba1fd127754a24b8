"""Running a screen: all blocks once, then more permutations for the few tests that need them."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import TypeVar

import numpy as np

from polars_copula.core.arrays import Floats, Ints, equal_sets, runs_of_cost
from polars_copula.core.nulls.sequential import FIRST_DRAWS
from polars_copula.core.nulls.stopping import DRAWS_PER_TEST
from polars_copula.core.screening.findings import Collector, Cut, Findings, Rows
from polars_copula.core.screening.layout import Layout
from polars_copula.core.screening.tasks import Block, Retest, run_elsewhere
from polars_copula.core.screening.variables import Pairs, Variables
from polars_copula.core.settings import Settings
from polars_copula.core.threads import in_order, spread, thread_count, tracked

Piece = TypeVar("Piece")

_IN_FLIGHT = 64
_ROUND_GROWTH = 8
_RETEST_ROWS = 2**17


def _run_tasks(
    make: Callable[[Piece], Block | Retest],
    pieces: Sequence[Piece],
    executor: Executor | None,
    label: str,
) -> Iterable[Findings]:
    if executor is not None:
        results = in_order(executor, run_elsewhere, map(make, pieces), _IN_FLIGHT)
        return tracked(results, len(pieces), label)
    # A few tasks run in turn instead, each on all the threads.
    threaded = len(pieces) >= 2 * thread_count()
    return spread(lambda piece: make(piece).run(), pieces, label, threaded=threaded)


def _locate(side: list[Variables], labels: Ints) -> tuple[Ints, Ints]:
    """Return the kind of each labelled variable, and its index there."""
    kinds = np.repeat(np.arange(len(side)), [len(variables) for variables in side])
    indices = np.concatenate([np.arange(len(variables)) for variables in side])
    at = np.argsort(np.concatenate([variables.labels for variables in side]))[labels]
    return kinds[at], indices[at]


def _retests(
    rows: Rows, x: list[Variables], y: list[Variables]
) -> Iterator[tuple[Variables, Variables, Pairs]]:
    (x_kinds, i), (y_kinds, j) = _locate(x, rows.x), _locate(y, rows.y)
    for tests in equal_sets(x_kinds * len(y) + y_kinds):
        tests = tests[np.argsort(rows.groups[tests], kind="stable")]
        pairs = Pairs(i[tests], j[tests], rows.groups[tests])
        for part in runs_of_cost(rows.outcome.n[tests], _RETEST_ROWS):
            yield x[x_kinds[tests[0]]], y[y_kinds[tests[0]]], pairs.take(part)


def _is_worth_more(unsettled: Rows, draws: int, tests: int) -> bool:
    """Go on until findings can pass a false discovery rate, and beyond that while it is cheap."""
    cost = _ROUND_GROWTH * draws * unsettled.outcome.draw_cost.sum()
    return bool(draws * len(unsettled) < DRAWS_PER_TEST * tests or cost < 2e10 + 2e4 * tests)


def count_pairs(counts: Sequence[int]) -> int:
    """Return the most pairs within one list of this many variables, or between two."""
    return math.comb(counts[0], 2) if len(counts) == 1 else math.prod(counts)


def run_screen(
    sides: Sequence[list[Variables]], settings: Settings, cut: Cut, executor: Executor | None
) -> tuple[Rows, Floats]:
    """Test all pairs within one side or between two; return the rows and adjusted p-values."""
    x, y = sides[0], sides[-1]
    tests = count_pairs([sum(map(len, side)) for side in sides]) * len(x[0].sizes)
    draws, collector = FIRST_DRAWS, Collector(cut, tests)
    settings = replace(settings, tests=tests, most_draws=draws)
    layout = Layout(sides, settings, cut)
    for findings in _run_tasks(layout.block, layout.places, executor, "pairs"):
        collector.add(findings)
    while len(unsettled := collector.take_unsettled()) and _is_worth_more(unsettled, draws, tests):
        draws *= _ROUND_GROWTH
        settings, pieces = replace(settings, most_draws=draws), list(_retests(unsettled, x, y))

        def retest(
            piece: tuple[Variables, Variables, Pairs], settings: Settings = settings
        ) -> Retest:
            return Retest.of(*piece, settings, cut)

        for findings in _run_tasks(retest, pieces, executor, "permutations"):
            collector.add(findings)
    everything = np.arange(len(unsettled))
    collector.add(
        Findings.of(unsettled, cut.candidates(unsettled, everything), everything[:0], cut)
    )
    return collector.result()
