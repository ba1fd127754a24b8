"""What the benchmarks share: their data, their clock and the shape of a comparison."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl


@dataclass
class Comparison:
    """Our call beside a peer's, on the same data."""

    work: str
    peer_name: str
    target: float
    ours: Callable[[], object]
    peers: list[Callable[[], object]]
    """Ways to call the peer; the fastest counts."""
    peer_scale: float = 1.0
    """What the peer's time is multiplied by, where it runs on a share of the work."""


def normal_frame(rows: int, columns: int, *, tied: bool, seed: int = 0) -> pl.DataFrame:
    """Return independent normal columns c0, c1, …; if `tied`, rounded to one decimal."""
    values = np.random.default_rng(seed).normal(size=(columns, rows))
    values = values.round(1) if tied else values
    return pl.DataFrame({f"c{index}": column for index, column in enumerate(values)})


def seconds(call: Callable[[], object], *, budget: float = 1.5) -> float:
    """Return the best wall time of at least two runs, after one to warm up."""
    call()
    times: list[float] = []
    while len(times) < 2 or (sum(times) < budget and len(times) < 200):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)
