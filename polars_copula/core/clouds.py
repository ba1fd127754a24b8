"""Small operations on clouds of points (see `kernels.Cloud`)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from polars_copula.core import simd
from polars_copula.core.arrays import Floats, Indices
from polars_copula.core.jit import compiled, inlined
from polars_copula.core.kernels import Cloud, gram


def padded(values: NDArray[Any]) -> Floats:
    """Append the spare elements that vector loads need to the last axis."""
    out = np.zeros((*values.shape[:-1], values.shape[-1] + simd.PADDING))
    out[..., : -simd.PADDING] = values
    return out


def gather(cloud: Cloud, chosen: NDArray[Any]) -> Cloud:
    """Return a cloud of the chosen points."""
    points, ordered, code = cloud
    spare = np.full(simd.PADDING, points.shape[1] - 1, chosen.dtype)
    return points.take(np.concatenate([chosen, spare]), axis=1), ordered, code


@inlined
def gather_into(cloud: Cloud, chosen: Indices, out: NDArray[Any]) -> None:
    """Copy the chosen points to the front of `out`."""
    points = cloud[0]
    for row in range(len(points)):
        for position in range(len(chosen)):
            out[row, position] = points[row, chosen[position]]


@inlined
def gram_row(cloud: Cloud, i: int, start: int, stop: int, out: Floats) -> None:
    """Write the kernel between point i and the points start..stop to the padded `out`."""
    for j in range(start, stop, simd.width(out)):
        simd.store(out, j - start, gram(cloud, i, j))


@compiled
def _fill_block(cloud: Cloud, start: int, out: Floats) -> None:
    for i in range(len(out)):
        gram_row(cloud, i, start, cloud[0].shape[1] - simd.PADDING, out[i])


def gram_block(cloud: Cloud, rows: int, start: int = 0) -> Floats:
    """Return the kernel between the first `rows` points and all points from `start` on."""
    out = np.empty((rows, cloud[0].shape[1] - start))
    _fill_block(cloud, start, out)
    return out[:, : -simd.PADDING]


@compiled
def _fill_diagonal(cloud: Cloud, out: Floats) -> None:
    lanes = np.empty(simd.PADDING)
    for i in range(len(out)):
        gram_row(cloud, i, i, i + 1, lanes)
        out[i] = lanes[0]


def gram_diagonal(cloud: Cloud) -> Floats:
    """Return k(u, u) for each point."""
    out = np.empty(cloud[0].shape[1] - simd.PADDING)
    _fill_diagonal(cloud, out)
    return out
