"""Gradients of a kernel at chosen pairs of points."""

import numpy as np

from polars_copula.core import simd
from polars_copula.core.arrays import Floats
from polars_copula.core.clouds import gram_block, padded
from polars_copula.core.forms.features import Features
from polars_copula.core.forms.side import Side
from polars_copula.core.intervals.cells import ranked_columns
from polars_copula.core.jit import compiled
from polars_copula.core.kernels import LINEAR, kernel_slope


@compiled
def _fill_slopes(code: int, squared: Floats, values: Floats) -> None:
    for at in range(0, len(values) - simd.PADDING, simd.width(values)):
        simd.store(values, at, kernel_slope(code, simd.load(squared, at), simd.load(values, at)))


def _slopes(code: int, squared: Floats, values: Floats) -> Floats:
    out = padded(values.ravel())
    _fill_slopes(code, padded(squared.ravel()), out)
    return out[: values.size].reshape(values.shape)


def pivot_gradients(side: Features, levels: slice, weights: Floats) -> Floats:
    """Return Σ_p ∂k(u, pivot p)/∂u weights[p], as (ranked columns, levels, columns of weights)."""
    out = np.empty((ranked_columns(side), levels.stop - levels.start, weights.shape[1]))
    if len(out):
        (points, ordered, code), count = side.with_pivots(levels), len(weights)
        squared = -2 * gram_block((points, ordered, LINEAR), count, count)
        slopes = _slopes(code, squared, gram_block((points, ordered, code), count, count))
        for column, coordinates in enumerate(points[:ordered]):
            steps = coordinates[:count, None]
            if not side.geometry.choice.kernel.is_positional:
                steps = steps - coordinates[count : -simd.PADDING]
            np.matmul((slopes * steps).T, weights, out=out[column])
    return out


def self_gradients(side: Side) -> Floats:
    """Return half the gradient of k(u, u), as (ranked columns, levels)."""
    values, columns = side.self_similarity, ranked_columns(side)
    if not (columns and side.geometry.choice.kernel.is_positional):
        return np.zeros((columns, len(values)))
    points, _, code = side.cloud
    return _slopes(code, np.zeros_like(values), values) * points[:columns, : len(values)]
