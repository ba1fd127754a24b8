"""Rows 9 to 11: all pairs of many columns."""

from functools import partial
from itertools import combinations, islice
from math import comb

import polars_copula as copula
from benchmarks.harness import Comparison, normal_frame

_PEER_PAIRS = 1000


def _screen(rows, columns, method, target, tied):
    import dist_corr

    frame = normal_frame(rows, columns, tied=tied)
    pairs = list(islice(combinations([series.to_numpy() for series in frame], 2), _PEER_PAIRS))

    def looped(parallel):
        return [dist_corr.distance_correlation(x, y, parallel=parallel) for x, y in pairs]

    yield Comparison(
        f"screen by {method}, {columns:,} columns × {rows:,} rows",
        "dist-corr, looped",
        target,
        lambda: copula.screen(frame, method=method, progress=False),
        [partial(looped, False), partial(looped, True)],
        peer_scale=comb(columns, 2) / _PEER_PAIRS,
    )


ROWS = {
    9: partial(_screen, 10_000, 300, "cdcov", 30),
    10: partial(_screen, 1_000, 1_000, "cdcov", 20),
    11: partial(_screen, 10_000, 300, "chsic", 20),
}
