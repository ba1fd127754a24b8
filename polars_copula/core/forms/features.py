"""The feature form: a = ΦΦᵀ with few columns in Φ, exact to rounding, for one group.

A smooth kernel on one or two columns, the linear kernel, and any kernel on few distinct rows all
have low rank. A pivoted Cholesky factorisation on points that span the data picks the pivots, and
a row's features are a fixed linear map of its kernel values at those.
"""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from polars_copula.core import simd, sketch
from polars_copula.core.arrays import Floats
from polars_copula.core.caching import cached_property
from polars_copula.core.clouds import gram_block, padded
from polars_copula.core.forms import side
from polars_copula.core.forms.side import Side
from polars_copula.core.kernels import EXTRA_ROWS, LINEAR, Cloud, Kernel
from polars_copula.core.threads import run_all, spread

_RESIDUAL = 1e-13
_MOST_LEVELS = 1024
_GRID_POINTS = {1: (64, 1024), 2: (24, 48)}
_TABLE_VALUES = 2**24
_CHUNK_VALUES = 2**17


class Basis(NamedTuple):
    """Features are `kernel values at the pivots @ weights`, up to a constant."""

    pivots: Floats
    weights: Floats


def factorise(cloud: Cloud) -> Basis:
    """Factorise the kernel anchored at the first point, which is semi-definite."""
    matrix = gram_block(cloud, cloud[0].shape[1] - simd.PADDING)
    anchored = matrix - matrix[:1] - matrix[:, :1] + matrix[0, 0]
    factor, order, rank, _ = lapack.dpstrf(anchored, tol=_RESIDUAL * anchored.diagonal().max())
    inverse = lapack.dtrtri(np.triu(factor[:rank, :rank]))[0] if rank else np.zeros((0, 0))
    weights = np.vstack([-inverse.sum(axis=0), inverse])
    return Basis(cloud[0][:, np.append(0, order[:rank] - 1)], weights)


def _plain_cloud(coordinates: Floats, code: int) -> Cloud:
    half_norms = (coordinates**2).sum(axis=0) / 2
    points = np.vstack([coordinates, half_norms, np.zeros_like(half_norms)])
    return padded(points), len(coordinates), code


