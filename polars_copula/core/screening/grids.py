"""Crossing every group of one side with every group of another, by matrix products.

All groups are complete and hold the same rows. Results are (x's groups, y's groups).
"""

from collections.abc import Callable

import numpy as np

from polars_copula.core import simd
from polars_copula.core.arrays import Floats, Ints, offsets_of
from polars_copula.core.clouds import gather, padded
from polars_copula.core.forms.features import Features
from polars_copula.core.forms.side import Side
from polars_copula.core.jit import compiled
from polars_copula.core.kernels import Cloud, gram
from polars_copula.core.screening.strips import Joined
from polars_copula.core.threads import spread

_VALUES_AT_ONCE = 2**20
_NEGLIGIBLE = 1e-11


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


def _leading(part: Features) -> Floats:
    """Return the directions that carry all but a share of a's spectrum that is lost in rounding."""
    spectrum, directions = np.linalg.eigh(part.scatter)
    return np.asarray(directions[:, spectrum > _NEGLIGIBLE * spectrum[-1]])


def _feature_rows(side: Joined) -> tuple[Callable[[slice], Floats], Ints]:
    """Return a function that gives all groups' features on some rows, and each group's edges."""
    levels = side.levels.of_row.reshape(len(side.parts), -1)
    leading = {part: _leading(part) for part in set(side.parts)}
    edges = offsets_of(np.array([leading[part].shape[1] for part in side.parts]))

    def rows(chunk: slice) -> Floats:
        out = np.empty((edges[-1], len(levels[0, chunk])))
        for group, part in enumerate(side.parts):
            features = part.rows(levels[group, chunk] - side.levels.bounds[group])
            np.matmul(leading[part].T, features.T, out=out[edges[group] : edges[group + 1]])
        return out

    return rows, edges


def cross_features(x: Joined, y: Joined) -> Floats:
    """Return S = ‖ΦᵀΨ‖²."""
    (x_rows, x_edges), (y_rows, y_edges) = _feature_rows(x), _feature_rows(y)
    n, step = x.sizes[0], max(1024, _VALUES_AT_ONCE // max(x_edges[-1], y_edges[-1]))
    chunks = [slice(start, start + step) for start in range(0, n, step)]
    moments = _summed_products(x_rows, None if x is y else y_rows, chunks)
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
