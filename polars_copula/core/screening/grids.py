"""Crossing every group of one side with every group of another, by matrix products.

All groups are complete and hold the same rows. Results are (x's groups, y's groups).
"""

from collections.abc import Callable

import numpy as np

from polars_copula.core import simd
from polars_copula.core.arrays import Floats, offsets_of
from polars_copula.core.clouds import gather, padded
from polars_copula.core.forms.side import Side
from polars_copula.core.jit import compiled
from polars_copula.core.kernels import Cloud, gram
from polars_copula.core.screening.strips import Joined
from polars_copula.core.threads import spread

_VALUES_AT_ONCE = 2**20


def _summed_products(
    x: Callable[[slice], Floats], y: Callable[[slice], Floats] | None, chunks: list[slice]
) -> Floats:
    """Return Σ x(chunk) y(chunk)ᵀ. Without y it is x, and BLAS computes only one triangle."""

    def run(chunk: slice) -> Floats:
        own = x(chunk)
        return np.asarray(own @ (own if y is None else y(chunk)).T)

    parts = spread(run, chunks)
    total = next(parts)
    for part in parts:
        total += part
    return total


def cross_diagonals(x: Side, y: Side) -> Floats:
    """Return Σ a_ii b_ii."""
    own, other = (s.diagonal.take(s.levels.of_row).reshape(len(s.sizes), -1) for s in (x, y))
    return np.asarray(own @ other.T)


def _feature_rows(side: Joined) -> Callable[[slice], Floats]:
    levels = side.levels.of_row.reshape(len(side.parts), -1)
    side.diagonal  # noqa: B018  (prepared here, not by each thread)
    return lambda rows: (
        np.hstack(
            [
                part.rows(own[rows] - first)
                for part, own, first in zip(side.parts, levels, side.levels.bounds, strict=False)
            ]
        ).T
    )


def cross_features(x: Joined, y: Joined) -> Floats:
    """Return S = ‖ΦᵀΨ‖²."""
    x_edges, y_edges = (offsets_of(np.array([p.rank for p in side.parts])) for side in (x, y))
    n, step = x.sizes[0], max(1024, _VALUES_AT_ONCE // max(x_edges[-1], y_edges[-1]))
    chunks = [slice(start, start + step) for start in range(0, n, step)]
    moments = _summed_products(_feature_rows(x), None if x is y else _feature_rows(y), chunks)
    moments *= moments
    return np.add.reduceat(np.add.reduceat(moments, x_edges[:-1]), y_edges[:-1], axis=1)


@compiled
def _fill_centred(cloud: Cloud, shifts: Floats, n: int, first: int, last: int, out: Floats) -> None:
    """Write rows first..last of each centred matrix, from column `first` on.

    Those from column `last` on stand for their mirror images too.
    """
    for group in range(len(out)):
        start, own, at = group * n, out[group], 0
        for i in range(start + first, start + last):
            for low, high, weight in (first, last, 1.0), (last, n, np.sqrt(2.0)):
                for j in range(start + low, start + high, simd.width(own)):
                    a = gram(cloud, i, j) - (simd.load(shifts, j) + shifts[i])
                    simd.store(own, at + j - start - low, a * weight)
                at += high - low


def _centred_rows(side: Side) -> Callable[[slice], Floats]:
    n, of_row = int(side.sizes[0]), side.levels.of_row
    cloud, shifts = gather(side.cloud, of_row), padded(side.shifts.take(of_row))

    def rows(chunk: slice) -> Floats:
        size = (chunk.stop - chunk.start) * (n - chunk.start)
        out = np.empty((len(side.sizes), size + simd.PADDING))
        _fill_centred(cloud, shifts, n, chunk.start, chunk.stop, out)
        return out[:, :size]

    return rows


def cross_matrices(x: Side, y: Side) -> Floats:
    """Return S from the centred matrices themselves, a few of their rows at a time."""
    n = int(x.sizes[0])
    step = np.clip(_VALUES_AT_ONCE // (n * max(len(x.sizes), len(y.sizes))), 1, max(n // 8, 1))
    chunks = [slice(start, min(start + int(step), n)) for start in range(0, n, step)]
    return _summed_products(_centred_rows(x), None if x is y else _centred_rows(y), chunks)