@lru_cache(maxsize=64)
def _box_basis(kernel: Kernel, box: tuple[tuple[float, float], ...]) -> Basis | None:
    """A basis for every point of a box, if a grid resolves the kernel there."""
    for count in _GRID_POINTS[len(box)]:
        # Chebyshev points, because the error of interpolation is largest at the edges.
        steps = np.roll(1 - np.cos(np.linspace(0, np.pi, count)), count // 2) / 2
        axes = np.meshgrid(*(low + (high - low) * steps for low, high in box))
        widest = max(high - low for low, high in box)
        if not kernel.is_positional and 3.5 * widest > count - 6:
            continue  # wider than this grid can follow, in bandwidths
        basis = factorise(_plain_cloud(np.stack([axis.ravel() for axis in axes]), kernel.code))
        if len(basis.weights) <= 0.6 * count ** len(box):
            return basis
    return None


def find_basis(dense: Side) -> Basis | None:
    """Return a basis for a side of one group, if there is a small one."""
    kernel, columns, count = dense.geometry.choice.kernel, dense.columns, len(dense.levels.counts)
    basis = None
    if columns.ordered == columns.width and count > 16:
        coordinates = dense.cloud[0][:-EXTRA_ROWS, :count]
        if kernel.code == LINEAR:
            axes = np.eye(columns.width, columns.width + 1, 1) * np.abs(coordinates).max()
            basis = factorise(_plain_cloud(axes, LINEAR))
        elif kernel.is_smooth and columns.width in _GRID_POINTS:
            if dense.geometry.is_ranked:
                box = ((0.0, round(float(dense.geometry.stretch[0]), 12)),) * columns.width
            else:
                box = tuple((float(row.min()), float(row.max())) for row in coordinates)
            basis = _box_basis(kernel, box)
    if basis is None and count <= min(_MOST_LEVELS, dense.sizes[0] // 8):
        return factorise(dense.cloud)
    return basis


def _subtract_row(table: Floats, row: Floats) -> None:
    """Subtract in runs of many rows, as NumPy's loop over one short row is slow."""
    whole = len(table) - len(table) % 64
    table[:whole].reshape(-1, 64 * len(row))[:] -= np.tile(row, 64)
    table[whole:] -= row


class Features(Side):
    """A side of one group whose Gram matrix has low rank."""

    def __init__(self, dense: Side, basis: Basis) -> None:
        super().__init__(dense.columns, dense.levels, dense.geometry)
        self.cloud = dense.cloud
        self.basis = basis
        self._twin: Features | None = None
        self.rank: int = basis.weights.shape[1]

    def chunks(self, count: int) -> list[slice]:
        """Cut `count` rows into pieces whose features stay in cache."""
        step = max(512, _CHUNK_VALUES // (self.rank + 1))
        return [slice(start, min(start + step, count)) for start in range(0, count, step)]

    def with_pivots(self, levels: NDArray[Any] | slice) -> Cloud:
        """Return a cloud of the pivots followed by the chosen levels."""
        points, ordered, code = self.cloud
        chosen = points[:, levels] if isinstance(levels, slice) else points.take(levels, axis=1)
        spare = points[:, -simd.PADDING :]
        return np.concatenate([self.basis.pivots, chosen, spare], axis=1), ordered, code

    def _uncentred(
        self, levels: NDArray[Any] | slice, features: slice = slice(None), out: Floats | None = None
    ) -> Floats:
        values = gram_block(self.with_pivots(levels), self.rank + 1, self.rank + 1)
        return np.asarray(np.matmul(values.T, self.basis.weights[:, features], out=out))

    def share_with(self, other: "Features") -> None:
        """Hand what is computed here to a side with the same levels, counts and kernel."""
        other._first_pass, other._second_pass = self._first_pass, self._second_pass
        other.diagonal_sums, other._twin = self.diagonal_sums, self

    @cached_property
    def _first_pass(self) -> tuple[Floats, Floats | None]:
        counts = self.levels.counts
        fits = len(counts) * self.rank <= _TABLE_VALUES
        table = np.empty((len(counts), self.rank)) if fits else None

        def run(chunk: slice) -> Floats:
            return counts[chunk] @ self._uncentred(
                chunk, out=None if table is None else table[chunk]
            )

        mean = np.sum(list(spread(run, self.chunks(len(counts)), "features")), axis=0)
        mean /= self.sizes[0]
        if table is not None:
            run_all(lambda at: _subtract_row(table[at], mean), self.chunks(len(counts)))
        return mean, table

    def rows(self, levels: NDArray[Any] | slice) -> Floats:
        """Return the centred features of the chosen levels, one row each."""
        mean, table = self._first_pass
        if table is None:
            return self._uncentred(levels) - mean
        return table[levels] if isinstance(levels, slice) else table.take(levels, axis=0)

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Yield all levels' centred features, a few features at a time if memory requires."""
        mean, table = self._first_pass
        if table is not None:
            yield slice(None), table
            return
        count = len(self.levels.counts)
        step = max(1, _TABLE_VALUES // count)
        for start in range(0, self.rank, step):
            features = slice(start, start + step)
            pieces = spread(partial(self._uncentred, features=features), self.chunks(count))
            yield features, np.concatenate(list(pieces)) - mean[features]

    @cached_property
    def _second_pass(self) -> tuple[Floats, Floats, Floats]:
        """The diagonal d, ΦᵀΦ and Φᵀd."""
        counts, rank = self.levels.counts, self.rank
        diagonal, scatter, pull = np.empty(len(counts)), np.zeros((rank, rank)), np.zeros(rank)
        has_ties = len(counts) < self.sizes[0]
        self.rows(slice(0, 1))  # so that the threads below find the first pass done

        def run(chunk: slice) -> tuple[Floats, Floats]:
            features = self.rows(chunk)
            diagonal[chunk] = np.einsum("ij,ij->i", features, features)
            weighted = features * counts[chunk, None] if has_ties else features
            return weighted.T @ features, diagonal[chunk] @ weighted

        for own_scatter, own_pull in spread(run, self.chunks(len(counts)), "features"):
            scatter += own_scatter
            pull += own_pull
        return diagonal, scatter, pull

    @property
    def diagonal(self) -> Floats:
        return self._second_pass[0]

    @property
    def scatter(self) -> Floats:
        """ΦᵀΦ, which has the spectrum of a."""
        return self._second_pass[1]

    @property
    def squares(self) -> Floats:
        return np.array([np.sum(self.scatter**2)])

    @cached_property
    def sums(self) -> Floats:
        if self._twin is not None:
            return self._twin.sums
        sums, (diagonal, scatter, pull) = self._sums_of_diagonal(), self._second_pass
        spectrum = np.linalg.eigvalsh(scatter)
        sums[:, side.DIAGONAL_FORM] = pull @ pull
        sums[:, side.CYCLES], sums[:, side.TOP_EIGENVALUE] = (spectrum**3).sum(), spectrum[-1]

        # The last two sums are a small correction to the skewness, so a sample serves.
        counts, mass = self.levels.counts, self.levels.counts * diagonal
        chosen, chances = np.empty(256, np.uint32), np.empty(256)
        size = sketch.choose_levels(mass, chosen, chances)
        chosen, chances = chosen[:size], chances[:size]
        features, weights = self.rows(chosen), counts[chosen] / chances
        row_squares = np.einsum("ij,ij->i", features @ scatter, features)
        sums[:, side.ROW_SQUARES] = weights @ (diagonal[chosen] * row_squares)
        between = features @ features.T
        np.fill_diagonal(between, 0)
        squared = between * between
        sums[:, side.CUBES] = (mass * mass) @ diagonal + sketch.rescale(
            weights @ (squared * between) @ weights,
            weights @ squared @ weights,
            self.squares - mass @ mass,
        )
        return sums
